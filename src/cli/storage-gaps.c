#include "cli/storage-gaps.h"

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/crypt-advice.h"
#include "disk/layer.h"
#include "disk/locate.h"
#include "disk/udev.h"
#include "host/swap.h"
#include "unit/attributes.h"

#define BLOCK_DEVICES "/sys/class/block"

typedef struct Search {
    GPtrArray *gaps;
    const Host *host;
    const GPtrArray *disks;
    GHashTable *shared;   /* the disks that hold a file system whose I/O is shared out */
    GHashTable *mount_on; /* a faulty layer's name -> the first mount above it */
    GHashTable *chain_of; /* the same -> the way down from that mount */
} Search;

/* I/O that escapes leaves nothing of a disk's protection, unless other I/O there is shared out. */
static void escape_to(const Search *search, Gap *gap, const Location *location) {
    FOREACH (const BlockDevice, disk, location->disks)
        gap_set_disk(gap, disk->name, g_hash_table_contains(search->shared, disk->name) ? EXTENT_PARTIAL : EXTENT_NONE);
}

/* They often have to be FAT, and see hardly any writes. */
static bool is_for_booting(const Mount *mount) {
    return path_is_within(mount->target, "/boot") || streq(mount->target, "/efi");
}

static void check_local(Search *search, MountTable *table, Mount *mount) {
    g_autoptr(Location) location = locate_mount(table, mount);
    bool shared = true;

    FOREACH (const BlockDevice, layer, location->layers) {
        if (!layer_fault(layer->number))
            continue;
        shared = false;
        if (g_hash_table_contains(search->mount_on, layer->name))
            continue;
        g_hash_table_insert(search->mount_on, g_strdup(layer->name), g_strdup(mount->target));
        g_hash_table_insert(search->chain_of, g_strdup(layer->name), g_strdup(location->chain));
    }
    FOREACH (const BlockDevice, disk, shared ? location->disks : NULL)
        string_set_add(search->shared, disk->name);
    if (!location->unattributed)
        return;

    Gap *gap = gaps_add(search->gaps, REASON_BUFFERED_WRITES_ESCAPE, mount->target,
                        "Buffered writes to %s (%s) belong to no slice, so neither weights nor caps hold for them.",
                        mount->target, location->unattributed);
    gap->evidence = g_strdup_printf(_("it is %s"), location->unattributed);
    gap->fix = g_strdup(mount_has_option(mount, "data=journal") ? _("mount it with data=ordered, in /etc/fstab")
                                                                : _("move the data to ext4, XFS, btrfs or F2FS"));
    FOREACH (const BlockDevice, disk, location->disks)
        gap_set_disk(gap, disk->name, EXTENT_PARTIAL);
}

/* ZFS shows the kernel no way down to its disks, but it labels them with the pool's name. */
static void escape_to_pool(const Search *search, Gap *gap, const Mount *mount) {
    g_autofree char *pool = g_strndup(mount->source, strcspn(mount->source, "/"));
    g_autoptr(GPtrArray) names = directory_list(BLOCK_DEVICES);

    FOREACH (const char, name, names) {
        g_autofree char *sysfs = g_build_filename(BLOCK_DEVICES, name, NULL), *number = attribute_read(sysfs, "dev");
        dev_t device;
        if (!number || !parse_device_number(number, &device))
            continue;

        g_autofree char *type = device_property(device, "ID_FS_TYPE");
        g_autofree char *label = streq(type, "zfs_member") ? device_property(device, "ID_FS_LABEL") : NULL;
        g_autoptr(Location) location = streq(label, pool) ? locate_device(device) : NULL;
        if (location)
            escape_to(search, gap, location);
    }
    if (g_hash_table_size(gap->disks) == 0)
        gap->diskless = "zfs";
}

static void check_bypass(const Search *search, const Mount *mount) {
    bool remote =
        mount->remote || string_in(mount->type, STRINGS("ceph", "virtiofs", "fuse.ceph-fuse", "fuse.mergerfs"));
    if (!remote && !string_in(mount->type, STRINGS("zfs", "fuseblk")))
        return;

    Gap *gap = gaps_add(search->gaps, REASON_FILESYSTEM_UNSUPPORTED, mount->target,
                        "I/O on %s (%s) does not pass the io controller, so neither weights nor caps hold there.",
                        mount->target, mount->type);
    gap->evidence = g_strdup_printf(_("it is %s, from %s"), mount->type, mount->source);
    gap->fix = g_strdup(remote ? _("limit it on the server, or use a block volume")
                               : _("keep what has to be isolated on ext4, XFS or btrfs, on a disk of its own"));
    if (remote) {
        gap->severity = SEVERITY_NOTE;
        gap->diskless = "network-mounts";
    } else if (streq(mount->type, "zfs"))
        escape_to_pool(search, gap, mount);
    else {
        g_autoptr(Location) location = locate_device(mount->device);
        escape_to(search, gap, location);
    }
}

/* The kernel never makes a write to swap wait for its cgroup's share, so a layer that holds only swap changes nothing.
 */
