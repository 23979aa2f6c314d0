#include "host/mounts.h"

#include <libmount.h>
#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* libmount points into the list of options, so the value needs a copy that ends. */
static const char *copy_option(MountTable *table, struct libmnt_fs *fs, const char *name) {
    char *value = NULL;
    size_t size = 0;

    if (mnt_fs_get_option(fs, name, &value, &size) != 0 || !value)
        return "";
    return g_string_chunk_insert_len(table->strings, value, (gssize)size);
}

static void add_mount(MountTable *table, struct libmnt_fs *fs, bool is_root) {
    Mount mount = {
        .id = mnt_fs_get_id(fs),
        .parent_id = mnt_fs_get_parent_id(fs),
        .device = mnt_fs_get_devno(fs),
        .source = or_empty(mnt_fs_get_source(fs)),
        .target = or_empty(mnt_fs_get_target(fs)),
        .type = or_empty(mnt_fs_get_fstype(fs)),
        .options = or_empty(mnt_fs_get_options(fs)),
        .fs_options = or_empty(mnt_fs_get_fs_options(fs)),
        .upper_directory = copy_option(table, fs, "upperdir"),
        .lower_directories = copy_option(table, fs, "lowerdir"),
        .remote = mnt_fs_is_netfs(fs),
    };
    if (!*mount.target || !*mount.type)
        return;

    Mount *kept = g_memdup2(&mount, sizeof mount);
    g_ptr_array_add(table->mounts, kept);
    if (is_root)
        table->root = kept;
}

MountTable *mounts_load_from(const char *file) {
    g_autofree char *path = rooted(file);
    struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_FORWARD);
    struct libmnt_fs *root = NULL;
    MountTable *table = g_new(MountTable, 1);

    *table = (MountTable){.mounts = g_ptr_array_new_with_free_func(g_free),
                          .parsed = mnt_new_table(),
                          .strings = g_string_chunk_new(256)};
    if (!table->parsed || !iter)
        g_error("out of memory");

    mnt_table_parse_file(table->parsed, path);
    mnt_table_get_root_fs(table->parsed, &root);
    for (struct libmnt_fs *fs; mnt_table_next_fs(table->parsed, iter, &fs) == 0;)
        add_mount(table, fs, fs == root);
    mnt_free_iter(iter);
    return table;
}

void mounts_free(MountTable *table) {
    g_ptr_array_unref(table->mounts);
    mnt_unref_table(table->parsed);
    g_string_chunk_free(table->strings);
    g_free(table);
}

/* Walks down the tree as a lookup does. The longest prefix would also find mounts that others have covered. */
Mount *mounts_find(MountTable *table, const char *path) {
    Mount *current = table->root;

    for (size_t depth = 0; current && depth < table->mounts->len; depth++) {
        Mount *next = NULL;
        FOREACH (Mount, mount, table->mounts)
            if (mount != current && mount->parent_id == current->id && path_is_within(path, mount->target) &&
                (!next || strlen(mount->target) <= strlen(next->target)))
                next = mount;
        if (!next)
            break;
        current = next;
    }
    return current;
}

GPtrArray *mounts_list_writable(MountTable *table) {
    g_autoptr(GHashTable) seen = string_set_new();
    GPtrArray *mounts = g_ptr_array_new();

    FOREACH (Mount, mount, table->mounts)
        if (!mount_has_option(mount, "ro") &&
            g_hash_table_add(seen, streq(mount->type, "zfs") ? g_strndup(mount->source, strcspn(mount->source, "/"))
                                                             : g_strdup_printf("%ju", (uintmax_t)mount->device)))
            g_ptr_array_add(mounts, mount);
    return mounts;
}

bool mount_is_on_disk(const Mount *mount) {
    return (major(mount->device) != 0 && !streq(mount->type, "fuseblk")) || streq(mount->type, "btrfs");
}

bool mount_has_option(Mount *mount, const char *option) {
    return text_has_word(mount->fs_options, option);
}
