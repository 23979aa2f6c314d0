#pragma once

/* Finds the height of a ceiling, and keeps it just under what the disk delivers.
 *
 *     DRAIN --the queue is gone--> STEADY --now and then--> PROBE --a queue begins--> RELIEVE --> STEADY
 *     DRAIN <--a queue stands again-- STEADY
 *
 * What a saturated disk completes is its capacity for that mix. DRAIN tests this: well under it the latency has to
 * fall, or the disk only serves many requests at once. It goes lower for as long as that helps, because a victim that
 * gets going changes the mix. PROBE lifts the ceiling until a queue begins to form, in case the disk can do more. */

#include "control/prices.h"

typedef enum HoldPhase {
    PHASE_DRAIN,
    PHASE_STEADY,
    PHASE_PROBE,
    PHASE_RELIEVE,
} HoldPhase;

/* Times are seconds. */
typedef struct Observation {
    double now;
    Traffic traffic;
    double charged; /* what IOCost's cost.usage has gained under a ceiling; one that binds makes it a second a second */
} Observation;

/* The kernel lends unused shares with some loss, so a ceiling that binds is not quite used up. */
#define BINDING 0.85
/* Fewer say nothing of a disk's speed. */
#define FEWEST_REQUESTS 10
/* A mean number of requests in the disk that is no queue. */
#define SHALLOW_DEPTH 2.0
#define USUAL_INTERVAL 0.5

/* Larger requests make IOCost overshoot between unequal weights, and a victim wait behind each. A disk that is done
 * with each of its requests this quickly keeps their size. */
#define SMALL_REQUEST_KIB 256
#define QUICK_REQUEST_SECONDS 0.001

/* Several observations taken together. */
typedef struct Stretch {
    Traffic traffic;
    double charged;
} Stretch;

typedef struct Hold {
    Prices prices;
    double target; /* the share of the capacity that the steady ceiling lets through; the caller sets it */
    double level;  /* that share now */
    double trim;   /* makes up for what the kernel charges differently */
    bool elastic;  /* the disk completes about as much under a lower ceiling, so throughput cannot steer it upwards */
    bool small_requests;
    bool proven; /* a drain has worked */
    bool futile; /* the first one has not, or no ceiling reaches the flood */

    HoldPhase phase;
    double elapsed; /* in this phase */
    Stretch window; /* what is being measured */
    bool paused;    /* within the window, whose throughput is then too low to steer by */
    Stretch queued; /* since a queue has begun to stand */
    Traffic last;
    unsigned streak; /* of observations with a queue */

    Traffic saturated; /* what the prices come from */
    Prices earlier;    /* the prices before those */
    unsigned cuts;     /* in this drain */
    double backlog;    /* seconds of work that it began with */

    Traffic calm;       /* with no queue */
    bool has_idle_time; /* under the drain's ceiling, or a little lower */
    double steady_busy;
    Prices best; /* since the last probe that has found a queue */
    double next_probe, probe_interval, last_raised;
} Hold;

/* Takes what the disk has completed while it was saturated. */
Hold hold_new(Traffic saturated);

/* Slow means that requests take notably longer than they do on the idle disk. */
void hold_observe(Hold *hold, const Observation *observation, bool slow);

/* How long the next observation should take. */
double hold_interval(const Hold *hold);

typedef struct Ceiling {
    CostModel model;
    CostQos qos;
} Ceiling;

/* What the kernel should have, given the vrate that it had when the hold began. */
Ceiling hold_ceiling(const Hold *hold, uint64_t vrate);
