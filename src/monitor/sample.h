#pragma once

/* The kernel's counters at one moment. */

#include "host/host.h"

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

typedef struct Sample {
    GPtrArray *groups; /* of Counters: slices, and units with processes; parents first */
    GHashTable *by_cgroup;
    GHashTable *traffic; /* a disk's name -> Traffic */
} Sample;

Sample *sample_take(const Host *host, const GPtrArray *disks);
void sample_free(Sample *sample);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sample, sample_free)
