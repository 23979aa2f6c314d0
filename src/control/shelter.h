#pragma once

/* Which units are losing memory to a leak, and how much each of them should keep.
 *
 * A shelter is a MemoryLow. The kernel's multi-generational LRU only passes over such a unit once, and then takes its
 * caches all the same if the leak is slow to swap. There a victim also gets what it has of a MemoryLow, ours or its
 * own, as a MemoryMin. That could bring on an OOM kill, so it lasts only while the leak has swap to go to.
 *
 * Under the classic LRU, kswapd gives up while much is protected. With zram, a victim would then compress the leak's
 * pages itself on each of its faults. So there the leak is pushed into swap ahead of need. */

#include "monitor/usage.h"
#include "policy/protect.h"

#define SHELTERS_MAX 16
#define LARGE_UNIT 0.01 /* of the RAM */

/* Each table leads from a cgroup to a uint64_t. */
typedef struct Shelters {
    GHashTable *sizes; /* the memory that it should keep */
    GHashTable *firm;  /* the part that needs a MemoryMin, which may be 0; it has every victim */
    GHashTable *uses;  /* what it uses, with room to get its pages back */
    GHashTable *peaks; /* the most that it has held since the pressure began */
} Shelters;

Shelters shelters_new(void);
void shelters_clear(Shelters *shelters);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shelters, shelters_clear)

/* Whether sliced may set this key on a unit by itself. */
typedef bool (*ShelterAllowed)(const void *data, const Row *row, KeyId key);

/* Takes in a frame that has been searched for a leak. NULL says that the pressure is over. */
void shelters_update(Shelters *shelters, const Frame *frame, ShelterAllowed allows, const void *data);

/* Whether the frame's leak can be swapped out. */
bool leak_has_swap(const Frame *frame);

/* The bytes of the frame's leak that should be pushed into swap now. */
uint64_t shelters_size_push(const Shelters *shelters, const Frame *frame, uint64_t page_size);

/* For protect_derive(): the sheltered units, and the claims of the others around them. Of Claim. */
GPtrArray *shelters_list_claims(const Shelters *shelters, const Frame *frame);
