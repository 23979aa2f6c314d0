#include "host/mounts.h"

#include <dlfcn.h>
#include <libmount.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"

/* libmount is loaded only while a table is read. With what it needs, it would be a tenth of the daemon's memory. */
#define LIBMOUNT "libmount.so.1"
#define LOAD(library, name) ((__typeof__(&(name)))or_exit(dlsym(library, #name)))

static void *or_exit(void *loaded) {
    if (!loaded) {
        log_error("Cannot load %s: %s", LIBMOUNT, dlerror());
        exit(EXIT_FAILURE);
    }
    return loaded;
}

static const char *keep(MountTable *table, const char *text) {
    return g_string_chunk_insert_const(table->strings, text ? text : "");
}

static const char *keep_option(MountTable *table, void *library, struct libmnt_fs *fs, const char *name) {
    char *value = NULL;
    size_t size = 0;

    if (LOAD(library, mnt_fs_get_option)(fs, name, &value, &size) != 0 || !value)
        return "";
    return g_string_chunk_insert_len(table->strings, value, (gssize)size);
}

static void add_mount(MountTable *table, void *library, struct libmnt_fs *fs, bool is_root) {
    Mount mount = {
        .id = LOAD(library, mnt_fs_get_id)(fs),
        .parent_id = LOAD(library, mnt_fs_get_parent_id)(fs),
        .device = LOAD(library, mnt_fs_get_devno)(fs),
        .source = keep(table, LOAD(library, mnt_fs_get_source)(fs)),
        .target = keep(table, LOAD(library, mnt_fs_get_target)(fs)),
        .type = keep(table, LOAD(library, mnt_fs_get_fstype)(fs)),
        .options = keep(table, LOAD(library, mnt_fs_get_options)(fs)),
        .fs_options = keep(table, LOAD(library, mnt_fs_get_fs_options)(fs)),
        .upper_directory = keep_option(table, library, fs, "upperdir"),
        .lower_directories = keep_option(table, library, fs, "lowerdir"),
        .remote = LOAD(library, mnt_fs_is_netfs)(fs),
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
    void *library = or_exit(dlopen(LIBMOUNT, RTLD_NOW));
    struct libmnt_table *parsed = LOAD(library, mnt_new_table)();
    struct libmnt_iter *iter = LOAD(library, mnt_new_iter)(MNT_ITER_FORWARD);
    struct libmnt_fs *root = NULL;
    if (!parsed || !iter)
        g_error("out of memory");

    MountTable *table = g_new(MountTable, 1);
    *table = (MountTable){.mounts = g_ptr_array_new_with_free_func(g_free), .strings = g_string_chunk_new(4096)};
    LOAD(library, mnt_table_parse_file)(parsed, path);
    LOAD(library, mnt_table_get_root_fs)(parsed, &root);
    for (struct libmnt_fs *fs; LOAD(library, mnt_table_next_fs)(parsed, iter, &fs) == 0;)
        add_mount(table, library, fs, fs == root);

    LOAD(library, mnt_free_iter)(iter);
    LOAD(library, mnt_unref_table)(parsed);
    dlclose(library);
    return table;
}

void mounts_free(MountTable *table) {
    g_ptr_array_unref(table->mounts);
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

bool mount_has_option(Mount *mount, const char *option) {
    return text_has_word(mount->fs_options, option);
}
