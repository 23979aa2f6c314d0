/* What may slow a file system down although it is no gap. No mount is touched, so a dead one cannot block. */

#include "cli/doctor/context.h"
#include "disk/layer.h"
#include "disk/locate.h"

static void check_stack(Context *context, const char *target, const Location *location) {
    FOREACH (const BlockDevice, layer, location->layers)
        if (layer_fault(layer->number))
            return;
    if (location->layers->len > 0)
        diagnose(
            context,
            &(Diagnosis){
                SEVERITY_NOTE, "stacked", target,
                say(context, "%s lies on device-mapper or md, where isolation is unverified.", target), location->chain,
                location->disks->len < 2
                    ? say(context, "measure it: slicectl verify %s", shell_word(context, target))
                    : _("under load, see in /sys/fs/cgroup/SLICE/io.stat that the disks beneath count for the slice")});
}

static void check_local(Context *context, MountTable *table, Mount *mount) {
    const char *target = mount->target, *type = mount->type;
    g_autoptr(Location) location = locate_mount(table, mount);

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

void check_mounts(Context *context) {
    g_autoptr(MountTable) table = mounts_load();
    g_autoptr(GPtrArray) mounts = mounts_list_writable(table);

    FOREACH (Mount, mount, mounts)
        if (mount_is_on_disk(mount))
            check_local(context, table, mount);
}
