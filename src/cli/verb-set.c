/* set, reset, assign, unassign, set-disk and reset-disk: one call, with different arguments. */

#include "base/bus-util.h"
#include "base/log.h"
#include "cli/absence.h"
#include "cli/change.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/namesake.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "config/keys.h"
#include "config/target.h"
#include "config/value.h"

/* What is no longer managed has no row in the tables. */
static void show_unmanaged(const GPtrArray *changes) {
    g_autoptr(GString) text = g_string_new(NULL);

    FOREACH (GVariant, change, changes)
        if (isempty(dict_string(change, "to")))
            g_string_append_printf(text, _("%s: %s is no longer managed.\n"), dict_string(change, "subject"),
                                   dict_string(change, "key"));
    show_text(text);
}

static void show_result(const Invocation *invocation, const char *subject, bool of_disk, GVariant *result) {
    g_autoptr(GPtrArray) settings = dict_list(result, "settings"), members = dict_list(result, "members");
    g_autoptr(GPtrArray) changes = dict_list(result, "changes"), findings = dict_list(result, "findings");
    g_auto(Listing) listing = listing_new(of_disk ? N_("DISK") : N_("TARGET"));
    g_autofree char *slice = NULL;

    if (!of_disk && subject && target_parse(subject, &slice, NULL) >= 0)
        subject = slice;
    listing_add_settings(&listing, subject, settings);
    listing_add_members(&listing, subject, members);

    if (invocation->dry_run) {
        /* The tables would show today's states. */
        show_changes(changes);
        show_text(listing.remarks);
    } else {
        listing_print(&listing);
        show_unmanaged(changes);
    }
    show_findings(findings);
    if (!invocation->dry_run)
        show_whether_changed(dict_boolean(result, "changed"));
}

/* Takes a floating value. The argument is NULL for a method without a subject. */
static int send_change(const Invocation *invocation, const char *method, const char *argument, GVariant *floating) {
    bool of_disk = strstr(method, "Disk") != NULL;
    g_autofree char *subject = of_disk ? disk_argument(argument) : g_strdup(argument);
    g_autoptr(GVariant) result = NULL;
    g_autoptr(sd_bus) bus = NULL;

    int status = change_call(invocation, &bus, method, subject, floating, &result);
    if (status != EXIT_SUCCESS)
        return status;
    if (invocation->json)
        json_print(result);
    else
        show_result(invocation, subject, of_disk, result);
    return change_judge(invocation, method, result);
}

static int set_keys(const Invocation *invocation, const char *method) {
    g_auto(Dict) settings = DICT_INIT;

    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    FOREACH_STRING (argument, invocation->arguments + 1) {
        g_autofree char *key = NULL, *error = NULL;
        const char *value;
        if (value_split_argument(argument, &key, &value, &error) < 0) {
            log_error("%s", error);
            return EXIT_USAGE;
        }
        dict_put(&settings, key, g_variant_new_string(value));
    }
    return send_change(invocation, method, invocation->arguments[0], g_variant_builder_end(&settings));
}

static int reset_keys(const Invocation *invocation, const char *method) {
    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    return send_change(invocation, method, invocation->arguments[0],
                       g_variant_new_strv((const char *const *)invocation->arguments + 1, -1));
}

/* Takes a value of Units=. The daemon tells what is wrong with one that cannot be parsed. */
static bool complain_of_services(const Invocation *invocation, const char *list, bool assigns) {
    g_autoptr(GPtrArray) settings = settings_new();

    value_parse(KEY_UNITS, list, (Origin){LAYER_RUNTIME}, settings, NULL);
    FOREACH (const Setting, setting, invocation->force ? NULL : settings)
        if (!setting->unset &&
            (assigns ? complain_of_absence(setting->item, true) : complain_of_stray_reset(setting->item)))
            return true;
    return false;
}

int verb_set(const Invocation *invocation) {
    const char *target = invocation->arguments[0];
    bool assigns = false;

    FOREACH_STRING (argument, invocation->arguments + 1) {
        if (g_ascii_strncasecmp(argument, "Units=", strlen("Units=")) != 0)
            continue;
        assigns = true;
        if (complain_of_services(invocation, argument + strlen("Units="), true))
            return EXIT_FAILURE;
    }
    if (!assigns && (complain_of_namesake(target) || (!invocation->force && complain_of_absence(target, true))))
        return EXIT_FAILURE;
    return set_keys(invocation, "SetSlicePolicy");
}

int verb_reset(const Invocation *invocation) {
    return complain_of_stray_reset(invocation->arguments[0]) ? EXIT_FAILURE
                                                             : reset_keys(invocation, "ResetSlicePolicy");
}

int verb_set_disk(const Invocation *invocation) {
    return set_keys(invocation, "SetDiskPolicy");
}

int verb_reset_disk(const Invocation *invocation) {
    return reset_keys(invocation, "ResetDiskPolicy");
}

int verb_assign(const Invocation *invocation) {
    Dict settings = DICT_INIT;
    unsigned units = invocation->count - 1;

    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    /* An empty value would unassign the whole slice, and an unset shell variable gives one. */
    FOREACH_STRING (argument, invocation->arguments)
        if (!argument[strspn(argument, " \t")]) {
            log_error("A name is empty.");
            return EXIT_USAGE;
        }
    for (unsigned i = 0; i < units; i++)
        if (complain_of_services(invocation, invocation->arguments[i], true))
            return EXIT_FAILURE;

    dict_put(&settings, keys[KEY_UNITS].name, g_variant_new_strv((const char *const *)invocation->arguments, units));
    return send_change(invocation, "SetSlicePolicy", invocation->arguments[units], g_variant_builder_end(&settings));
}

int verb_unassign(const Invocation *invocation) {
    if (!arguments_are_text(invocation->arguments))
        return EXIT_USAGE;
    FOREACH_STRING (argument, invocation->arguments)
        if (complain_of_services(invocation, argument, false))
            return EXIT_FAILURE;
    return send_change(invocation, "UnassignUnits", NULL,
                       g_variant_new_strv((const char *const *)invocation->arguments, -1));
}
