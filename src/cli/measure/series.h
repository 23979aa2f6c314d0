#pragma once

/* What one job has done so far, sampled a few times a second. */

#include "base/basics.h"

typedef struct LatencyBin {
    uint64_t nsec, count;
} LatencyBin;

/* Totals since the job's start. */
typedef struct JobSample {
    double seconds, requests, bytes;
    double cpu_share; /* of one CPU, for each thread */
    GArray *bins;     /* of LatencyBin, ascending; may be NULL */
} JobSample;

/* An array that owns its samples. */
typedef GArray Series;
Series *series_new(void);

/* All zero while there is none. */
JobSample series_last(const Series *series);

/* Latencies are in seconds, and infinite if no request has ended. */
typedef struct Window {
    double iops, bps;
    double p90, p99;
} Window;

/* The last seconds of the series, or all of a shorter one. */
Window series_tail(const Series *series, double seconds);

/* Whether the two halves of the tail agree. The job's first moments never count. */
bool series_is_steady(const Series *series, double seconds);

/* A write cache that has run out. */
typedef struct Drop {
    double early_bps;
    double bytes; /* written by then */
} Drop;

/* Whether the tail is much slower than some earlier stretch. */
bool series_find_drop(const Series *series, double tail_seconds, Drop *ret);
