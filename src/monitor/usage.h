#pragma once

/* What happened between two samples. Shares run from 0 to 1, rates are per second, and what is unknown is NAN.
 * Nothing here reads the kernel. */

#include "monitor/sample.h"

/* Without a model, a request counts as much as this many bytes. */
#define REQUEST_BYTES 65536
/* The share of the RAM that is free on a host that has no need to reclaim any. */
#define AMPLE_FREE 0.1

typedef struct DiskRow {
    const DiskCounters *disk; /* in the later sample */
    Traffic traffic;
    double busy, vrate;
    RaidSync raid;
} DiskRow;

typedef struct Rate {
    double now[N_DIRECTIONS];
    uint64_t cap[N_DIRECTIONS];
} Rate;

/* The figures for I/O are those on the frame's disk. */
typedef struct Row {
    const char *cgroup;
    const Counters *counters; /* in the later sample */
    struct Row *parent;
    GPtrArray *children;
    double stalled[N_RESOURCES];
    double time; /* its share of the disk's */
    double due;  /* what the weights give it among those who use the disk */
    uint64_t weight;
    double cost; /* what IOCost has charged it */
    /* The judge's verdict: the share of a thread's time that it loses to floods, or its share if it is one. */
    double lost, flood_share;
    Rate iops, bps;
    double iops_elsewhere;  /* on the other disk that it uses most */
    double cpus, throttled; /* how many it keeps busy, and the share of the time in which its quota stops it */
    /* The verdict of control/cpu-shares.h: the share of the time that it waits for its rivals, the busiest of those if
     * that hurts or has hurt, and whether it is a rival itself. */
    double cpu_lost;
    const struct Row *cpu_rival;
    bool yields_cpus;
    double memory, protection, growth;
    double lasting_growth; /* besides caches; a LeakFinder makes it a mean over several frames */
    double refaults;
    bool is_refetching; /* pages that it needs, which tells of harm where its stall is unknown */
    double swap_growth;
    uint64_t earlier_memory;
    uint64_t limit; /* its own MemoryHigh or MemoryMax */
} Row;

typedef struct Frame {
    GPtrArray *disks;    /* of DiskRow */
    const DiskRow *disk; /* NULL if there is none */
    GPtrArray *rows;     /* of Row, parents first; the first is the host */
    double seconds;
    uint64_t ram, room, free;
    Swap swap;
    bool low_is_weak;
    bool is_short_of_memory;
    double swap_rate;
    double idle; /* the share of the CPUs' time; what a hypervisor takes away is not idle */
    /* For blame: the accounts that grow fastest, lie furthest above their protection, and use most CPU time. Each may
     * be NULL. */
    const Row *grower, *largest, *busiest;
    const Row *hog;           /* the largest flood, for the judge to fill in */
    const Row *leak;          /* for a LeakFinder to fill in */
    bool leak_goes_on;        /* likewise; it has grown within the last seconds */
    double leak_seconds_left; /* likewise; INFINITY unless its rate is steady */
    uint64_t leak_swap_left;  /* for its caller; see swap_left_for_cgroup() */
} Frame;

/* Takes the named disk unless it has gone, or is not pinned and another is much busier. The frame borrows from the
 * later sample. */
Frame *frame_new(const Sample *before, const Sample *after, const char *disk, bool pinned);
void frame_free(Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_free)

/* Of what its disk does. */
bool frame_is_mostly_swap(const Frame *frame);

static inline double rate_total(const Rate *rate) {
    return rate->now[READS] + rate->now[WRITES];
}

/* Whether it is the smallest part that has counters for the resource. A slice stands for units that have none. */
bool row_is_account(const Row *row, Resource resource);

/* A child without counters adds nothing. */
double row_time_of_children(const Row *row);

/* Whether its I/O is only the kernel's moving its memory to swap. */
bool row_is_swapped(const Row *row);

/* The row whose memory limit this one is at, or NULL. */
const Row *row_binding_limit(const Row *row);

/* The kernel counts the wait for a lost page as a stall on memory only if that page had been on its active list, and
 * otherwise as one on I/O. Where a limit or a leak explains the loss, this counts both as a stall on memory. */
void row_count_refetching(Row *row);

/* For memory or for I/O. */
double row_worst_stall(const Row *row);

/* The direction that comes nearest to its cap, or N_DIRECTIONS if it has none. */
Direction rate_nearest_cap(const Rate *rate);
