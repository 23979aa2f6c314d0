#include "system/mounts.h"

#include "base/files.h"
#include "base/text.h"

MountTable *mounts_load_from(const char *file) {
    MountTable *table = mnt_new_table();
    g_autofree char *path = rooted(file);

    if (!table)
        g_error("out of memory");
    mnt_table_parse_file(table, path);
    return table;
}

GPtrArray *mounts_list(MountTable *table) {
    GPtrArray *mounts = g_ptr_array_new();
    struct libmnt_iter *iter = mnt_new_iter(MNT_ITER_FORWARD);

    for (Mount *mount; iter && mnt_table_next_fs(table, iter, &mount) == 0;)
        if (mnt_fs_get_target(mount) && mnt_fs_get_fstype(mount))
            g_ptr_array_add(mounts, mount);
    mnt_free_iter(iter);
    return mounts;
}

/* Walks down the tree as a lookup does. The longest prefix would also find mounts that others have covered. */
Mount *mounts_find(MountTable *table, const char *path) {
    g_autoptr(GPtrArray) mounts = mounts_list(table);
    Mount *current = NULL;

    if (mnt_table_get_root_fs(table, &current) < 0 || !current)
        return NULL;
    for (size_t depth = 0; depth < mounts->len; depth++) {
        Mount *next = NULL;
        FOREACH (Mount, mount, mounts)
            if (mount != current && mnt_fs_get_parent_id(mount) == mnt_fs_get_id(current) &&
                path_is_within(path, mnt_fs_get_target(mount)) &&
                (!next || strlen(mnt_fs_get_target(mount)) <= strlen(mnt_fs_get_target(next))))
                next = mount;
        if (!next)
            break;
        current = next;
    }
    return current;
}

bool mount_has_option(Mount *mount, const char *option) {
    return text_has_word(mnt_fs_get_fs_options(mount), option);
}
