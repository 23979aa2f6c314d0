#pragma once

/* Where a measurement does its I/O: a scratch file without a name, which no crash can leave behind, or a whole disk
 * that is only read. */

#include "disk/disk.h"
#include "disk/location.h"

/* IOCost takes a seek of under 16 MiB for sequential, so a smaller file has little random I/O. */
#define SMALLEST_EXTENT (128 * MIB)

/* How much I/O others may do during a run. It is little enough even for a hard disk. */
#define QUIET_IOPS 20
#define QUIET_BPS (2 * MIB)

typedef struct TestArea {
    char *directory; /* NULL for a disk */
    Disk *disk;
    Location *location;
    int fd;
    uint64_t space;      /* what the file may take */
    uint64_t extent;     /* what holds data, and so can be measured on */
    uint64_t large_size; /* the largest request, up to 1 MiB, that the queue takes whole */
} TestArea;

#define TEST_AREA_INIT ((TestArea){.fd = -1})

/* Finds the disk, and checks the space and that direct I/O works. */
int test_area_open(const char *path, uint64_t largest_file, TestArea *ret);
void test_area_close(TestArea *area);

/* Fails on a thin or snapshotted LVM volume, where a large file can take space that the file system does not count. */
int test_area_check_thick(const TestArea *area);

/* Fails if someone else keeps the disk busy. */
int test_area_check_quiet(const TestArea *area);

/* Claims the file's space, and later gives back what lies beyond the extent. */
int test_area_reserve(const TestArea *area);
void test_area_trim(const TestArea *area);

/* Drops only the scratch file's pages. Cached pages stay charged to whoever read them first. */
void test_area_drop_cache(const TestArea *area);
