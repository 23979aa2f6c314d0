#pragma once

/* Which cgroups yield on one disk, because a higher rank wants it. A weight only divides the parent's share, so a unit
 * that yields would still get all that its slice does. A slice therefore yields too, while it holds no higher rank that
 * needs its share. Times are seconds. */

#include "policy/rank.h"

typedef struct Yielding {
    GHashTable *users; /* a cgroup that has used the disk lately -> when, and its rank */
} Yielding;

Yielding yielding_new(void);
void yielding_clear(Yielding *yielding);

/* Takes in a list of DiskUser, which covers the time since the last. */
void yielding_count(Yielding *yielding, const GPtrArray *users, double now);

/* The cgroups that are to have the weight of this rank, in order. */
GPtrArray *yielding_cgroups(const Yielding *yielding, Rank rank);

/* Whether background work has been at work lately. */
bool yielding_is_active(const Yielding *yielding);
