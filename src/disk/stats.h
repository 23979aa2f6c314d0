#pragma once

/* What a disk has done since it appeared. Reading these never waits for the disk. */

#include "disk/disk.h"
#include "disk/traffic.h"
#include "host/host.h"

/* All zero, but for the time, once the disk has gone. */
Traffic disk_traffic(const Disk *disk);

/* Both are 0 while IOCost is off. */
typedef struct DiskCost {
    uint64_t vrate; /* now, in hundredths of a percent */
    uint64_t usage; /* in microseconds, of which a binding ceiling lets a million a second through at any vrate */
} DiskCost;

DiskCost disk_cost(const Host *host, dev_t device);

/* What a cgroup and those below it have done on one disk. */
typedef struct CgroupIo {
    double requests[N_DIRECTIONS], bytes[N_DIRECTIONS];
    double cost;      /* its part of the disk's usage, in seconds */
    double discarded; /* bytes */
} CgroupIo;

static inline double cgroup_io_requests(CgroupIo io) {
    return io.requests[READS] + io.requests[WRITES];
}

/* From the text of its io.stat, which may be NULL. */
CgroupIo cgroup_io_parse(const char *text, dev_t device);

typedef struct DiskIo {
    dev_t device;
    CgroupIo done;
} DiskIo;

/* A DiskIo for each disk in the cgroup's io.stat, or NULL if it has no such file. */
GArray *cgroup_io_read(const char *directory);
