#include "daemon/unit-watches.h"

#include "config/names.h"
#include "config/status.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/unit-files.h"

static void watch_protection(WatchSet *set, const Host *host, const char *start) {
    for (g_autofree char *directory = g_strdup(start); !streq(directory, host->cgroup_root);
         replace_string(&directory, g_path_get_dirname(directory)))
        FOREACH_STRING (file, STRINGS("memory.min", "memory.low", "memory.max"))
            watch_file(set, directory, file);
}

static void watch_cgroup(WatchSet *set, const Host *host, const char *place, const GPtrArray *settings) {
    g_autofree char *directory = NULL;
    bool exists = cgroup_find(host->cgroup_root, place, &directory);
    if (streq(directory, host->cgroup_root))
        return;

    /* It may wait for an ancestor to thaw. */
    g_autoptr(GPtrArray) lineage = exists ? NULL : cgroup_lineage(directory + strlen(host->cgroup_root));
    FOREACH (const char, cgroup, lineage) {
        g_autofree char *ancestor = g_strconcat(host->cgroup_root, cgroup, NULL);
        watch_file(set, ancestor, "cgroup.events");
    }

    g_autofree char *parent = g_path_get_dirname(directory);
    watch_existence(set, directory);
    watch_file(set, parent, "cgroup.subtree_control");
    watch_file(set, directory, "cgroup.subtree_control");
    watch_file(set, directory, "cgroup.events");

    FOREACH (const Setting, setting, settings)
        if (keys[setting->key].kernel_file)
            watch_file(set, directory, keys[setting->key].kernel_file);
    if (settings_find(settings, KEY_CPU_WEIGHT))
        watch_file(set, directory, "cpu.idle");
    if (settings_find(settings, KEY_MEMORY_LOW) || settings_find(settings, KEY_MEMORY_MIN))
        watch_protection(set, host, directory);
}

static void watch_v1_key(WatchSet *set, const Host *host, const char *place, KeyId key) {
    g_autofree char *directory = NULL;

    cgroup_find(cgroup_key_root(host, key), place, &directory);
    /* Cgroups below it escape a cap. */
    watch_directory(set, directory);
    watch_file(set, directory, cgroup_key_file(host, key));
}

void watch_unit_drop_ins(WatchSet *set, const char *control_directory, const char *unit) {
    g_autofree char *drop_ins = g_strconcat(control_directory, "/", unit, ".d", NULL);

    watch_directory(set, drop_ins);
}

void watch_unit_values(WatchSet *set, const UnitInput *input) {
    const Host *host = input->host;

    if (!unit_is_lxc(input->name))
        watch_unit_drop_ins(set, RUNTIME_CONTROL_DIR, input->name);
    /* The roster tells when it gets a cgroup. */
    if (!input->cgroup && !target_is_slice(input->name))
        return;
    if (host->cgroup_root)
        watch_cgroup(set, host, unit_place(input), input->settings);
    FOREACH (const Setting, setting, input->settings)
        if (host_key_home(host, setting->key) == HOME_V1)
            watch_v1_key(set, host, unit_place(input), setting->key);
}

void watch_unit_members(WatchSet *set, const Host *host, const char *slice, const GPtrArray *members) {
    g_autofree char *directory = NULL;

    cgroup_find(host->unit_root, slice, &directory);
    watch_directory(set, directory);

    /* Those that still run elsewhere. */
    FOREACH (const SettingStatus, member, members) {
        g_autofree char *cgroup = g_strconcat(host->unit_root, member->cgroup, NULL);
        if (!isempty(member->cgroup))
            watch_existence(set, cgroup);
    }
}
