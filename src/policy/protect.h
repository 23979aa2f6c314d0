#pragma once

/* What Protect=yes comes to: a weight and a MemoryLow for each protected unit, and for every slice above it. */

#include "config/merge.h"
#include "host/host.h"

/* Ten times a sibling's default, and at the top what workload.slice has by default. */
#define PROTECTED_WEIGHT 1000
#define PROTECTED_TOP_WEIGHT 500

/* Less than a protected sibling has. */
#define SHELTERED_WEIGHT 500

/* A protected unit that runs. */
typedef struct Ward {
    const char *unit, *cgroup, *target;
    const GPtrArray *settings;   /* what the policy gives it */
    uint64_t need;               /* see protect_need() */
    uint64_t limit;              /* its own memory limit in the kernel */
    const struct Claim *shelter; /* NULL under Protect= */
} Ward;

/* Memory that a unit should keep beside a leak, as a shelter; or without a leak, a protection that it has already. */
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
