#pragma once

#include "base/basics.h"

typedef struct SwapArea {
    uint64_t size, used;
    char path[];
} SwapArea;

/* Those of /proc/swaps. */
GPtrArray *swap_list_areas(void);
uint64_t swap_total(void);

/* vm.swappiness=0 */
bool swap_is_shunned(void);

typedef struct Swap {
    uint64_t disk_left; /* without zram, which takes RAM */
    uint64_t zram_left;
} Swap;

Swap swap_read(void);

/* Whether the disks have enough swap left that a leak goes there, instead of into an OOM kill. */
bool swap_has_room_for_leak(Swap swap, uint64_t ram);

/* How much more of a cgroup's memory the kernel may swap out: by its own limit, and by those above and within it too.
 */
uint64_t swap_left_by_own_limit(const char *directory);
uint64_t swap_left_for_cgroup(const char *root, const char *cgroup);

/* Whether the kernel reclaims memory with its multi-generational LRU, which gives less heed to MemoryLow. */
bool lru_is_generational(void);
