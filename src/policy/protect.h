#pragma once

/* What Protect=yes comes to: a weight and a MemoryLow for each protected unit, and for every slice above it. */

#include "config/merge.h"
#include "host/host.h"

/* A running unit that gets protection, from Protect= or as a shelter. */
typedef struct Ward {
    const char *unit, *cgroup, *target;
    const GPtrArray *settings;   /* what the policy gives it */
    uint64_t need;               /* see protect_need() */
    uint64_t limit;              /* its own memory limit in the kernel */
    const struct Claim *shelter; /* NULL under Protect= */
    uint64_t least;              /* what an earlier daemon has given it */
} Ward;

/* With a leak, the memory that a shelter should keep. Without one, a protection that the unit already has. */
typedef struct Claim {
    char *cgroup, *leak;
    uint64_t size;
    /* For a shelter: what it is about to use, and the most that it may have without cutting another's protection. */
    uint64_t use, room;
    KeyId key; /* MemoryLow or MemoryMin */
} Claim;
void claim_free(void *claim);

/* The memory that a unit should keep. It grows ahead of the use and never shrinks, because a falling use may be the
 * very loss that it is there to prevent. */
uint64_t protect_need(uint64_t before, uint64_t use);

/* Takes an array of Ward, and returns a table from a unit's name to the settings that it gets. They take the place of
 * defaults, and leave out each key that the administrator has set. Shelters get only the memory that the wards and the
 * other claims leave. */
GHashTable *protect_derive(const Policy *policy, const Host *host, const GArray *wards, const GPtrArray *claims,
                           uint64_t workload_use);
