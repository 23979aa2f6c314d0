#pragma once

/* The kernel's counters, weights and limits at one moment. A sample is plain data and borrows nothing, so it can be
 * kept, and judged later without the kernel. */

#include "disk/raid.h"
#include "disk/stats.h"
#include "host/host.h"
#include "host/swap.h"

/* In the order of pressure_resources. */
typedef enum Resource {
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_IO,
    N_RESOURCES,
} Resource;

/* One cgroup on one disk. */
typedef struct IoCounters {
    dev_t device;
    CgroupIo done;
    uint64_t weight; /* 0 if the cgroup has never used the disk, or nothing enforces weights there */
    uint64_t iops_max[N_DIRECTIONS], bps_max[N_DIRECTIONS];
} IoCounters;

/* Of a slice, of a unit with all that is inside it, or of the host, whose cgroup is "". */
typedef struct Counters {
    char *cgroup;
    size_t index;   /* among the sample's groups */
    double seconds; /* each cgroup has its own time, since reading them all takes a while on a busy host */
    GArray *io;     /* of IoCounters, for the disks that it has used or has a cap on; NULL without the controller */
    uint64_t stalled[N_RESOURCES]; /* microseconds; UNLIMITED if unknown, as is the memory */
    double last_io;                /* when its I/O was last seen to grow; only sample_take_io() follows that */
    uint64_t cpu_usec, throttled_usec;
    uint64_t run_delay; /* of its present threads; sample_take_load() reads it where there is no pressure */
    uint64_t memory, swap;
    bool is_locked; /* most of its memory cannot be swapped out */
    /* Its bytes besides caches, in RAM or swap, and the lost pages that it has fetched again. sample_take() reads these
     * only where there is a limit, or no pressure. */
    uint64_t unreclaimable, refaults;
    uint64_t restores;   /* those of the pages that were in steady use, for which the kernel counts a stall */
    uint64_t swapped_in; /* the bytes of those pages that were no cache */
    uint64_t memory_min, memory_low, memory_high, memory_max;
} Counters;

typedef struct DiskCounters {
    const char *name; /* interned */
    dev_t device;
    DiskKind kind;
    const char *control; /* what enforces weights: iocost, bfq or none; interned */
    bool profile;        /* its cost model is only the profile of its class */
    Traffic traffic;
    uint64_t vrate; /* in hundredths of a percent; 0 while IOCost is off */
    RaidSync raid;
} DiskCounters;

/* A counted reference. */
typedef struct Sample {
    uint64_t ram;
    /* sample_take_io() does not read these four. */
    uint64_t room; /* the memory and swap that are left */
    uint64_t free; /* the memory that holds nothing, not even a cache */
    Swap swap;
    bool low_is_weak;           /* the multi-generational LRU is on */
    uint64_t swapped;           /* bytes in and out since the boot */
    uint64_t ticks, idle_ticks; /* of all CPUs; only sample_take_load() reads them, and only for those */
    GPtrArray *groups;          /* of Counters: slices, and units with processes; each is followed by its descendants */
    GHashTable *by_cgroup;
    GPtrArray *disks; /* of DiskCounters */
    GHashTable *by_device;
} Sample;

/* A disk to sample, with what only the caller knows about it; see DiskCounters. */
typedef struct SampledDisk {
    const Disk *disk;
    const char *control;
    bool profile;
} SampledDisk;

/* Reads the kernel, but never a disk's queue, so it does not wait for a disk. The earlier sample may be NULL. With
 * one, disks that have been idle since then are not searched for a RAID sync. */
Sample *sample_take(const Host *host, const SampledDisk *disks, size_t n_disks, const Sample *earlier);

/* The same with only what tells who uses the disks and who waits for them, which is a file or two for most cgroups.
 * Weights and swap are read only for those that have made a request since the earlier sample, stalls for those that
 * have made one lately, and caps for those that have stalled. */
Sample *sample_take_io(const Host *host, const SampledDisk *disks, size_t n_disks, const Sample *earlier);

/* Only what tells who uses memory, or the CPUs, and who waits for that. The earlier sample may be NULL. With one, it
 * reads little of the units whose memory has been at rest. */
Sample *sample_take_load(const Host *host, Resource resource, const Sample *earlier);

/* These build a sample from other data. A new group has no limits, and all else about it is unknown. */
Sample *sample_new(uint64_t ram);
void sample_add_disk(Sample *sample, const DiskCounters *disk);
Counters *sample_add_group(Sample *sample, const char *cgroup, double seconds);

/* Finds the disk's entry, or adds one without I/O or caps. The pointer is valid until the next call. */
IoCounters *counters_add_io(Counters *counters, dev_t device);

Sample *sample_ref(Sample *sample);
void sample_unref(Sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_unref)

/* NULL if the sample has no such disk. */
const DiskCounters *sample_find_disk(const Sample *sample, dev_t device);

/* A disk without an entry gives no I/O and no caps. */
IoCounters counters_io(const Counters *counters, dev_t device);
