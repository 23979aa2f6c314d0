#pragma once

/* Which units are losing memory to a leak, and how much each of them should keep. */

#include "monitor/usage.h"

#define SHELTERS_MAX 16

typedef struct Shelters {
    GHashTable *sizes; /* a cgroup -> the memory that it should keep, as a uint64_t */
    GHashTable *peaks; /* a cgroup -> the most that it has held since the pressure began, likewise */
} Shelters;

Shelters shelters_new(void);
void shelters_clear(Shelters *shelters);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shelters, shelters_clear)

/* Takes in a frame that has been searched for a leak. NULL says that the pressure is over. The function tells whether
 * the policy lets a cgroup have a shelter. */
void shelters_update(Shelters *shelters, const Frame *frame, bool (*allows)(const void *data, const char *cgroup),
                     const void *data);

/* For protect_derive(): the sheltered units, and the claims of all others that have a protection. Of Claim. */
GPtrArray *shelters_list_claims(const Shelters *shelters, const Frame *frame);
