#pragma once

/* Whether a resource is full in a frame, and who fills it. */

#include "monitor/usage.h"
#include "policy/rank.h"

/* The order is that of the stored history. */
typedef enum Filler {
    FILLER_JOBS,
    FILLER_CULPRIT, /* a service that leaks, or takes the resource from another */
    FILLER_SERVICES,
    FILLER_UNKNOWN, /* such as swapping, a RAID check, or what a unit has left behind */
    N_FILLERS,
} Filler;

typedef struct Filling {
    Filler filler;
    const char *unit; /* the one that takes most of that part, or NULL */
    double seconds;
} Filling;

bool frame_lacks_memory(const Frame *frame);
bool frame_lacks_cpus(const Frame *frame);

typedef bool (*BlameFinder)(void *data, Resource resource, const char *cgroup);

/* The services count as the filler only where they are all but by themselves, since nothing else shows that they would
 * fill it alone. The unit is given as its cgroup, and the seconds are left to the caller. */
Filling frame_find_filler(const Frame *frame, Resource resource, RankFinder find_rank, BlameFinder is_blamed,
                          void *data);
