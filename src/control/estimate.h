#pragma once

/* What is believed of a disk's capacity, from a calibration, the hardware database or its earlier floods. It limits
 * nothing. It only lets a ceiling be set sooner, when the disk does as expected. */

#include "control/capacity.h"

typedef struct Estimate {
    Capacity capacity;
    bool base_fits;         /* it has started from a model of this disk, and not from a profile */
    bool learned;           /* from this disk's traffic, now or in an earlier boot */
    bool shown[2];          /* whether its figures for small and for large requests are more than a guess */
    unsigned agreements;    /* measurements in a row that have borne it out */
    const char *adjustment; /* the last, as a public token; NULL before the first */
    unsigned adjustments;
} Estimate;

Estimate estimate_new(const CostModel *base, bool base_fits);
void estimate_restore(Estimate *estimate, const CostModel *capacity);

/* These take what the disk has completed while it was saturated. Far less than it has shown is never learned: that
 * comes from a bad moment, as when credits have run out or the CPUs are too busy to hand the requests over. */
void estimate_learn(Estimate *estimate, Traffic saturated);
bool estimate_expects(const Estimate *estimate, Traffic saturated);
bool estimate_is_far_above(const Estimate *estimate, Traffic saturated);

bool estimate_is_known(const Estimate *estimate);
CostModel estimate_model(const Estimate *estimate);
/* "none", "low", "medium" or "high" */
const char *estimate_confidence(const Estimate *estimate);
