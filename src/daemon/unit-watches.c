/* What makes a slice due. Single files are watched: a cgroup's directory is noisy just when memory is short. */

#include "daemon/units.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/unit-files.h"

static void on_values_touched(void *slice) {
    slice_mark(slice, now_monotonic() + SETTLE_DELAY);
}

static void on_members_touched(void *slice) {
    slice_mark_members(slice, now_monotonic() + SETTLE_DELAY);
}

static void watch_protection(WatchSet *set, const Host *host, const char *start) {
    for (g_autofree char *directory = g_strdup(start); !streq(directory, host->cgroup_root);
         replace_string(&directory, g_path_get_dirname(directory)))
        FOREACH_STRING (file, STRINGS("memory.min", "memory.low", "memory.max"))
            watch_file(set, directory, file);
}

static void watch_cgroup(WatchSet *set, const Host *host, const char *slice, const GPtrArray *settings) {
    g_autofree char *directory = NULL;
    bool exists = cgroup_find(host->cgroup_root, slice, &directory);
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

static void watch_v1_key(WatchSet *set, const Host *host, const char *slice, KeyId key) {
    g_autofree char *directory = NULL;

    cgroup_find(cgroup_key_root(host, key), slice, &directory);
    /* Cgroups below it escape a cap. */
    watch_directory(set, directory);
    watch_file(set, directory, cgroup_key_file(host, key));
}

void slice_watch_values(ManagedSlice *slice, const GPtrArray *settings) {
    const Host *host = &slice->manager->host;
    WatchSet *set = watch_set_new(slice->manager->watcher, on_values_touched, slice);

    if (host->cgroup_root)
        watch_cgroup(set, host, slice->name, settings);
    FOREACH (const Setting, setting, settings)
        if (host_key_home(host, setting->key) == HOME_V1)
            watch_v1_key(set, host, slice->name, setting->key);
    /* "systemctl set-property" sends no signal. */
    FOREACH_STRING (control, STRINGS(RUNTIME_CONTROL_DIR, PERSISTENT_CONTROL_DIR)) {
        g_autofree char *drop_ins = g_strconcat(control, "/", slice->name, ".d", NULL);
        watch_directory(set, drop_ins);
    }

    watch_set_free(slice->watches);
    slice->watches = set;
}

void slice_watch_members(ManagedSlice *slice) {
    const Host *host = &slice->manager->host;
    WatchSet *set = NULL;

    if (host->unit_root && settings_find(policy_slice_settings(slice->manager->policy, slice->name), KEY_UNITS)) {
        g_autofree char *directory = NULL;
        set = watch_set_new(slice->manager->watcher, on_members_touched, slice);
        cgroup_find(host->unit_root, slice->name, &directory);
        watch_directory(set, directory);

        /* Those that still run elsewhere. */
        FOREACH (GVariant, member, slice->members) {
            g_autofree char *cgroup = g_strconcat(host->unit_root, dict_string(member, "cgroup"), NULL);
            if (!isempty(dict_string(member, "cgroup")))
                watch_existence(set, cgroup);
        }
    }

    watch_set_free(slice->member_watches);
    slice->member_watches = set;
}
