#pragma once

/* Shares the CPUs by rank, for as long as one unit makes another wait for them. Times are seconds.
 *
 * A unit's rivals are the busy units of a lower rank, and one of its own rank that outvotes it with many threads. */

#include "monitor/usage.h"
#include "policy/rank.h"
#include "unit/attributes.h"

#define JOB_CPU_WEIGHT (DEFAULT_WEIGHT / SERVICE_PER_JOB)
#define LEADING_CPU_WEIGHT ((uint64_t)DEFAULT_WEIGHT * SERVICE_PER_JOB)

typedef struct CpuShares {
    GHashTable *contenders; /* by cgroup: the units that are busy, or have waited for a rival that still is */
} CpuShares;

CpuShares cpu_shares_new(void);
void cpu_shares_clear(CpuShares *shares);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CpuShares, cpu_shares_clear)

/* Takes in a frame, and writes into its rows who waits for whom. A ranking without a reason keeps a unit out of the
 * contest, and one that keeps its share is nobody's rival. */
void cpu_shares_judge(CpuShares *shares, Frame *frame, RankFinder find_rank, void *data, double now);

/* A table from a cgroup to the CpuWeight that it is to have. */
GHashTable *cpu_shares_list_weights(const CpuShares *shares);
