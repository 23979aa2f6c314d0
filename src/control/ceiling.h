#pragma once

/* Decides when a disk gets a ceiling, and how high. It is a pure function of its observations and the judge's verdict.
 *
 *     OFF --harm--> TEST --the queue has gone--> HOLD --a queue stands again--> TEST
 *     OFF <--the latency was the disk's own-- TEST      HOLD --nobody needs it, or the victims do worse--> OFF
 *
 * What a disk completes while a queue stands is its capacity for that mix. TEST lets far less through, until the
 * backlog has gone. HOLD stays just under the capacity, and now and then probes whether the disk can do more. Times are
 * seconds. */

#include "control/estimate.h"
#include "monitor/harm.h"

/* In KiB. Larger requests make IOCost overshoot between unequal weights, and a victim wait behind each. */
#define SMALL_REQUEST_KIB 256
/* The kernel issues writes to swap at once and delays their owner afterwards, so each burst fills the whole queue. */
#define SWAP_REQUEST_KIB 64

typedef enum CeilingState {
    CEILING_OFF,
    CEILING_TEST,
    CEILING_HOLD,
} CeilingState;

/* Why a victim has no ceiling. */
typedef enum Retreat {
    RETREAT_NONE,
    RETREAT_NO_QUEUE, /* the latency has not fallen under one */
    RETREAT_NO_GAIN,  /* the victims have done worse under one, or no better where they must gain */
    RETREAT_DISCARDS, /* none holds those back */
} Retreat;

/* One observation, or several taken together. */
typedef struct Stretch {
    Traffic traffic;
    double charged; /* what IOCost's cost.usage has gained; a model that binds makes it a second a second */
} Stretch;

/* Whether the model binds. Then requests wait for their cgroups' turns, though no queue shows in the disk. */
bool stretch_is_rationed(Stretch stretch);

/* What begins anew with each ceiling. */
typedef struct Hold {
    Prices prices;     /* the capacity */
    Traffic saturated; /* what they come from */
    double level;      /* the share of the capacity that is to get through */
    double gain;       /* makes up for what the kernel charges differently */
    Prices proven;     /* the last that have passed a test; all 0 before that */
    unsigned request_kib;

    double since;   /* when the level was set */
    double tested;  /* when the last test ended */
    Stretch window; /* what is being measured */
    unsigned cuts;  /* in this test */
    double step;    /* of the probe under way, or 0 */
    bool relieves;  /* for one observation after a probe that has failed */
    double next_probe, probe_pause, doubtful_pause;
    bool had_idle_time; /* in the last test */
    bool was_raised;    /* since the last test */

    double first_latency;
    double unaided_requests, unaided_stall; /* the victims', and the named one's, while the queue stood */
    double worse_for, futile_for, last_used, last_unbound;
} Hold;

typedef struct Ceiling {
    /* The caller sets these four. The headroom is the share of the disk that a ceiling leaves unused. */
    double headroom;
    bool may_hold;
    bool stands_aside; /* for now, as another device of its stack has the flood in hand */
    bool must_gain;    /* its lever is not known to work, so it also stands back if the victim stays stuck */

    CeilingState state;
    Hold hold;
    unsigned holds;
    Harm harm;
    Estimate estimate;

    double now;
    double activity; /* requests a second, over the last few */
    Traffic last;
    bool had_queue;      /* in that observation, however long a write has kept the next one waiting */
    double queued_since; /* INFINITY while no queue stands */
    double slowed_since; /* the same for a latency that has doubled, with or without a queue */
    Stretch queued;      /* the last seconds of that */
    Traffic calm;        /* the last seconds before it */

    bool is_braced; /* for a flood, with small requests but no ceiling */
    Retreat retreat;
    unsigned failures;
    double next_attempt, next_lesson, next_brace;
} Ceiling;

Ceiling ceiling_new(Estimate estimate, BaseLatency base);
void ceiling_clear(Ceiling *ceiling);

void ceiling_observe(Ceiling *ceiling, Stretch observation, double now);

/* For a long stretch without observations. Returns whether the disk is in use, so that they should begin. */
bool ceiling_glance(Ceiling *ceiling, Traffic traffic);

/* Gives up all that it has set. */
void ceiling_let_go(Ceiling *ceiling);

/* What the kernel should have, given the vrate that it had when the ceiling began. */
CostModel ceiling_model(const Ceiling *ceiling, uint64_t vrate);
CostQos ceiling_qos(uint64_t vrate);
/* The largest request that the disk should take, or 0 for its own. */
unsigned ceiling_request_kib(const Ceiling *ceiling);

/* How long the next observation should take. */
double ceiling_interval(const Ceiling *ceiling);
/* Whether it depends on fresh counts of the users. Otherwise one every few seconds will do. */
bool ceiling_needs_users(const Ceiling *ceiling);
/* Whether it holds, or is about to if there is harm. */
bool ceiling_is_at_work(const Ceiling *ceiling);
/* Whether it has removed the queue, and the victim has done no better for that. */
bool ceiling_has_failed(const Ceiling *ceiling);
/* Whether the observations may stop. */
bool ceiling_is_calm(const Ceiling *ceiling);
