#pragma once

/* What happened between two samples. Shares run from 0 to 1, rates are per second, and what is unknown is NAN. */

#include "cli/inventory.h"
#include "disk/raid.h"
#include "disk/stats.h"
#include "monitor/sample.h"

typedef struct DiskRow {
    const Disk *disk;
    const char *control; /* of weights: iocost, bfq or none */
    bool profile;        /* it has only that of its class */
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
    char *cgroup;
    struct Row *parent;
    GPtrArray *children;
    double stalled[N_RESOURCES];
    double time; /* its share of the disk's */
    double due;  /* what the weights give it among those who use the disk */
    uint64_t weight;
    Rate iops, bps;
    double memory, protection, growth;
    uint64_t limit; /* its own MemoryHigh or MemoryMax */
} Row;

typedef struct Frame {
    GPtrArray *disks;    /* of DiskRow */
    const DiskRow *disk; /* NULL if there is none */
    GPtrArray *rows;     /* of Row, parents first; the first is the host */
} Frame;

/* Takes the named disk unless it has gone, or is not pinned and another is much busier. The frame borrows from the
 * inventory. */
Frame *frame_new(const Inventory *inventory, const Sample *before, const Sample *after, const char *disk, bool pinned);
void frame_free(Frame *frame);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Frame, frame_free)

static inline double rate_total(const Rate *rate) {
    return rate->now[READS] + rate->now[WRITES];
}

/* For memory or for I/O. */
double row_worst_stall(const Row *row);

/* The direction that comes nearest to its cap, or N_DIRECTIONS if it has none. */
Direction rate_nearest_cap(const Rate *rate);

/* Disks, Disk and Groups; see slicectl(1). */
void dict_put_frame(Dict *dict, const Frame *frame);
