/* protect and unprotect set and reset Protect=, and tell what that has done along the target's path. background
 * sets its twin. */

#include "base/files.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cli/absence.h"
#include "cli/change.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/namesake.h"
#include "cli/show.h"
#include "cli/wrap.h"
#include "config/keys.h"
#include "config/names.h"
#include "config/target.h"

typedef enum Wish {
    WISH_PROTECT,
    WISH_UNPROTECT,
    WISH_BACKGROUND,
} Wish;

/* The values that Protect= has brought about for this target, in the slices above it and in its own report. */
static void list_path(Listing *listing, const Snapshot *snapshot, GVariant *target) {
    const char *name = dict_string(target, "Name"), *cgroup = dict_string(target, "ControlGroup");

    FOREACH (GVariant, report, snapshot->slices) {
        g_autoptr(GPtrArray) settings = dict_list(report, "Settings"), derived = g_ptr_array_new();
        const char *place = dict_string(report, "ControlGroup");
        bool on_path = *place && target_is_slice(dict_string(report, "Name")) && path_is_within(cgroup, place);

        FOREACH (GVariant, setting, settings) {
            const char *protects = dict_string(setting, "protects"), *key = dict_string(setting, "key");
            bool matters = streq(key, keys[KEY_IO_WEIGHT].name) || streq(key, keys[KEY_MEMORY_LOW].name);
            if (matters && (on_path || report == target || streq(protects, name) ||
                            (*protects && streq(dict_string(report, "Name"), WORKLOAD_SLICE))))
                g_ptr_array_add(derived, setting);
        }
        listing_add_settings(listing, dict_string(report, "Name"), derived);
    }
}

static bool has_own_weight(const GPtrArray *settings) {
    FOREACH (GVariant, setting, settings)
        if (streq(dict_string(setting, "key"), keys[KEY_IO_WEIGHT].name))
            return !*dict_string(setting, "protects") || *dict_string(setting, "overridden-by");
    return false;
}

static void show_outcome(GVariant *target) {
    g_autoptr(GPtrArray) settings = dict_list(target, "Settings");
    g_autofree char *size = format_size(dict_number(target, "EffectiveMemoryLow"), SIZE_BINARY);
    const char *name = dict_string(target, "Name");

    FOREACH (GVariant, setting, settings) {
        if (!streq(dict_string(setting, "key"), keys[KEY_PROTECT].name))
            continue;
        paragraph();
        if (!streq(dict_string(setting, "state"), "enforced") || *dict_string(setting, "message"))
            print_prose(0, "%s: %s: %s", name, dict_string(setting, "state"), dict_string(setting, "message"));
        else if (has_own_weight(settings))
            print_prose(0, _("%s now keeps its memory. Its own IOWeight= stays as it is."), name);
        else if (dict_number(target, "RunningUnits") > 1)
            print_prose(0, _("%s: %" PRIu64 " units now have priority for I/O, and keep their memory."), name,
                        dict_number(target, "RunningUnits"));
        else
            print_prose(0, _("%s now has priority for I/O, and keeps up to %s of memory. That follows its use."), name,
                        size);
    }
}

static void show_protection(sd_bus *bus, const char *name) {
    g_auto(Snapshot) snapshot = {0};
    g_auto(Listing) listing = listing_new(N_("TARGET"));
    GVariant *target = client_snapshot(bus, &snapshot) >= 0 ? reports_find(snapshot.slices, name) : NULL;

    if (!target)
        return;
    list_path(&listing, &snapshot, target);
    listing_print(&listing);
    show_outcome(target);
}

static void show_result(const Invocation *invocation, sd_bus *bus, const char *name, Wish wish, GVariant *result) {
    g_autoptr(GPtrArray) changes = dict_list(result, "changes"), findings = dict_list(result, "findings");

    if (invocation->dry_run)
        show_changes(changes);
    else if (wish == WISH_PROTECT)
        show_protection(bus, name);
    else {
        g_autoptr(GPtrArray) settings = dict_list(result, "settings");
        g_auto(Listing) listing = listing_new(N_("TARGET"));

        listing_add_settings(&listing, name, wish == WISH_BACKGROUND ? settings : NULL);
        show_past_changes(changes);
        show_text(listing.remarks);
    }
    show_findings(findings);
    if (!invocation->dry_run)
        show_whether_changed(dict_boolean(result, "changed"));
}

/* All are looked at first, so that a slip in the last does not leave half of them changed. */
static GPtrArray *parse_targets(const Invocation *invocation, Wish wish) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

    FOREACH_STRING (argument, invocation->arguments) {
        g_autofree char *error = NULL;
        char *name = NULL;

        if (target_parse(argument, &name, &error) < 0)
            log_error("%s", error);
        else
            g_ptr_array_add(names, name);
        if (!name || complain_of_namesake(argument) || complain_of_unknown_slice(argument)) {
            json_name_error(SLICED_ERROR("InvalidName"));
            return NULL;
        }
        if (wish != WISH_UNPROTECT ? !invocation->force && complain_of_absence(name, true)
                                   : complain_of_stray_reset(name))
            return NULL;
    }
    return g_steal_pointer(&names);
}

static int change_all(const Invocation *invocation, Wish wish) {
    static const char *const changes[] = {"{'Protect': <true>}", "['Protect']", "{'Background': <true>}"};
    const char *method = wish != WISH_UNPROTECT ? "SetSlicePolicy" : "ResetSlicePolicy";
    g_autoptr(GPtrArray) names = parse_targets(invocation, wish), results = dict_list_new();
    g_autoptr(sd_bus) bus = NULL;
    int status = EXIT_SUCCESS;
    bool changed = false, refused = false;

    if (!names)
        return EXIT_FAILURE;
    FOREACH (const char, name, names) {
        g_autoptr(GVariant) result = NULL;
        int called = change_call(invocation, &bus, method, name, g_variant_new_parsed(changes[wish]), &result);
        refused = called != EXIT_SUCCESS;
        if (refused) {
            status = called;
            break;
        }

        Dict entry = DICT_INIT;
        dict_put_string(&entry, "Name", name);
        dict_put_all(&entry, result);
        g_ptr_array_add(results, dict_end(&entry));
        changed = changed || dict_boolean(result, "changed");
        if (!invocation->json)
            show_result(invocation, bus, name, wish, result);
        if (change_judge(invocation, method, result) != EXIT_SUCCESS)
            status = EXIT_FAILURE;
    }

    Dict root = DICT_INIT;
    dict_put_boolean(&root, "changed", changed);
    dict_put_list(&root, "Targets", results);
    if (refused)
        dict_put_failure(&root, status);
    g_autoptr(GVariant) value = dict_end(&root);
    if (invocation->json)
        json_print(value);
    return status;
}

int verb_protect(const Invocation *invocation) {
    return change_all(invocation, WISH_PROTECT);
}

int verb_unprotect(const Invocation *invocation) {
    return change_all(invocation, WISH_UNPROTECT);
}

int verb_background(const Invocation *invocation) {
    return change_all(invocation, WISH_BACKGROUND);
}
