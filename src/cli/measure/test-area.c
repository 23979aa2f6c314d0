#include "cli/measure/test-area.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/quantity.h"
#include "cli/measure/progress.h"
#include "cli/measure/scratch-file.h"
#include "disk/locate.h"
#include "disk/location.h"
#include "disk/stats.h"
#include "disk/udev.h"

/* The host's own work must not run out of space meanwhile. */
#define SHARE_OF_FREE_SPACE 4
#define QUIET_ATTEMPTS 4

static int find_disk(const char *path, TestArea *area) {
    area->location = locate_path(path);
    const GPtrArray *beneath = area->location->disks;
    const BlockDevice *first = array_at(beneath, 0);

    if (beneath->len == 0)
        return give_up(-ENODEV, "%s is on no disk that IOCost controls: %s", path, area->location->message);
    if (beneath->len > 1)
        return give_up(-EINVAL,
                       "%s lies on %u disks (%s), and a measurement takes one. Each can be calibrated by its name, as "
                       "in \"slicectl calibrate /dev/%s\".",
                       path, beneath->len, area->location->chain, first->name);

    const char *name = first->name;
    area->disk = disk_find(first->number);
    return area->disk ? 0 : give_up(-ENODEV, "udev does not know the disk %s.", name);
}

static uint64_t queue_limit(const Disk *disk, const char *attribute, uint64_t unit) {
    g_autofree char *text = attribute_read(disk->sysfs, attribute);
    uint64_t number;
    return text && parse_count(text, &number, NULL) >= 0 ? number * unit : UNLIMITED;
}

static uint64_t find_large_size(const Disk *disk) {
    uint64_t whole =
        MIN(queue_limit(disk, "queue/max_sectors_kb", 1024), queue_limit(disk, "queue/max_segments", PAGE_BYTES));
    return CLAMP(whole / PAGE_BYTES * PAGE_BYTES, MIB / 8, MIB);
}

static int open_file(uint64_t largest_file, TestArea *area) {
    struct statvfs status;

    if ((area->fd = scratch_file_open(area->directory)) < 0)
        return area->fd;
    uint64_t free = fstatvfs(area->fd, &status) < 0 ? 0 : (uint64_t)status.f_bavail * status.f_frsize;
    area->space = MIN(free / SHARE_OF_FREE_SPACE / MIB * MIB, largest_file);
    if (area->space < SMALLEST_EXTENT) {
        g_autofree char *has = format_size(free, SIZE_BINARY);
        g_autofree char *needs = format_size(SMALLEST_EXTENT * SHARE_OF_FREE_SPACE, SIZE_BINARY);
        return give_up(-ENOSPC, "%s has %s free, and a measurement needs %s.", area->directory, has, needs);
    }

    /* On btrfs, so that overwriting neither moves nor compresses the data. Others refuse it. */
    int flags = FS_NOCOW_FL;
    if (strstr(area->location->chain, "btrfs "))
        ioctl(area->fd, FS_IOC_SETFLAGS, &flags);

    return scratch_file_go_direct(area->fd, area->directory);
}

static int open_disk(TestArea *area) {
    area->fd = open(area->disk->node, O_RDONLY | O_CLOEXEC);
    area->extent = area->disk->size;

    if (area->fd < 0)
        return give_up(negative_errno(), "Cannot open %s: %s", area->disk->node, g_strerror(errno));
    return area->extent < SMALLEST_EXTENT ? give_up(-ENOSPC, "%s is too small to measure.", area->disk->node) : 0;
}

int test_area_open(const char *path, uint64_t largest_file, TestArea *ret) {
    g_autofree char *node = g_strconcat("/dev/", path, NULL);
    struct stat status;
    bool is_kernel_name = !strchr(path, '/') && stat(node, &status) >= 0 && S_ISBLK(status.st_mode);
    g_autofree char *canonical = realpath(is_kernel_name ? node : path, NULL);

    if (!canonical || stat(canonical, &status) < 0)
        return give_up(negative_errno(), "%s: %s", path, g_strerror(errno));
    if (!S_ISDIR(status.st_mode) && !S_ISBLK(status.st_mode))
        return give_up(-EINVAL, "%s is neither a directory nor a disk.", path);

    int r = find_disk(canonical, ret);
    if (r < 0)
        return r;
    ret->large_size = find_large_size(ret->disk);
    if (S_ISBLK(status.st_mode))
        return open_disk(ret);
    ret->directory = g_steal_pointer(&canonical);
    return open_file(largest_file, ret);
}

void test_area_close(TestArea *area) {
    close_fd(&area->fd);
    g_clear_pointer(&area->directory, g_free);
    g_clear_pointer(&area->disk, disk_free);
    g_clear_pointer(&area->location, location_unref);
}

int test_area_reserve(const TestArea *area) {
    if (fallocate(area->fd, 0, 0, (off_t)area->space) < 0 &&
        (errno != EOPNOTSUPP || ftruncate(area->fd, (off_t)area->space) < 0))
        return give_up(negative_errno(), "Cannot make room in %s: %s", area->directory, g_strerror(errno));
    return 0;
}

void test_area_trim(const TestArea *area) {
    if (ftruncate(area->fd, (off_t)area->extent) < 0)
        progress_complain("The scratch file stays larger than it needs to be: %s", g_strerror(errno));
}

void test_area_drop_cache(const TestArea *area) {
    posix_fadvise(area->fd, 0, 0, POSIX_FADV_DONTNEED);
}

int test_area_check_thick(const TestArea *area) {
    const char *chain = area->location->chain;

    /* LVM's names for the hidden layers. */
    FOREACH_STRING (layer, area->directory ? STRINGS("_tdata >", "_vdata >", "-real >", "-cow >") : NULL)
        if (strstr(chain, layer))
            return give_up(-ENOSPC,
                           "%s lies on a thin pool or a snapshot, which the scratch file could fill. Check that it has "
                           "room, and add --allow-thin.",
                           area->directory);
    return 0;
}

int test_area_check_quiet(const TestArea *area) {
    double iops = 0, bps = 0;

    for (unsigned attempt = 0; attempt < QUIET_ATTEMPTS; attempt++) {
        Traffic before = disk_traffic(area->disk);
        g_usleep(USEC_PER_SEC);
        Traffic traffic = traffic_between(before, disk_traffic(area->disk));

        iops = traffic_requests(traffic) / traffic.seconds;
        bps = traffic_bytes(traffic) / traffic.seconds;
        if (iops <= QUIET_IOPS && bps <= QUIET_BPS)
            return 0;
    }
    return give_up(-EBUSY,
                   "%s is busy with other work (%.0f IOPS, %.1f MB/s), which would spoil the figures. Wait until it is "
                   "quiet, or add --force to see them without saving.",
                   area->disk->name, iops, bps / 1e6);
}
