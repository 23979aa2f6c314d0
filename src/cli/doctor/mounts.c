/* Where I/O loses its owner on the way from a file to a disk. No mount is touched, so a dead one cannot block. */

#include <sys/sysmacros.h>

#include "base/files.h"
#include "cli/doctor/exam.h"
#include "system/stack.h"

/* These issue requests of their own, from a kernel thread. */
static const char *anonymous_layer(GVariant *layer) {
    const char *sysfs = dict_string(layer, "sysfs");
    g_autofree char *level = attribute_read(sysfs, "md/level"), *uuid = attribute_read(sysfs, "dm/uuid");

    if (string_in(level, STRINGS("raid4", "raid5", "raid6")))
        return "parity RAID";
    if (uuid && (g_str_has_prefix(uuid, "CRYPT-INTEGRITY-") || g_str_has_prefix(uuid, "CRYPT-SUBDEV-")))
        return "dm-integrity";
    if (g_str_has_prefix(path_name(sysfs), "bcache"))
        return "bcache";
    return g_str_has_prefix(path_name(sysfs), "drbd") ? "DRBD" : NULL;
}

static void check_stack(Exam *exam, const char *target, GVariant *location) {
    g_autoptr(GPtrArray) layers = dict_list(location, "layers");
    const char *chain = dict_string(location, "chain"), *kind = NULL;

    FOREACH (GVariant, layer, layers)
        if ((kind = anonymous_layer(layer))) {
            diagnose(exam,
                     &(Diagnosis){SEVERITY_WARNING, "stack-loses-owner", target,
                                  say(exam,
                                      "I/O to %s passes %s, which reissues requests without their cgroup. Weights and "
                                      "caps on the disks beneath miss those.",
                                      target, kind),
                                  chain,
                                  say(exam,
                                      "cap the top of the stack through systemd, as in \"systemctl set-property UNIT "
                                      "IOWriteBandwidthMax='%s 50M'\", or move the data to a plain disk",
                                      target)});
            return;
        }
    if (layers->len > 0)
        diagnose(exam, &(Diagnosis){SEVERITY_NOTE, "stacked", target,
                                    say(exam, "%s lies on device-mapper or md, where isolation is unverified.", target),
                                    chain, say(exam, "measure it: slicectl verify %s", target)});
}

static void check_local(Exam *exam, MountTable *table, Mount *mount) {
    const char *target = mnt_fs_get_target(mount), *type = mnt_fs_get_fstype(mount);
    g_autoptr(GVariant) location = stack_locate_mount(table, mount);
    const char *unattributed = dict_string(location, "unattributed");

    /* Boot partitions have to be FAT, and see hardly any writes. */
    if (*unattributed && !path_is_within(target, "/boot") && !streq(target, "/efi"))
        diagnose(exam,
                 &(Diagnosis){
                     SEVERITY_WARNING, "buffered-writes-escape", target,
                     say(exam, "Buffered writes to %s belong to no slice, so neither weights nor caps hold for them.",
                         target),
                     say(exam, "it is %s", unattributed),
                     mount_has_option(mount, "data=journal") ? "mount it with data=ordered, in /etc/fstab"
                                                             : "move the data to ext4, XFS, btrfs or F2FS"});
    if (streq(type, "btrfs") && (mount_has_option(mount, "discard") || mount_has_option(mount, "discard=sync")))
        diagnose(exam, &(Diagnosis){
                           SEVERITY_WARNING, "sync-discard", target,
                           say(exam, "Bursts of discards on %s can stall the disk, and cost nothing in IOCost's model.",
                               target),
                           "it is btrfs, mounted with synchronous discard",
                           say(exam, "mount -o remount,discard=async %s, and the same in /etc/fstab", target)});
    check_stack(exam, target, location);
}

static void report_bypass(Exam *exam, Mount *mount, Severity severity, const char *fix) {
    const char *target = mnt_fs_get_target(mount);

    diagnose(exam, &(Diagnosis){
                       severity, "filesystem-unsupported", target,
                       say(exam, "I/O on %s does not pass the io controller, so neither weights nor caps hold there.",
                           target),
                       say(exam, "it is %s, from %s", mnt_fs_get_fstype(mount), mnt_fs_get_source(mount)), fix});
}

void check_mounts(Exam *exam) {
    g_autoptr(MountTable) table = mounts_load();
    g_autoptr(GPtrArray) mounts = mounts_list(table);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    FOREACH (Mount, mount, mounts) {
        const char *type = mnt_fs_get_fstype(mount), *source = mnt_fs_get_source(mount) ? mnt_fs_get_source(mount) : "";
        dev_t device = mnt_fs_get_devno(mount);
        bool zfs = streq(type, "zfs");

        /* Once for a file system with bind mounts, and once for a pool. */
        if (mount_has_option(mount, "ro") ||
            !g_hash_table_add(seen, zfs ? g_strndup(source, strcspn(source, "/"))
                                        : g_strdup_printf("%u:%u", major(device), minor(device))))
            continue;
        if (zfs || streq(type, "fuseblk"))
            report_bypass(exam, mount, SEVERITY_WARNING,
                          "keep what has to be isolated on ext4, XFS or btrfs, on a disk of its own");
        else if (mnt_fs_is_netfs(mount) ||
                 string_in(type, STRINGS("ceph", "virtiofs", "fuse.ceph-fuse", "fuse.mergerfs")))
            report_bypass(exam, mount, SEVERITY_NOTE, "limit it on the server, or use a block volume");
        else if (major(device) != 0 || streq(type, "btrfs"))
            check_local(exam, table, mount);
    }
}
