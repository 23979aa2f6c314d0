#include "disk/raid.h"

#include "base/files.h"

#define DEPTH_MAX 16

/* Upwards, through partitions and whatever is stacked on them. */
static RaidSync search(const char *sysfs, unsigned depth) {
    g_autofree char *action = attribute_read(sysfs, "md/sync_action");
    g_autofree char *holders = g_build_filename(sysfs, "holders", NULL);
    RaidSync found = {0};

    if (string_in(action, STRINGS("check", "repair", "resync", "recover", "reshape")))
        return (RaidSync){g_intern_string(path_name(sysfs)), g_intern_string(action)};

    FOREACH_STRING (directory, depth < DEPTH_MAX ? STRINGS(holders, sysfs) : NULL) {
        g_autoptr(GPtrArray) names = directory_list(directory);
        FOREACH (const char, name, names) {
            g_autofree char *path = g_build_filename(directory, name, NULL);
            if (!found.array && (directory == holders || g_str_has_prefix(name, path_name(sysfs))))
                found = search(path, depth + 1);
        }
    }
    return found;
}

RaidSync raid_sync_on(const Disk *disk) {
    return search(disk->sysfs, 0);
}
