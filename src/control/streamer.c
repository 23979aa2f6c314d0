#include "control/streamer.h"

#include <math.h>

/* The share of the RAM that a streamer keeps in any case, for its read-ahead. The kernel remembers eight lost pages for
 * each that a cgroup has, so this also lets a unit be seen to reread half of the RAM. */
#define KEPT_SHARE (1 / 16.0)
/* Of its intake. */
#define REREAD_SHARE 0.25
/* Times the RAM. No earlier run leaves the kernel a memory of more lost pages. */
#define MOST_REMEMBERED 4
/* In seconds. */
#define MEAN_SPAN 1.0
#define SHORTEST_INTERVAL 0.02
#define TRIM_INTERVAL 0.2
#define LONGEST_INTERVAL 1.0
/* The free memory has to last for this many intervals, since a stream comes in bursts and a trim takes time. */
#define LOOKAHEAD 3

void streamer_observe(Streamer *streamer, CacheCounters counters, double now) {
    const CacheCounters *last = &streamer->last;
    double seconds = now - streamer->seen, weight = 1 - exp(-seconds / MEAN_SPAN);
    double taken = fmax(counters.cached - last->cached + counters.evicted - last->evicted, 0);
    double again = CLAMP(counters.refetched - last->refetched, 0, taken);

    /* A rise counts at once, since acting late costs a victim its pages. */
    streamer->intake = fmax(streamer->intake + (taken / seconds - streamer->intake) * weight, taken / seconds / 2);
    streamer->refetching += (again / seconds - streamer->refetching) * weight;
    streamer->fresh += taken - again;
    streamer->refetched += again;
    if (streamer->trimmed == 0)
        streamer->began_refetching = streamer->refetched > REREAD_SHARE * (streamer->fresh + streamer->refetched);
    streamer->last = counters;
    streamer->seen = now;
}

bool streamer_rereads(const Streamer *streamer, Memory memory, bool is_job) {
    if (streamer->refetching < REREAD_SHARE * streamer->intake)
        return false;
    if (!is_job)
        return true;
    if (streamer->began_refetching)
        return streamer->refetched > MOST_REMEMBERED * memory.ram;
    return streamer->fresh <= memory.ram || streamer->refetched > streamer->fresh;
}

static double trim_interval(const Streamer *streamer, Memory memory) {
    return CLAMP(KEPT_SHARE * memory.ram / streamer->intake, SHORTEST_INTERVAL, TRIM_INTERVAL);
}

static double spare_memory(const Streamer *streamer, Memory memory) {
    return memory.free - memory.reserve - LOOKAHEAD * trim_interval(streamer, memory) * streamer->intake;
}

uint64_t streamer_size_trim(Streamer *streamer, Memory memory, bool is_job) {
    /* Dirty pages cannot go yet, and the kernel would take the read-ahead in their place. */
    double loose = streamer->last.cached - streamer->last.dirty - KEPT_SHARE * memory.ram;
    double size = fmin(-spare_memory(streamer, memory), loose);

    if (size < MIB || streamer->intake < NOTABLE_INTAKE || streamer_rereads(streamer, memory, is_job))
        return 0;
    streamer->trimmed += size;
    return (uint64_t)size;
}

double streamer_interval(const Streamer *streamer, Memory memory) {
    if (streamer->intake < NOTABLE_INTAKE)
        return LONGEST_INTERVAL / 2;
    return CLAMP(spare_memory(streamer, memory) / streamer->intake / 2, trim_interval(streamer, memory),
                 LONGEST_INTERVAL);
}
