#pragma once

#include "base/basics.h"

typedef struct SwapArea {
    uint64_t size, used;
    char path[];
} SwapArea;

/* Those of /proc/swaps. */
GPtrArray *swap_list_areas(void);

/* All of it is zero if the kernel is told not to swap. */
typedef struct Swap {
    uint64_t disk_left; /* without zram, which takes RAM */
    uint64_t zram_left;
} Swap;

Swap swap_read(void);

/* Whether the kernel reclaims memory with its multi-generational LRU, which gives less heed to MemoryLow. */
bool lru_is_generational(void);
