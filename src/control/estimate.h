#pragma once

/* The last good model of a disk, from a calibration, the hardware database or its earlier floods. It limits nothing. It
 * gives a ceiling its first price of a write, and tells a bad moment from the disk's usual speed. */

#include "control/prices.h"

typedef struct Estimate {
    CostModel model;
    bool base_fits;         /* it has started from a model of this disk, and not from a profile */
    bool learned;           /* from this disk's traffic, now or in an earlier boot */
    bool shown[2];          /* whether its figures for small and for large requests are more than a guess */
    unsigned agreements;    /* measurements in a row that have borne it out */
    const char *adjustment; /* the last, as a public token; NULL before the first */
    unsigned adjustments;
} Estimate;

Estimate estimate_new(const CostModel *base, bool base_fits);
void estimate_restore(Estimate *estimate, const CostModel *model);

/* These take what the disk has completed while it was saturated. Far less than it has shown is never learned: that
 * comes from a bad moment, as when credits have run out or the CPUs are too busy to hand the requests over. */
void estimate_learn(Estimate *estimate, Traffic saturated);
bool estimate_is_far_above(const Estimate *estimate, Traffic saturated);
double estimate_write_cost(const Estimate *estimate, Traffic saturated);

bool estimate_is_known(const Estimate *estimate);
/* "none", "low", "medium" or "high" */
const char *estimate_confidence(const Estimate *estimate);
