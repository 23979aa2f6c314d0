#include "disk/stats.h"

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "disk/udev.h"

/* The columns of /sys/block/NAME/stat. Reads, writes and discards each have four: requests, merges, sectors,
 * milliseconds. */
enum {
    STAT_READS = 0,
    STAT_WRITES = 4,
    STAT_IN_FLIGHT = 8,
    STAT_BUSY = 9,
    STAT_DISCARDS = 11,
    N_STATS = 15,
};

static Flow flow_at(const double *columns) {
    return (Flow){.requests = columns[0], .bytes = columns[2] * SECTOR_SIZE, .waited = columns[3] / 1000};
}

static void read_columns(const Disk *disk, double columns[N_STATS]) {
    g_autofree char *text = attribute_read(disk->sysfs, "stat");
    g_auto(GStrv) words = text_split(text, " ");

    for (size_t i = 0; i < N_STATS && words[i]; i++)
        columns[i] = g_ascii_strtod(words[i], NULL);
}

Traffic disk_traffic(const Disk *disk) {
    double columns[N_STATS] = {0};

    read_columns(disk, columns);
    return (Traffic){.seconds = now_seconds(),
                     .reads = flow_at(columns + STAT_READS),
                     .writes = flow_at(columns + STAT_WRITES),
                     .busy = columns[STAT_BUSY] / 1000,
                     .in_flight = columns[STAT_IN_FLIGHT],
                     .discards = flow_at(columns + STAT_DISCARDS)};
}

/* A line can start with the numbers of disks that have no figures; the last number is its own. */
static dev_t device_of_line(const char *line) {
    dev_t last = 0;
    for (dev_t number; (line = parse_device_number(line, &number));)
        last = number;
    return last;
}

static double figure(const char *line, const char *field) {
    return strstr(line, field) ? g_ascii_strtod(strstr(line, field) + strlen(field), NULL) : 0;
}

/* Empty if there is none. */
static char *find_line(const char *text, dev_t device) {
    g_auto(GStrv) lines = text_split(text, "\n");

    FOREACH_STRING (line, lines)
        if (device_of_line(line) == device)
            return g_strdup(line);
    return g_strdup("");
}

DiskCost disk_cost(const Host *host, dev_t device) {
    g_autofree char *text = host->iocost ? attribute_read(host->cgroup_root, "io.stat") : NULL;
    g_autofree char *line = find_line(text, device);

    return (DiskCost){(uint64_t)(figure(line, "cost.vrate=") * ONE_PERCENT), (uint64_t)figure(line, "cost.usage=")};
}

static CgroupIo parse_line(const char *line) {
    return (CgroupIo){{figure(line, "rios="), figure(line, "wios=")},
                      {figure(line, "rbytes="), figure(line, "wbytes=")},
                      figure(line, "cost.usage=") / USEC_PER_SEC,
                      figure(line, "dbytes=")};
}

CgroupIo cgroup_io_parse(const char *text, dev_t device) {
    g_autofree char *line = find_line(text, device);

    return parse_line(line);
}

GArray *cgroup_io_read(const char *directory) {
    g_autofree char *text = attribute_read(directory, "io.stat");
    if (!text)
        return NULL;

    g_auto(GStrv) lines = text_split(text, "\n");
    GArray *disks = g_array_new(false, false, sizeof(DiskIo));
    FOREACH_STRING (line, lines)
        g_array_append_vals(disks, &(DiskIo){device_of_line(line), parse_line(line)}, 1);
    return disks;
}
