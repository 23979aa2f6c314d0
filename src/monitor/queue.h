#pragma once

/* Whether requests wait in a disk. Busy time cannot tell that of a disk that serves many at once, so this compares the
 * latency with that of the same requests without a queue, the base latency. Times are seconds. */

#include "disk/traffic.h"

/* Sizes of 4, 16, 64 and 256 KiB, and all larger ones. */
#define N_SIZES 5

/* The share of the time with a request in flight, from which a disk has no idle time to speak of. */
#define NO_IDLE_TIME 0.85

typedef struct BaseLatency {
    double of[N_DIRECTIONS][N_SIZES]; /* 0 until such requests have been seen without a queue */
} BaseLatency;

typedef struct Queue {
    bool stands;
    bool is_certain; /* otherwise the latency may be the disk's own, for requests that it has not shown at ease */
    double length;   /* how many requests wait, on average */
    double delay[N_DIRECTIONS];
} Queue;

Queue queue_in(const BaseLatency *base, Traffic traffic);

/* Whether discards are what the other requests wait for. IOCost charges nothing for those. */
bool queue_is_of_discards(Traffic traffic);

/* Takes in any traffic. A base falls at once, but rises only while the disk is at ease, so that no flood raises it. */
void base_latency_observe(BaseLatency *base, Traffic traffic);
/* Takes in traffic that a test has shown to have no queue. */
void base_latency_set(BaseLatency *base, Traffic traffic);

/* The daemon keeps these under /run, for slicectl and for its next start. NULL removes the file. */
void base_latency_publish(const char *disk, const BaseLatency *base);
/* Takes the disk's counters since the boot, which stand in where nothing has been published. */
BaseLatency base_latency_recall(const char *disk, Traffic so_far);
