#pragma once

/* Learns a disk's capacity from the traffic that it gets anyway, and holds a ceiling just under it.
 *
 * Only a standing queue shows that the disk is the limit, and only then is what it completes its capacity. So a ceiling
 * or a cap, which leaves the queue empty, can never lower the estimate. A deep queue can also be a disk that serves
 * many requests at once. Each estimate is therefore put to the test: a little below it the latency has to collapse, or
 * the estimate is dropped. While the ceiling binds, it is raised now and then until a queue forms.
 *
 *     WATCH --queue--> MEASURE --2 s--> DRAIN --latency falls, or not--> WATCH
 *     WATCH --ceiling binds--> PROBE --queue, no gain--> RELIEVE --> WATCH
 *                              PROBE --queue, after a gain--> MEASURE */

#include "control/capacity.h"

typedef enum TunerPhase {
    PHASE_WATCH,
    PHASE_MEASURE,
    PHASE_DRAIN,
    PHASE_PROBE,
    PHASE_RELIEVE,
} TunerPhase;

/* What a failed test takes back. */
typedef struct Belief {
    Capacity capacity;
    bool learned;        /* from this disk, now or in an earlier boot */
    unsigned agreements; /* tests in a row that have borne it out */
} Belief;

typedef struct Tuner {
    bool may_control;
    bool base_fits; /* the base is a model of this disk, so its ceiling is worth probing */
    Belief belief, untested;
    const char *adjustment; /* the last, as a public token; NULL before the first */
    unsigned adjustments;

    TunerPhase phase;
    double gain;    /* the ceiling, as a share of the capacity */
    double elapsed; /* in this phase */
    double unsettled;
    Traffic sum; /* over this phase */
    double latency_saturated, latency_unprobed, latency_last;
    double step; /* of the probe */
    unsigned queued_samples, calm_samples, loaded_samples;

    double base_latency; /* that a test has shown not to be queueing */
    Traffic tested_mix;
    double next_probe, next_measurement, next_relaxing, last_test;
    unsigned failed_tests;
    double charged, chargeable; /* the kernel's cost.usage and our own sum for it, fading */
} Tuner;

/* Times are seconds. */
typedef struct Observation {
    double now;
    Traffic traffic;
    CostModel model; /* in the kernel meanwhile */
    double charged;  /* what cost.usage has gained: the model's price, divided by the vrate */
    double vrate;    /* 1 is all of the model */
} Observation;

/* With base_fits, the base is the ceiling that is in force. */
Tuner tuner_new(const CostModel *base, const CostModel *floor, bool base_fits, bool may_control);

/* Starts from an earlier boot's result, which the first load puts to the test. */
void tuner_restore(Tuner *tuner, const CostModel *capacity);

void tuner_observe(Tuner *tuner, const Observation *observation);

/* Ends an experiment whose samples would be someone else's doing. */
void tuner_interrupt(Tuner *tuner);

/* How long the next observation should take. */
double tuner_interval(const Tuner *tuner);

/* Nothing queues and nothing is held back, so sampling can stop. */
bool tuner_is_calm(const Tuner *tuner);

/* Whether the average of a long stretch without samples hints at a queue, or at a ceiling that has bound. */
bool tuner_wants_a_look(const Tuner *tuner, Traffic traffic);

/* What the kernel should have, at its present vrate. False while the base stays in force. */
bool tuner_ceiling(const Tuner *tuner, double vrate, CostModel *ret_model, CostQos *ret_qos);

/* The tested capacity. False while there is none. */
bool tuner_result(const Tuner *tuner, CostModel *ret);

/* "none", "low", "medium" or "high" */
const char *tuner_confidence(const Tuner *tuner);
