#pragma once

/* Decides when a disk gets a ceiling. It is a pure function of its observations.
 *
 * Weights work only while requests wait in IOCost instead of in the disk, which takes a ceiling just under what the
 * disk delivers. That costs throughput, so there is one only while somebody would be hurt without it: from when a
 * saturated disk has a flood and a victim, until one of them has gone or the ceiling proves to do no good. */

#include "control/contention.h"
#include "control/estimate.h"
#include "control/hold.h"

/* Why a victim has no ceiling. */
typedef enum Retreat {
    RETREAT_NONE,
    RETREAT_NO_QUEUE, /* the latency has not fallen under one */
    RETREAT_NO_GAIN,  /* the victim has done worse under one */
} Retreat;

/* How the victim did just before the ceiling. */
typedef struct Unaided {
    const Tenant *victim;
    double requests, stalled;
} Unaided;

/* Times are seconds. */
typedef struct Guard {
    /* The caller sets these two. The headroom is the share of the disk that a ceiling leaves unused. */
    double headroom;
    bool may_hold;

    bool holding;
    bool braced;           /* for a flood, with small requests but no ceiling */
    bool counted_in_flood; /* the last count of its users covers only saturated time */
    unsigned holds;

    Estimate estimate;
    Contention contention;
    double unloaded[N_DIRECTIONS]; /* the latency of a lightly used disk; INFINITY until it has been seen */
    double last_active;

    Traffic calm;           /* the last observation without a queue */
    double saturated_since; /* INFINITY while it is not */
    Traffic saturated;      /* the last seconds of that */
    double next_lesson, next_brace;

    Hold hold;
    Unaided unaided;
    double worse_for;
    double last_used; /* when the ceiling was last approached */

    double doubted_for; /* how long the ceiling has been far under what the disk has shown, since its last test */
    unsigned retests;

    double next_attempt;
    Retreat retreat;
    unsigned failures;
} Guard;

Guard guard_new(Estimate estimate);
void guard_clear(Guard *guard);

void guard_observe(Guard *guard, const Observation *observation);
/* Takes in a list of DiskUser, which covers the time since the last. */
void guard_count(Guard *guard, const GPtrArray *users, double now);

/* For a long stretch without observations. Returns whether the disk is in use, so that they should begin. */
bool guard_glance(Guard *guard, Traffic traffic);

/* Gives up all that it has set. */
void guard_let_go(Guard *guard);

/* Whether the disk's requests should be no larger than SMALL_REQUEST_KIB. */
bool guard_wants_small_requests(const Guard *guard);

/* How long the next observation should take. */
double guard_interval(const Guard *guard);
/* Whether it depends on fresh lists of users. Otherwise one every few seconds will do. */
bool guard_needs_users(const Guard *guard);
/* Whether the observations may stop. */
bool guard_is_calm(const Guard *guard, double now);
