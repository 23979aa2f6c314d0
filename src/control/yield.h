#pragma once

/* Which slices yield on one disk. A weight only divides the parent's share, so a unit that yields would still get all
 * that its slice does. A slice therefore yields too while nothing else in it uses the disk. Times are seconds. */

#include "base/basics.h"

typedef struct Yielding {
    GHashTable *users; /* a cgroup that has used the disk lately -> when, and whether it yields */
} Yielding;

Yielding yielding_new(void);
void yielding_clear(Yielding *yielding);

/* Takes in a list of DiskUser, which covers the time since the last. */
void yielding_count(Yielding *yielding, const GPtrArray *users, double now);

/* Their cgroups. */
GPtrArray *yielding_slices(const Yielding *yielding);

/* Whether a user that yields has been at work lately. */
bool yielding_is_active(const Yielding *yielding);
