#pragma once

/* Reads how the page cache is used, and takes pages out of it. Sizes are bytes. */

#include "host/host.h"

/* One cgroup's. */
typedef struct CacheCounters {
    double cached, dirty;
    double evicted, refetched; /* so far */
} CacheCounters;

typedef struct Memory {
    double ram, free;
    double reserve; /* with more free memory than this, the kernel reclaims none */
    double available, swap_left;
    double hidden; /* about so much more than what is available can be taken before the kernel kills */
} Memory;

/* False if the cgroup has gone, or if the kernel cannot be asked to reclaim from it, as before Linux 5.19. */
bool cache_counters_read(const Host *host, const char *cgroup, CacheCounters *ret);

Memory memory_read(const Host *host);

/* It blocks until the pages have gone, and swaps nothing where the kernel can be told so. */
int cache_reclaim(const char *directory, uint64_t size);
