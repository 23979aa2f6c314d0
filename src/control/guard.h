#pragma once

/* Decides when a disk gets a ceiling, and how high. It is a pure function of its observations.
 *
 * Weights work only while requests wait in IOCost instead of in the disk, which takes a ceiling just under what the
 * disk delivers. That costs throughput, so there is one only while somebody would be hurt without it.
 *
 *     WATCH --saturated, with a victim--> DRAIN --the queue is gone--> HOLD --now and then--> PROBE --> HOLD
 *                                         DRAIN <--a queue stands again-- HOLD
 *
 * What a saturated disk completes is its capacity for that mix. DRAIN tests this: well under it, the latency has to
 * fall, or the disk only serves many requests at once. PROBE lifts the ceiling until a queue begins to form. Each phase
 * returns to WATCH when the victim or the flood has gone, or when the ceiling does no good. */

#include "control/contention.h"
#include "control/estimate.h"
#include "control/prices.h"

typedef enum GuardPhase {
    PHASE_WATCH,
    PHASE_DRAIN,
    PHASE_HOLD,
    PHASE_PROBE,
} GuardPhase;

/* Why a victim has no ceiling. */
typedef enum Retreat {
    RETREAT_NONE,
    RETREAT_NO_QUEUE, /* the latency has not fallen under one */
    RETREAT_NO_GAIN,  /* the victim has done worse under one */
} Retreat;

/* Times are seconds. */
typedef struct Observation {
    double now;
    Traffic traffic;
    double charged; /* what IOCost's cost.usage has gained under a ceiling; one that binds makes it a second a second */
} Observation;

/* What lasts as long as one ceiling. */
typedef struct Hold {
    Prices prices;
    double level; /* the share of the capacity that should get through */
    double trim;  /* makes up for what the kernel charges differently */
    bool small_requests;
    bool proven;         /* a drain has worked */
    Traffic saturated;   /* what the prices come from */
    Prices untested;     /* the prices before that */
    double base_latency; /* with no queue */
    bool has_idle_time;  /* under the drain's ceiling, so being always busy means being saturated */

    double step; /* of the probe */
    double next_probe, probe_interval, last_raised;
    double last_used; /* when the ceiling was last approached */

    const Tenant *victim; /* at the start, with its rate and stall then */
    double unaided_requests, unaided_stall;
    double worse_since;
} Hold;

typedef struct Guard {
    /* The caller sets these two. The headroom is the share of the disk that a ceiling leaves unused. */
    bool may_hold;
    double headroom;
    Estimate estimate;
    Contention contention;
    double unloaded[N_DIRECTIONS]; /* the latency of a lightly used disk; INFINITY until it has been seen */

    GuardPhase phase;
    double elapsed; /* in this phase */
    Traffic window; /* what is being measured */
    double charged; /* in that window */
    Traffic last;
    unsigned streak; /* of samples with a queue */
    Hold hold;

    double saturated_since; /* INFINITY while it is not */
    bool counted_in_flood;  /* the last count of its users covers nothing else */
    double last_active, next_lesson;
    Retreat retreat;
    double next_attempt;
    unsigned failures, holds;
} Guard;

Guard guard_new(Estimate estimate);
void guard_clear(Guard *guard);

void guard_observe(Guard *guard, const Observation *observation);
/* Takes in a list of DiskUser, which covers the time since the last. */
void guard_count(Guard *guard, const GPtrArray *users, double now);

/* For a long stretch without observations. Returns whether the disk is in use, so that they should begin. */
bool guard_glance(Guard *guard, Traffic traffic);

/* Gives up the ceiling, if there is one. */
void guard_let_go(Guard *guard);

/* How long the next observation should take. */
double guard_interval(const Guard *guard);
/* Whether it depends on a fresh list of users. Otherwise one every few seconds will do. */
bool guard_needs_users(const Guard *guard);
/* Whether the observations may stop. */
bool guard_is_calm(const Guard *guard, double now);

typedef struct Ceiling {
    CostModel model;
    CostQos qos;
    uint64_t request_kib; /* the largest request; 0 to leave it */
} Ceiling;

/* What the kernel should have, given the vrate that it had when the ceiling began. False if there is none. */
bool guard_ceiling(const Guard *guard, uint64_t vrate, Ceiling *ret);
