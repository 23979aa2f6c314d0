#pragma once

/* The kernel's counters at one moment. */

#include "policy/host.h"

/* In the order of pressure_resources. */
typedef enum Resource {
    RESOURCE_CPU,
    RESOURCE_MEMORY,
    RESOURCE_IO,
    N_RESOURCES,
} Resource;

/* Of a slice, of a unit with all that is inside it, or of the host, whose cgroup is "". */
typedef struct Counters {
    char *cgroup;
    double seconds;                /* its own, since reading them all takes a while on a busy host */
    char *io_stat;                 /* NULL without the controller */
    uint64_t stalled[N_RESOURCES]; /* microseconds; UNLIMITED if unknown, as is the memory */
    uint64_t memory, swap;
} Counters;

typedef struct Tally {
    GPtrArray *groups; /* of Counters: slices, and units with processes; parents first */
    GHashTable *by_cgroup;
    GHashTable *traffic; /* a disk's name -> Traffic */
} Tally;

Tally *tally_take(const Host *host, const GPtrArray *disks);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)
