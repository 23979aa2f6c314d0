#include "disk/location.h"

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
    GHashTable *disks; /* name -> device number */
    GPtrArray *layers; /* of dictionaries */
    GString *chain;
    const char *mount;
    char *similar;
    char *unattributed;
    const char *anonymous;
    const char *reason;
    char *message;
} Walk;

static Walk walk_new(MountTable *table) {
    return (Walk){.table = table,
                  .disks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                  .layers = dict_list_new(),
                  .chain = g_string_new(NULL)};
}

static void walk_clear(Walk *walk) {
    g_hash_table_unref(walk->disks);
    g_ptr_array_unref(walk->layers);
    g_string_free(walk->chain, true);
    g_free(walk->unattributed);
    g_free(walk->similar);
    g_free(walk->message);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Walk, walk_clear)

static void dead_end(Walk *walk, const char *reason, char *message) {
    walk->reason = reason;
    replace_string(&walk->message, message);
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

/* These issue requests of their own, from a kernel thread. */
static const char *anonymous_layer(const char *sysfs) {
    g_autofree char *level = attribute_read(sysfs, "md/level"), *uuid = attribute_read(sysfs, "dm/uuid");

    if (string_in(level, STRINGS("raid4", "raid5", "raid6")))
        return _("parity RAID");
    if (uuid && (g_str_has_prefix(uuid, "CRYPT-INTEGRITY-") || g_str_has_prefix(uuid, "CRYPT-SUBDEV-")))
        return "dm-integrity";
    if (g_str_has_prefix(path_name(sysfs), "bcache"))
        return "bcache";
    return g_str_has_prefix(path_name(sysfs), "drbd") ? "DRBD" : NULL;
}

static void add_layer(Walk *walk, const char *sysfs, const char *name, const char *number) {
    Dict layer = DICT_INIT;
    dev_t device = 0;

    parse_device_number(number ? number : "", &device);
    dict_put_string(&layer, "name", name);
    dict_put_number(&layer, "number", device);
    g_ptr_array_add(walk->layers, dict_end(&layer));
    if (!walk->anonymous)
        walk->anonymous = anonymous_layer(sysfs);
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
        add_layer(walk, sysfs, isempty(label) ? path_name(sysfs) : label, number);
        walk_members(walk, slaves, depth);
    } else if (number && parse_device_number(number, &device))
        g_hash_table_insert(walk->disks, g_strdelimit(g_strdup(path_name(sysfs)), "!", '/'),
                            g_memdup2(&device, sizeof device));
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
        dead_end(walk, "not-mounted", g_strdup_printf(_("%s is not mounted yet"), mount->target));
    /* A FUSE server does the I/O, in its own cgroup. */
    else if (major(mount->device) == 0 || g_str_has_prefix(type, "fuse"))
        dead_end(walk, "filesystem-unsupported",
                 g_strdup_printf(_("cannot be enforced here: I/O on %s does not pass the io controller"), type));
    else {
        if (!string_in(type, STRINGS("ext2", "ext3", "ext4", "xfs", "f2fs")))
            replace_string(&walk->unattributed, g_strdup(type));
        else if (mount_has_option(mount, "data=journal"))
            replace_string(&walk->unattributed, g_strdup_printf(_("%s with data=journal"), type));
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
            walk->similar = find_similar_path(path);
        dead_end(walk, "path-missing",
                 walk->similar ? g_strdup_printf(_("there is no %s; did you mean %s?"), path, walk->similar)
                               : g_strdup_printf("%s: %s", path, g_strerror(-r)));
        return;
    }

    Mount *mount = mounts_find(walk->table, canonical);
    if (mount && depth == 0)
        walk->mount = mount_point_of(walk->table, mount);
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
        g_autoptr(GPtrArray) names = sorted_keys(other.disks);
        FOREACH (const char, name, names)
            if (g_hash_table_contains(walk->disks, name))
                return mount->target;
    }
    return NULL;
}

GVariant *location_nowhere(const char *reason, const char *message) {
    Dict location = DICT_INIT;
    dict_put_string(&location, "reason", reason);
    dict_put_string(&location, "message", message);
    return dict_end(&location);
}

static GVariant *conclude(const Walk *walk) {
    Dict location = DICT_INIT;

    if (g_hash_table_size(walk->disks) == 0) {
        dict_put_string(&location, "reason", walk->reason ? walk->reason : "path-missing");
        dict_put_string(&location, "message", walk->reason ? walk->message : _("no disk was found beneath it"));
        dict_put_string(&location, "similar", walk->similar);
        return dict_end(&location);
    }

    g_autoptr(GPtrArray) names = sorted_keys(walk->disks), disks = dict_list_new();
    FOREACH (const char, name, names) {
        const dev_t *device = g_hash_table_lookup(walk->disks, name);
        g_autofree char *link = sysfs_link(*device);
        Dict disk = DICT_INIT;
        dict_put_string(&disk, "name", name);
        dict_put_number(&disk, "number", *device);
        dict_put_number(&disk, "instance", disk_instance(link));
        g_ptr_array_add(disks, dict_end(&disk));
    }

    dict_put_list(&location, "disks", disks);
    dict_put_string(&location, "mount", walk->mount);
    dict_put_string(&location, "chain", walk->chain->str);
    dict_put_list(&location, "layers", walk->layers);
    dict_put_boolean(&location, "stacked", walk->layers->len > 0);
    dict_put_string(&location, "anonymous", walk->anonymous);
    dict_put_string(&location, "journal", find_journal(walk));
    dict_put_string(&location, "unattributed", walk->unattributed);
    return dict_end(&location);
}

GVariant *locate_path(const char *path) {
    g_autoptr(MountTable) table = mounts_load();
    g_auto(Walk) walk = walk_new(table);

    walk_path(&walk, path, 0);
    return conclude(&walk);
}

GVariant *locate_policy_path(const char *path) {
    g_autoptr(MountTable) table = mounts_load();
    g_autofree char *awaited = mount_point_awaited(table, path);
    g_auto(Walk) walk = walk_new(table);

    if (awaited)
        dead_end(&walk, "not-mounted", g_strdup_printf(_("%s is not mounted yet"), awaited));
    else
        walk_path(&walk, path, 0);
    return conclude(&walk);
}

GVariant *locate_mount(MountTable *table, Mount *mount) {
    g_auto(Walk) walk = walk_new(table);

    walk_mount(&walk, mount, 0);
    return conclude(&walk);
}

bool location_includes(GVariant *location, const char *list, dev_t device) {
    g_autoptr(GPtrArray) entries = dict_list(location, list);

    FOREACH (GVariant, entry, entries)
        if (dict_number(entry, "number") == device)
            return true;
    return false;
}

static GVariant *locate_now(void *known, const char *path) {
    if (!g_hash_table_contains(known, path))
        g_hash_table_insert(known, g_strdup(path), locate_policy_path(path));
    return g_hash_table_lookup(known, path);
}

Resolver blocking_resolver_new(void) {
    return (Resolver){locate_now,
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_variant_unref)};
}

void blocking_resolver_clear(Resolver *resolver) {
    g_clear_pointer(&resolver->data, g_hash_table_unref);
}
