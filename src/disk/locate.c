#include "disk/locate.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "disk/udev.h"
#include "host/mount-points.h"

#define DEPTH_MAX 16

typedef struct Walk {
    MountTable *table;
    Location *location;
    GString *chain;
} Walk;

static Walk walk_new(MountTable *table) {
    return (Walk){table, location_new(), g_string_new(NULL)};
}

static void walk_clear(Walk *walk) {
    g_clear_pointer(&walk->location, location_unref);
    g_string_free(walk->chain, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static void dead_end(Walk *walk, Reason reason, char *message) {
    walk->location->reason = reason;
    replace_string(&walk->location->message, message);
}

static void walk_block(Walk *walk, const char *link, unsigned depth);

/* Each entry of the directory links to a block device. */
static void walk_members(Walk *walk, const char *directory, unsigned depth) {
    g_autoptr(GPtrArray) names = directory_list(directory);

    g_string_append(walk->chain, names->len > 1 ? " > (" : " > ");
    FOREACH (const char, name, names) {
        g_autofree char *link = g_build_filename(directory, name, NULL);
        g_string_append(walk->chain, name_index > 0 ? ", " : "");
        walk_block(walk, link, depth + 1);
    }
    g_string_append(walk->chain, names->len > 1 ? ")" : "");
}

static void add_layer(Location *location, const char *name, const char *number) {
    dev_t device = 0;

    parse_device_number(number ? number : "", &device);
    block_devices_add(location->layers, name, device, 0);
}

static void add_disk(Location *location, const char *sysfs, dev_t device) {
    g_autofree char *name = g_strdelimit(g_strdup(path_name(sysfs)), "!", '/');

    if (!block_devices_contain(location->disks, device))
        block_devices_add(location->disks, name, device, disk_instance(sysfs));
}

static void walk_block(Walk *walk, const char *link, unsigned depth) {
    g_autofree char *sysfs = NULL;
    if (depth > DEPTH_MAX || path_canonical(link, &sysfs) < 0)
        return;

    g_autofree char *partition = attribute_read(sysfs, "partition"), *label = attribute_read(sysfs, "dm/name");
    g_autofree char *slaves = g_build_filename(sysfs, "slaves", NULL), *queue = g_build_filename(sysfs, "mq", NULL);
    g_autofree char *number = attribute_read(sysfs, "dev");
    g_autoptr(GPtrArray) lower = directory_list(slaves);
    dev_t device;

    g_string_append(walk->chain, isempty(label) ? path_name(sysfs) : label);
    if (partition) {
        g_autofree char *whole = g_path_get_dirname(sysfs);
        g_string_append(walk->chain, " > ");
        walk_block(walk, whole, depth + 1);
    } else if (lower->len > 0 && !file_exists(queue)) { /* dm-multipath has its own queue, and counts as the disk */
        add_layer(walk->location, isempty(label) ? path_name(sysfs) : label, number);
        walk_members(walk, slaves, depth);
    } else if (number && parse_device_number(number, &device))
        add_disk(walk->location, sysfs, device);
}

static char *sysfs_link(dev_t device) {
    return g_strdup_printf("/sys/dev/block/%u:%u", major(device), minor(device));
}

static void walk_device(Walk *walk, dev_t device) {
    g_autofree char *link = sysfs_link(device);
    walk_block(walk, link, 0);
}

/* Its device number is made up, and the mount table names only one member. */
static void walk_btrfs(Walk *walk, Mount *mount) {
    g_autofree char *source = rooted(mount->source), *sysfs = NULL;
    struct stat status;
    if (stat(source, &status) < 0 || !S_ISBLK(status.st_mode))
        return;

    g_autofree char *link = sysfs_link(status.st_rdev);
    g_autoptr(GPtrArray) volumes = directory_list("/sys/fs/btrfs");
    if (path_canonical(link, &sysfs) < 0)
        return;
    FOREACH (const char, volume, volumes) {
        g_autofree char *members = g_build_filename("/sys/fs/btrfs", volume, "devices", NULL);
        g_autofree char *member = g_build_filename(members, path_name(sysfs), NULL);
        if (file_exists(member))
            walk_members(walk, members, 0);
    }
}

static void walk_path(Walk *walk, const char *path, unsigned depth);

/* Writes go to the upper directory. A read-only overlay has only lower ones. */
static void walk_overlay(Walk *walk, Mount *mount, unsigned depth) {
    g_auto(GStrv) directories =
        *mount->upper_directory ? text_split(mount->upper_directory, "") : text_split(mount->lower_directories, ":");

    FOREACH_STRING (directory, directories) {
        g_string_append(walk->chain, directory == directories[0] ? " > " : ", ");
        walk_path(walk, directory, depth + 1);
    }
}

static void walk_mount(Walk *walk, Mount *mount, unsigned depth) {
    const char *type = mount->type;

    g_string_append_printf(walk->chain, "%s %s", type, mount->target);
    if (streq(type, "overlay"))
        walk_overlay(walk, mount, depth);
    else if (streq(type, "btrfs"))
        walk_btrfs(walk, mount);
    else if (streq(type, "autofs"))
        dead_end(walk, REASON_NOT_MOUNTED, g_strdup_printf(_("%s is not mounted yet"), mount->target));
    /* A FUSE server does the I/O, in its own cgroup. */
    else if (major(mount->device) == 0 || g_str_has_prefix(type, "fuse"))
        dead_end(walk, REASON_FILESYSTEM_UNSUPPORTED,
                 g_strdup_printf(_("cannot be enforced here: I/O on %s does not pass the io controller"), type));
    else {
        if (!string_in(type, STRINGS("ext2", "ext3", "ext4", "xfs", "f2fs")))
            replace_string(&walk->location->unattributed, g_strdup(type));
        else if (mount_has_option(mount, "data=journal"))
            replace_string(&walk->location->unattributed, g_strdup_printf(_("%s with data=journal"), type));
        g_string_append(walk->chain, " > ");
        walk_device(walk, mount->device);
    }
}

/* Mends the first component that does not exist. Among devices, a near name is simply another disk. */
static char *find_similar_path(const char *path) {
    g_autofree char *missing = g_strdup(path), *parent = g_path_get_dirname(path);

    while (!streq(parent, "/") && !file_exists(parent)) {
        replace_string(&missing, g_steal_pointer(&parent));
        parent = g_path_get_dirname(missing);
    }

    g_autoptr(GPtrArray) names = path_is_within(path, "/dev") ? NULL : directory_list(parent);
    const char *nearest = text_nearest(path_name(missing), names);
    g_autofree char *similar = nearest ? g_build_filename(parent, nearest, path + strlen(missing), NULL) : NULL;
    return similar && file_exists(similar) ? g_steal_pointer(&similar) : NULL;
}

/* Not a bind mount within the same file system, of which the daemon's sandbox has several. */
static const char *mount_point_of(MountTable *table, const Mount *mount) {
    g_autofree char *above = g_path_get_dirname(mount->target);
    const Mount *parent = mounts_find(table, above);

    return parent && parent != mount && parent->device == mount->device ? mount_point_of(table, parent) : mount->target;
}

static void walk_path(Walk *walk, const char *path, unsigned depth) {
    g_autofree char *canonical = NULL, *real = rooted(path);
    struct stat status;

    int r = depth > DEPTH_MAX ? -ELOOP : stat(real, &status) < 0 ? negative_errno() : 0;
    if (r >= 0 && S_ISBLK(status.st_mode)) {
        walk_device(walk, status.st_rdev);
        return;
    }
    if (r >= 0)
        r = path_canonical(path, &canonical);
    if (r < 0) {
        if (depth == 0 && r == -ENOENT)
            walk->location->similar = find_similar_path(path);
        dead_end(walk, REASON_PATH_MISSING,
                 walk->location->similar
                     ? g_strdup_printf(_("there is no %s; did you mean %s?"), path, walk->location->similar)
                     : g_strdup_printf("%s: %s", path, g_strerror(-r)));
        return;
    }

    Mount *mount = mounts_find(walk->table, canonical);
    if (mount && depth == 0)
        walk->location->mount = g_strdup(mount_point_of(walk->table, mount));
    if (mount)
        walk_mount(walk, mount, depth);
}

static bool has_ordered_journal(Mount *mount) {
    if (!string_in(mount->type, STRINGS("ext3", "ext4")) || mount_has_option(mount, "ro"))
        return false;

    /* The mount table leaves out what is the file system's default. */
    g_autofree char *link = sysfs_link(mount->device), *sysfs = NULL;
    if (path_canonical(link, &sysfs) < 0)
        return false;
    g_autofree char *directory = g_build_filename("/proc/fs/ext4", path_name(sysfs), NULL);
    g_autofree char *options = attribute_read(directory, "options");
    return text_has_word(options, "data=ordered");
}

/* A cap holds for the whole disk, so every file system on it counts. */
static const char *find_journal(const Walk *walk) {
    FOREACH (Mount, mount, walk->table->mounts) {
        if (!has_ordered_journal(mount))
            continue;
        g_auto(Walk) other = walk_new(walk->table);
        walk_device(&other, mount->device);
        FOREACH (const BlockDevice, disk, other.location->disks)
            if (block_devices_contain(walk->location->disks, disk->number))
                return mount->target;
    }
    return NULL;
}

static int compare_devices(const void *a, const void *b) {
    return strcmp((*(const BlockDevice *const *)a)->name, (*(const BlockDevice *const *)b)->name);
}

static Location *conclude(Walk *walk) {
    Location *found = walk->location;

    if (found->disks->len == 0) {
        Location *nowhere = found->reason ? location_nowhere(found->reason, found->message)
                                          : location_nowhere(REASON_PATH_MISSING, _("no disk was found beneath it"));
        nowhere->similar = g_steal_pointer(&found->similar);
        return nowhere;
    }

    /* One directory of an overlay may have led nowhere. */
    dead_end(walk, REASON_NONE, NULL);
    g_ptr_array_sort(found->disks, compare_devices);
    found->chain = g_strdup(walk->chain->str);
    return g_steal_pointer(&walk->location);
}

static Location *conclude_with_journal(Walk *walk) {
    if (walk->location->disks->len > 0)
        walk->location->journal = g_strdup(find_journal(walk));
    return conclude(walk);
}

Location *locate_path(const char *path) {
    g_autoptr(MountTable) table = mounts_load();
    g_auto(Walk) walk = walk_new(table);

    walk_path(&walk, path, 0);
    return conclude_with_journal(&walk);
}

Location *locate_policy_path(const char *path) {
    g_autoptr(MountTable) table = mounts_load();
    g_autofree char *awaited = mount_point_awaited(table, path);
    g_auto(Walk) walk = walk_new(table);

    if (awaited)
        dead_end(&walk, REASON_NOT_MOUNTED, g_strdup_printf(_("%s is not mounted yet"), awaited));
    else
        walk_path(&walk, path, 0);
    return conclude_with_journal(&walk);
}

Location *locate_mount(MountTable *table, Mount *mount) {
    g_auto(Walk) walk = walk_new(table);

    walk_mount(&walk, mount, 0);
    return conclude(&walk);
}

Location *locate_device(dev_t device) {
    g_auto(Walk) walk = walk_new(NULL);

    walk_device(&walk, device);
    return conclude(&walk);
}

void locate_missing(Locations *locations, GHashTable *paths) {
    FOREACH_VALUE (const char, path, paths)
        if (!locations_find(locations, path))
            g_hash_table_insert(locations, g_strdup(path), locate_policy_path(path));
}
