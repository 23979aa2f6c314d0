#pragma once

#include <libmount.h>

#include "base/basics.h"

#define MOUNTINFO "/proc/self/mountinfo"

typedef struct libmnt_table MountTable;
typedef struct libmnt_fs Mount;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MountTable, mnt_unref_table)

/* Empty if it cannot be read. */
MountTable *mounts_load_from(const char *file);

static inline MountTable *mounts_load(void) {
    return mounts_load_from(MOUNTINFO);
}

/* An array of Mount, which stay the table's. */
GPtrArray *mounts_list(MountTable *table);

/* The mount that holds a canonical path, or NULL. It touches no file system. */
Mount *mounts_find(MountTable *table, const char *path);

bool mount_has_option(Mount *mount, const char *option);
