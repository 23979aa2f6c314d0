#pragma once

/* A disk's counters at one moment, or what they gained between two. */

#include <stdbool.h>

#include "base/basics.h"

typedef enum Direction {
    READS,
    WRITES,
    N_DIRECTIONS,
} Direction;

typedef struct Flow {
    double requests, bytes;
    double waited; /* seconds, summed over the requests; a wait for a cgroup's turn comes before that */
} Flow;

typedef struct Traffic {
    double seconds;
    Flow reads, writes;
    double busy;      /* seconds with a request in flight */
    double in_flight; /* requests in the disk or in its scheduler, at the latest moment */
    Flow discards;    /* the functions below leave these out */
} Traffic;

Traffic traffic_between(Traffic before, Traffic after);
Traffic traffic_sum(Traffic a, Traffic b);
Traffic traffic_scaled(Traffic traffic, double factor);

/* False if a counter has wrapped, as those of milliseconds do within a day on a busy disk. */
bool traffic_is_sound(Traffic traffic);

static inline Flow traffic_flow(Traffic traffic, Direction direction) {
    return direction == READS ? traffic.reads : traffic.writes;
}

static inline double traffic_requests(Traffic traffic) {
    return traffic.reads.requests + traffic.writes.requests;
}

static inline double traffic_bytes(Traffic traffic) {
    return traffic.reads.bytes + traffic.writes.bytes;
}

/* How many requests were in the disk or in its scheduler, on average. */
static inline double traffic_depth(Traffic traffic) {
    return (traffic.reads.waited + traffic.writes.waited) / traffic.seconds;
}

static inline double traffic_latency(Traffic traffic) {
    return (traffic.reads.waited + traffic.writes.waited) / MAX(traffic_requests(traffic), 1);
}

/* The share of the time with a request in flight. */
static inline double traffic_busy(Traffic traffic) {
    return traffic.busy / traffic.seconds;
}
