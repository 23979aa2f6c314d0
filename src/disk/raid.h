#pragma once

/* A check or a rebuild of an md array is the kernel's own I/O, which no weight holds back. */

#include "disk/disk.h"

typedef struct RaidSync {
    const char *array;  /* NULL if there is none; both are interned */
    const char *action; /* check, repair, resync, recover or reshape */
} RaidSync;

/* The one that is under way on this disk. */
RaidSync raid_sync_on(const Disk *disk);
