#pragma once

/* A cloud instance caps its volumes together, so a flood on one delays the users of another. Nothing tells of such a
 * cap but that the one disk slows down just as a queue forms in the other, and recovers under the other's ceiling. */

#include "control/ceiling.h"

/* Whether the first disk's users are taken to wait for the second's flood, given whether they were until now. */
bool shares_cap(const Ceiling *slowed, const Ceiling *flooded, bool did);

/* Adds the first disk's users to the second's, as outdone ones. Both are lists of DiskUser. */
void shared_cap_add_users(const GPtrArray *of_slowed, GPtrArray *of_flooded);
