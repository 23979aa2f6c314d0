#pragma once

/* Where a measurement does its I/O: a scratch file without a name, which no crash can leave behind, or a whole disk
 * that is only read. */

#include "system/io-stats.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* IOCost takes a seek of under 16 MiB for sequential, so a smaller file has little random I/O. */
#define SMALLEST_EXTENT (128 * MIB)

/* What others may do on the disk meanwhile: little enough for a hard disk. */
#define QUIET_IOPS 20
#define QUIET_BPS (2 * MIB)

typedef struct Site {
    char *directory; /* NULL for a disk */
    Disk *disk;
    GVariant *location; /* see system/stack.h */
    int fd;
    uint64_t space;      /* what the file may take */
    uint64_t extent;     /* what holds data, and so can be measured on */
    uint64_t large_size; /* the largest request, up to 1 MiB, that the queue takes whole */
} Site;

#define SITE_INIT ((Site){.fd = -1})

/* Finds the disk, and checks the space and that direct I/O works. */
int site_open(const char *path, uint64_t largest_file, Site *ret);
void site_close(Site *site);

/* Fails on a thin or snapshotted LVM volume, where a large file can take space that the file system does not count. */
int site_check_thick(const Site *site);

/* Fails if someone else keeps the disk busy. */
int site_check_quiet(const Site *site);

/* Claims the file's space, and later gives back what lies beyond the extent. */
int site_reserve(const Site *site);
void site_trim(const Site *site);

/* Of the scratch file only: cached pages stay charged to whoever read them first. */
void site_drop_cache(const Site *site);