static bool is_swap_area(GVariant *report) {
    g_autoptr(GPtrArray) areas = swap_list_areas();

    FOREACH (const SwapArea, area, areas)
        if (streq(path_name(area->path), dict_string(report, "Name")))
            return true;
    return false;
}

static char *advise_on_layer(const LayerFault *fault, const Location *location, const char *mount) {
    g_autofree char *cap = g_strdup_printf("IOWriteBandwidthMax=%s 50M", mount ? mount : "");
    g_autofree char *quoted_cap = g_shell_quote(cap);

    if (fault->remedy == REMEDY_SKIP_WORKQUEUE)
        return advise_on_crypt(location->layers->pdata[0]);
    if (fault->remedy == REMEDY_ASK_UDEV)
        return g_strdup(_("install dmsetup, then udevadm trigger --subsystem-match=block"));
    /* systemd follows a stack down for as long as it has a single device beneath. */
    if (location->disks->len < 2 || !mount)
        return g_strdup(_("keep what has to be isolated on a plain disk"));
    return g_strdup_printf(
        _("keep what has to be isolated on a plain disk, or cap the stack as a whole: systemctl set-property UNIT %s"),
        quoted_cap);
}

static bool gets_caps(const Search *search, GVariant *report, const Location *location) {
    FOREACH (const BlockDevice, disk, location->disks)
        if (!disk_report_is_tuned(reports_find(search->disks, disk->name)))
            return false;
    return disk_report_may_get_caps(report) && !disk_report_has_activity(report, "standing-back") &&
           !cgroup_kernel_lacks(search->host, KEY_IO_WRITE_IOPS_MAX);
}

static void note_caps(Gap *gap, const LayerFault *fault, const Location *location) {
    replace_string(&gap->message,
                   g_strdup_printf(fault->caps_suffice
                                       ? _("%s sliced caps a flood above it, which costs the flood more.")
                                       : _("%s sliced tries to cap a flood above it."),
                                   gap->message));
    if (fault->caps_suffice)
        gap->severity = SEVERITY_NOTE;
    FOREACH (const BlockDevice, disk, location->disks)
        gap_set_disk(gap, disk->name, fault->caps_suffice ? EXTENT_FULL : EXTENT_PARTIAL);
}

/* A layer counts without a mount too, since virtual machines and databases use volumes as they are. */
static void check_layer(const Search *search, GVariant *report) {
    dev_t device = disk_report_device(report);
    const LayerFault *fault = dict_number(report, "Size") > 0 ? layer_fault(device) : NULL;
    g_autoptr(Location) location = fault && !is_swap_area(report) ? locate_device(device) : NULL;
    const BlockDevice *layer = location ? array_at(location->layers, 0) : NULL;
    if (!layer)
        return;

    const char *mount = g_hash_table_lookup(search->mount_on, layer->name);
    Gap *gap = mount ? gaps_add(search->gaps, fault->reason, mount, "I/O to %s passes %s, which %s.", mount,
                                _(fault->kind), _(fault->effect))
                     : gaps_add(search->gaps, fault->reason, layer->name, "%s is %s, which %s.", layer->name,
                                _(fault->kind), _(fault->effect));
    gap->evidence = g_strdup(mount ? g_hash_table_lookup(search->chain_of, layer->name) : location->chain);
    gap->fix = advise_on_layer(fault, location, mount);
    if (gets_caps(search, report, location))
        note_caps(gap, fault, location);
    else
        escape_to(search, gap, location);
}

static void check_writeback(GPtrArray *gaps, const Host *host, const GPtrArray *disks) {
    if (host->homes[CONTROLLER_IO] != HOME_V2 || host_attributes_writeback(host))
        return;

    Gap *gap = gaps_add(gaps, REASON_BUFFERED_WRITES_ESCAPE, NULL,
                        "Buffered writes belong to no slice, because the memory controller is not on cgroup v2.");
    gap->evidence = g_strdup_printf(_("%s/cgroup.controllers does not list it"), host->cgroup_root);
    gap->fix = g_strdup(_("slicectl migrate, then reboot"));
    FOREACH (GVariant, disk, disks)
        gap_set_disk(gap, dict_string(disk, "Name"), EXTENT_PARTIAL);
}

void storage_gaps_find(GPtrArray *gaps, const Host *host, const GPtrArray *disks) {
    g_autoptr(MountTable) table = mounts_load();
    g_autoptr(GPtrArray) mounts = mounts_list_writable(table);
    g_autoptr(GHashTable) shared = string_set_new(), mount_on = string_table_new(), chain_of = string_table_new();
    Search search = {gaps, host, disks, shared, mount_on, chain_of};

    FOREACH (Mount, mount, mounts)
        if (mount_is_on_disk(mount) && !is_for_booting(mount))
            check_local(&search, table, mount);
    FOREACH (const Mount, mount, mounts)
        check_bypass(&search, mount);
    FOREACH (GVariant, disk, disks)
        check_layer(&search, disk);
    check_writeback(gaps, host, disks);
}
