#include "base/change.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/show.h"
#include "cli/verbs.h"

/* Keys join the subject and the config key with a newline, which neither can hold. */
static void put_wanted(GHashTable *table, const char *subject, const char *key, const char *value) {
    char *name = g_strjoin("\n", subject, key, NULL);
    const char *earlier = g_hash_table_lookup(table, name);

    g_hash_table_insert(table, name, earlier ? g_strjoin(", ", earlier, value, NULL) : g_strdup(value));
}

static void add_reports(GHashTable *table, const GPtrArray *reports) {
    FOREACH (GVariant, report, reports) {
        g_autoptr(GPtrArray) settings = dict_list(report, "Settings"), members = dict_list(report, "Members");
        const char *name = dict_string(report, "Name");

        FOREACH (GVariant, setting, settings)
            if (!string_in(dict_string(setting, "reason"), STRINGS("needs-force", "below-current-use", "stops-disk")))
                put_wanted(table, name, dict_string(setting, "key"), dict_string(setting, "wanted"));
        FOREACH (GVariant, member, members)
            put_wanted(table, dict_string(member, "unit"), "Slice", name);
        if (streq(dict_string(report, "ModelSource"), "hwdb"))
            put_wanted(table, name, "io.cost.qos", dict_string(report, "CostQoS"));
    }
}

/* While released or observing, nothing is wanted. */
static GHashTable *list_wanted(const Snapshot *snapshot) {
    GHashTable *table = string_table_new();

    if (!streq(dict_string(snapshot->manager, "State"), "released") && !snapshot_observes(snapshot)) {
        add_reports(table, snapshot->slices);
        add_reports(table, snapshot->disks);
    }
    put_wanted(table, "[Host]", "Mode", dict_string(snapshot->manager, "Mode"));
    return table;
}

static GPtrArray *list_changes(const Snapshot *before, const Snapshot *after) {
    g_autoptr(GHashTable) old = list_wanted(before), new = list_wanted(after);
    g_autoptr(GPtrArray) names = sorted_keys(new), old_names = sorted_keys(old);
    GPtrArray *changes = changes_new();

    FOREACH (char, name, old_names)
        if (!g_hash_table_contains(new, name))
            g_ptr_array_add(names, name);
    FOREACH (const char, name, names) {
        g_auto(GStrv) parts = g_strsplit(name, "\n", 2);
        const char *from = g_hash_table_lookup(old, name), *to = g_hash_table_lookup(new, name);
        if (!streq(from, to))
            changes_add(changes, parts[0], parts[1], from, to);
    }
    return changes;
}

/* This is also "systemctl reload", so the exit status tells only whether the config was taken. */
int verb_reload(const Invocation *invocation) {
    if (invocation->dry_run)
        return verb_plan(invocation);

    /* Under systemd the daemon writes the findings to the same journal. */
    bool quiet = !invocation->json && g_getenv("MAINPID");
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Snapshot) before = {0}, after = {0};

    if (client_connect(&bus) < 0 || (!quiet && client_snapshot(bus, &before) < 0) ||
        client_call(bus, "Reload", NULL, NULL) < 0)
        return EXIT_FAILURE;
    if (quiet)
        return EXIT_SUCCESS;
    if (client_snapshot(bus, &after) < 0)
        return EXIT_FAILURE;

    g_autoptr(GPtrArray) findings = dict_list(after.manager, "Findings"), changes = list_changes(&before, &after);
    if (invocation->json) {
        Dict root = DICT_INIT;
        dict_put_all(&root, after.manager);
        dict_put_boolean(&root, "changed", changes->len > 0);
        dict_put_changes(&root, "changes", changes);
        g_autoptr(GVariant) value = dict_end(&root);
        json_print(value);
    } else {
        show_findings(findings);
        show_whether_changed(changes->len > 0);
    }
    return EXIT_SUCCESS;
}
