#pragma once

#include <sys/types.h>

#include "base/basics.h"

#define MOUNTINFO "/proc/self/mountinfo"

/* Missing text is empty, never NULL. */
typedef struct Mount {
    int id, parent_id;
    dev_t device;
    const char *source, *target, *type;
    const char *options, *fs_options; /* all of them; the file system's own */
    const char *upper_directory, *lower_directories;
    bool remote;
} Mount;

typedef struct MountTable {
    GPtrArray *mounts;
    Mount *root;
    struct libmnt_table *parsed; /* it and the chunk own the text of the mounts */
    GStringChunk *strings;
} MountTable;

/* Empty if it cannot be read. */
MountTable *mounts_load_from(const char *file);
void mounts_free(MountTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountTable, mounts_free)

static inline MountTable *mounts_load(void) {
    return mounts_load_from(MOUNTINFO);
}

/* The mount that holds a canonical path, or NULL. It touches no file system. */
Mount *mounts_find(MountTable *table, const char *path);

/* One mount of each file system that can be written, and of each ZFS pool. They stay the table's. */
GPtrArray *mounts_list_writable(MountTable *table);

/* Whether the kernel itself sends its I/O to block devices, on behalf of whoever asked. */
bool mount_is_on_disk(const Mount *mount);

bool mount_has_option(Mount *mount, const char *option);
