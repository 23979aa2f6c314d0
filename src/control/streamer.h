#pragma once

/* Decides how much of its own page cache a unit gives up, so that the files it streams push out nobody else's.
 *
 * The kernel reclaims the oldest pages of the whole host, but only once the free memory has run out. So it is enough to
 * keep a little memory free at the streamer's cost. Sizes are bytes, and times are seconds. */

#include "host/page-cache.h"

/* In a second. A slower stream takes hours to turn a cache over. */
#define NOTABLE_INTAKE (2.0 * MIB)

typedef struct Streamer {
    CacheCounters last;
    double seen;
    double intake, refetching; /* a second, over the last few */
    double fresh, refetched;   /* what it has taken in for the first time, and again */
    double trimmed;
    bool began_refetching; /* before any trim, so the pages that it misses were lost in an earlier run */
} Streamer;

void streamer_observe(Streamer *streamer, CacheCounters counters, double now);

/* Whether it needs again what it has lost. A job that has read more than the RAM holds may do so once more, as for a
 * checksum and then a copy. */
bool streamer_rereads(const Streamer *streamer, Memory memory, bool is_job);

/* How much to reclaim from it now, which it counts as done. */
uint64_t streamer_size_trim(Streamer *streamer, Memory memory, bool is_job);

/* How soon the next observation has to come. */
double streamer_interval(const Streamer *streamer, Memory memory);
