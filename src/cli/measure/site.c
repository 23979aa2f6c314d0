#include "cli/measure/site.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/files.h"
#include "base/quantity.h"
#include "cli/measure/progress.h"
#include "cli/measure/scratch.h"
#include "policy/calibration.h"
#include "system/block.h"
#include "system/stack.h"

/* The host's own work must not run out of space meanwhile. */
#define SHARE_OF_FREE_SPACE 4
#define QUIET_ATTEMPTS 4

static int find_disk(const char *path, Site *site) {
    site->location = stack_locate(path);
    g_autoptr(GPtrArray) beneath = dict_list(site->location, "disks");

    if (beneath->len == 0)
        return give_up(-ENODEV, "%s is on no disk that IOCost controls: %s", path,
                       dict_string(site->location, "message"));
    if (beneath->len > 1)
        return give_up(-EINVAL,
                       "%s lies on %u disks (%s), and a measurement takes one. Each can be calibrated by its name, as "
                       "in \"slicectl calibrate /dev/%s\".",
                       path, beneath->len, dict_string(site->location, "chain"),
                       dict_string(beneath->pdata[0], "name"));

    const char *name = dict_string(beneath->pdata[0], "name");
    site->disk = block_find(dict_number(beneath->pdata[0], "number"));
    return site->disk ? 0 : give_up(-ENODEV, "udev does not know the disk %s.", name);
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

static int open_file(uint64_t largest_file, Site *site) {
    struct statvfs status;

    if ((site->fd = scratch_file_open(site->directory)) < 0)
        return site->fd;
    uint64_t free = fstatvfs(site->fd, &status) < 0 ? 0 : (uint64_t)status.f_bavail * status.f_frsize;
    site->space = MIN(free / SHARE_OF_FREE_SPACE / MIB * MIB, largest_file);
    if (site->space < SMALLEST_EXTENT) {
        g_autofree char *has = format_size(free, SIZE_BINARY);
        g_autofree char *needs = format_size(SMALLEST_EXTENT * SHARE_OF_FREE_SPACE, SIZE_BINARY);
        return give_up(-ENOSPC, "%s has %s free, and a measurement needs %s.", site->directory, has, needs);
    }

    /* On btrfs, so that overwriting neither moves nor compresses the data. Others refuse it. */
    int flags = FS_NOCOW_FL;
    if (strstr(dict_string(site->location, "chain"), "btrfs "))
        ioctl(site->fd, FS_IOC_SETFLAGS, &flags);

    return scratch_file_go_direct(site->fd, site->directory);
}

static int open_disk(Site *site) {
    site->fd = open(site->disk->node, O_RDONLY | O_CLOEXEC);
    site->extent = site->disk->size;

    if (site->fd < 0)
        return give_up(negative_errno(), "Cannot open %s: %s", site->disk->node, g_strerror(errno));
    return site->extent < SMALLEST_EXTENT ? give_up(-ENOSPC, "%s is too small to measure.", site->disk->node) : 0;
}

int site_open(const char *path, uint64_t largest_file, Site *ret) {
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

void site_close(Site *site) {
    close_fd(&site->fd);
    g_clear_pointer(&site->directory, g_free);
    g_clear_pointer(&site->disk, disk_free);
    g_clear_pointer(&site->location, g_variant_unref);
}

int site_reserve(const Site *site) {
    if (fallocate(site->fd, 0, 0, (off_t)site->space) < 0 &&
        (errno != EOPNOTSUPP || ftruncate(site->fd, (off_t)site->space) < 0))
        return give_up(negative_errno(), "Cannot make room in %s: %s", site->directory, g_strerror(errno));
    return 0;
}

void site_trim(const Site *site) {
    if (ftruncate(site->fd, (off_t)site->extent) < 0)
        progress_complain("The scratch file stays larger than it needs to be: %s", g_strerror(errno));
}

void site_drop_cache(const Site *site) {
    posix_fadvise(site->fd, 0, 0, POSIX_FADV_DONTNEED);
}

int site_check_thick(const Site *site) {
    const char *chain = dict_string(site->location, "chain");

    /* LVM's names for the hidden layers. */
    FOREACH_STRING (layer, site->directory ? STRINGS("_tdata >", "_vdata >", "-real >", "-cow >") : NULL)
        if (strstr(chain, layer))
            return give_up(-ENOSPC,
                           "%s lies on a thin pool or a snapshot, which the scratch file could fill. Check that it has "
                           "room, and add --allow-thin.",
                           site->directory);
    return 0;
}

int site_check_quiet(const Site *site) {
    double iops = 0, bps = 0;

    for (unsigned attempt = 0; attempt < QUIET_ATTEMPTS; attempt++) {
        Traffic before = disk_traffic(site->disk);
        g_usleep(USEC_PER_SEC);
        Traffic traffic = traffic_between(before, disk_traffic(site->disk));

        iops = traffic_requests(traffic) / traffic.seconds;
        bps = traffic_bytes(traffic) / traffic.seconds;
        if (iops <= QUIET_IOPS && bps <= QUIET_BPS)
            return 0;
    }
    return give_up(-EBUSY,
                   "%s is busy with other work (%.0f IOPS, %.1f MB/s), which would spoil the figures. Wait until it is "
                   "quiet, or add --force to see them without saving.",
                   site->disk->name, iops, bps / 1e6);
}
