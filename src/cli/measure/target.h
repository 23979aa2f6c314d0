#pragma once

/* Where a measurement does its I/O: a scratch file without a name, which no crash can leave behind, or a whole disk
 * that is only read. */

#include "disk/disk.h"
#include "disk/location.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* IOCost takes a seek of under 16 MiB for sequential, so a smaller file has little random I/O. */
#define SMALLEST_EXTENT (128 * MIB)

/* How much I/O others may do during a run. It is little enough even for a hard disk. */
#define QUIET_IOPS 20
#define QUIET_BPS (2 * MIB)

typedef struct Target {
    char *directory; /* NULL for a disk */
    Disk *disk;
    Location *location;
    int fd;
    uint64_t space;      /* what the file may take */
    uint64_t extent;     /* what holds data, and so can be measured on */
    uint64_t large_size; /* the largest request, up to 1 MiB, that the queue takes whole */
} Target;

#define SITE_INIT ((Target){.fd = -1})

/* Finds the disk, and checks the space and that direct I/O works. */
int target_open(const char *path, uint64_t largest_file, Target *ret);
void target_close(Target *target);

/* Fails on a thin or snapshotted LVM volume, where a large file can take space that the file system does not count. */
int target_check_thick(const Target *target);

/* Fails if someone else keeps the disk busy. */
int target_check_quiet(const Target *target);

/* Claims the file's space, and later gives back what lies beyond the extent. */
int target_reserve(const Target *target);
void target_trim(const Target *target);

/* Drops only the scratch file's pages. Cached pages stay charged to whoever read them first. */
void target_drop_cache(const Target *target);
