#include "cli/change.h"

#include "base/log.h"
#include "base/quantity.h"
#include "base/state.h"
#include "cli/client.h"
#include "config/keys.h"

static GVariant *build_options(const Invocation *invocation) {
    g_auto(Dict) options = DICT_INIT;
    g_autofree char *error = NULL;
    uint64_t usec;

    if (invocation->duration) {
        if (parse_timespan(invocation->duration, USEC_PER_SEC, &usec, &error) < 0 || usec == 0) {
            log_error("--for: %s", error ? error : _("the time must be above 0"));
            return NULL;
        }
        dict_put_number(&options, "expire-usec", usec);
    }
    dict_put_boolean(&options, "persistent", !invocation->runtime && !invocation->duration && !invocation->temporary);
    if (invocation->temporary)
        dict_put_boolean(&options, "temporary", true);
    dict_put_boolean(&options, "dry-run", invocation->dry_run);
    dict_put_boolean(&options, "force", invocation->force);
    return dict_end(&options);
}

/* Pending is fine where the value takes effect in due course. For these, someone has to do something first. */
static bool has_no_effect(GVariant *result) {
    FOREACH_STRING (list, STRINGS("settings", "members")) {
        g_autoptr(GPtrArray) entries = dict_list(result, list);
        FOREACH (GVariant, entry, entries)
            if (streq(dict_string(entry, "state"), "pending") &&
                string_in(dict_string(entry, "reason"),
                          STRINGS("path-missing", "unit-not-found", "no-processes", "not-enabled",
                                  "weights-not-enforced", "oomd-not-running", "limited-by-ancestor", "limited-by-max")))
                return true;
    }
    return false;
}

static bool all_is_well(GVariant *result) {
    g_autoptr(GPtrArray) findings = dict_list(result, "findings");

    FOREACH (GVariant, finding, findings)
        if (streq(dict_string(finding, "severity"), "error"))
            return false;
    for (KeyId key = 0; key < N_KEYS; key++) {
        const char *state = dict_string(result, keys[key].name);
        if (*state && state_from_name(state) > STATE_PENDING)
            return false;
    }
    return true;
}

int change_call(const Invocation *invocation, sd_bus **bus, const char *method, const char *subject, GVariant *floating,
                GVariant **ret) {
    g_autoptr(GVariant) what = g_variant_ref_sink(floating), options = build_options(invocation);

    if (!options || !arguments_are_text((char *[]){(char *)subject, NULL}))
        return EXIT_USAGE;
    if ((!*bus && client_connect(bus) < 0) || client_call(*bus, method,
                                                          subject ? g_variant_new("(s*@a{sv})", subject, what, options)
                                                                  : g_variant_new("(*@a{sv})", what, options),
                                                          ret) < 0)
        return EXIT_FAILURE;
    return EXIT_SUCCESS;
}

int change_judge(const Invocation *invocation, const char *method, GVariant *result) {
    if (g_str_has_prefix(method, "Set") && !invocation->force && has_no_effect(result)) {
        log_error(invocation->dry_run
                      ? N_("This would have no effect until its cause is mended. With --force, that counts as success.")
                      : N_("This is stored, but has no effect until its cause is mended. With --force, that counts as "
                           "success."));
        return EXIT_FAILURE;
    }
    return all_is_well(result) ? EXIT_SUCCESS : EXIT_FAILURE;
}
