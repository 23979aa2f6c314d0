/* Where I/O loses its owner on the way from a file to a disk. No mount is touched, so a dead one cannot block. */

#include <sys/sysmacros.h>

#include "base/files.h"
#include "cli/doctor/context.h"
#include "disk/locate.h"
#include "disk/location.h"

static void check_stack(Context *context, const char *target, const Location *location) {
    const GPtrArray *disks = location->disks;
    const char *chain = location->chain, *anonymous = location->anonymous;
    /* systemd follows a stack down for as long as it has a single device beneath. */
    const char *fix = disks->len < 2
                          ? _("keep what has to be isolated on a plain disk")
                          : say(context,
                                "keep what has to be isolated on a plain disk, or cap the stack as a whole: "
                                "systemctl set-property UNIT %s",
                                shell_word(context, verbatim(context, "IOWriteBandwidthMax=%s 50M", target)));

    if (anonymous)
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "stack-loses-owner", target,
                              say(context,
                                  "I/O to %s passes %s, which reissues requests without their cgroup. Weights and "
                                  "caps on the disks beneath miss those.",
                                  target, anonymous),
                              chain, fix});
    else if (location->layers->len > 0)
        diagnose(
            context,
            &(Diagnosis){
                SEVERITY_NOTE, "stacked", target,
                say(context, "%s lies on device-mapper or md, where isolation is unverified.", target), chain,
                disks->len < 2
                    ? say(context, "measure it: slicectl verify %s", shell_word(context, target))
                    : _("under load, see in /sys/fs/cgroup/SLICE/io.stat that the disks beneath count for the slice")});
}

static void check_local(Context *context, MountTable *table, Mount *mount) {
    const char *target = mount->target, *type = mount->type;
    g_autoptr(Location) location = locate_mount(table, mount);
    const char *unattributed = location->unattributed;

    /* Boot partitions have to be FAT, and see hardly any writes. */
    if (unattributed && !path_is_within(target, "/boot") && !streq(target, "/efi"))
        diagnose(
            context,
            &(Diagnosis){SEVERITY_WARNING, "buffered-writes-escape", target,
                         say(context,
                             "Buffered writes to %s belong to no slice, so neither weights nor caps hold for them.",
                             target),
                         say(context, "it is %s", unattributed),
                         mount_has_option(mount, "data=journal") ? _("mount it with data=ordered, in /etc/fstab")
                                                                 : _("move the data to ext4, XFS, btrfs or F2FS")});
    if (streq(type, "btrfs") && (mount_has_option(mount, "discard") || mount_has_option(mount, "discard=sync")))
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "sync-discard", target,
                              say(context,
                                  "Bursts of discards on %s can stall the disk, and cost nothing in IOCost's model.",
                                  target),
                              _("it is btrfs, mounted with synchronous discard"),
                              say(context, "mount -o remount,discard=async %s, and the same in /etc/fstab",
                                  shell_word(context, target))});
    check_stack(context, target, location);
}

static void report_bypass(Context *context, Mount *mount, Severity severity, const char *fix) {
    const char *target = mount->target;

    diagnose(
        context,
        &(Diagnosis){
            severity, "filesystem-unsupported", target,
            say(context, "I/O on %s does not pass the io controller, so neither weights nor caps hold there.", target),
            say(context, "it is %s, from %s", mount->type, mount->source), fix});
}

void check_mounts(Context *context) {
    g_autoptr(MountTable) table = mounts_load();
    g_autoptr(GHashTable) seen = string_set_new();

    FOREACH (Mount, mount, table->mounts) {
        const char *type = mount->type, *source = mount->source;
        dev_t device = mount->device;
        bool zfs = streq(type, "zfs");

        /* A file system with bind mounts is reported only once, and so is a pool. */
        if (mount_has_option(mount, "ro") ||
            !g_hash_table_add(seen, zfs ? g_strndup(source, strcspn(source, "/"))
                                        : g_strdup_printf("%u:%u", major(device), minor(device))))
            continue;
        if (zfs || streq(type, "fuseblk"))
            report_bypass(context, mount, SEVERITY_WARNING,
                          _("keep what has to be isolated on ext4, XFS or btrfs, on a disk of its own"));
        else if (mount->remote || string_in(type, STRINGS("ceph", "virtiofs", "fuse.ceph-fuse", "fuse.mergerfs")))
            report_bypass(context, mount, SEVERITY_NOTE, _("limit it on the server, or use a block volume"));
        else if (major(device) != 0 || streq(type, "btrfs"))
            check_local(context, table, mount);
    }
}
