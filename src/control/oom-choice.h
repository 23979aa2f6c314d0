#pragma once

/* In which unit the kernel should kill if memory runs out. Left to itself it takes the largest process, and that is
 * the database. */

#include "monitor/growth.h"
#include "policy/rank.h"

/* The unit whose growth is using up the memory. */
typedef struct Grower {
    char *cgroup; /* NULL if there is none */
    uint64_t life;
    Rise rise;
    double seen; /* when it was last rising */
} Grower;

/* Takes in the last survey. */
void grower_update(Grower *grower, const Growth *growth);

/* Whether it is certain to be growing still, and by so much that it is the cause of a shortage, and not only the last
 * straw. */
bool grower_is_leak(const Grower *grower, const Growth *growth);

/* Whether the host has so little memory available that it matters whom the kernel would kill. */
bool memory_is_short(const Grower *grower, const Growth *growth, double available);
bool memory_is_exhausted(const Growth *growth);

typedef struct Candidate {
    const Holder *holder;
    Rank rank;
    bool is_exempt; /* sliced must not make it the victim */
} Candidate;

typedef struct OomChoice {
    const Holder *victim; /* NULL leaves it to the kernel */
    const Holder *spared; /* the largest service besides it; may be NULL */
} OomChoice;

/* The candidates are a GArray of Candidate, with one for each holder. */
OomChoice oom_choose(const Grower *grower, const Growth *growth, const GArray *candidates);

/* Whether OnPressure=kill may end it: it is a leak, and no other unit should go first. */
bool grower_may_be_ended(const Grower *grower, const Growth *growth, OomChoice choice);
