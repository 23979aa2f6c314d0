#include "control/estimate.h"

#include <math.h>

#include "control/prices.h"

#define SAME 0.1
/* Half a second of traffic, in another mix than the last, is no more exact than this. */
#define AS_EXPECTED 0.25
#define FAR_UNDER 0.25

Estimate estimate_new(const CostModel *base, bool base_fits) {
    return (Estimate){capacity_new(base), base_fits, .shown = {base_fits, base_fits}};
}

static void note_adjustment(Estimate *estimate, const char *token) {
    estimate->learned = true;
    estimate->agreements = 0;
    estimate->adjustment = token;
    estimate->adjustments++;
}

void estimate_restore(Estimate *estimate, const CostModel *capacity) {
    capacity_set(&estimate->capacity, capacity);
    /* The file does not tell what was measured. A guess at the IOPS can be far off, but hardly one at the bandwidth. */
    estimate->shown[true] = true;
    note_adjustment(estimate, "restored");
}

bool estimate_is_known(const Estimate *estimate) {
    return estimate->learned || estimate->base_fits;
}

CostModel estimate_model(const Estimate *estimate) {
    return capacity_model(&estimate->capacity);
}

/* The disk's counters do not tell random requests from sequential ones, so this takes the kind that fits better. */
static double load_of(const Estimate *estimate, Traffic traffic) {
    CostModel model = estimate_model(estimate);
    double random = traffic_cost(&model, traffic, true) / traffic.seconds,
           sequential = traffic_cost(&model, traffic, false) / traffic.seconds;

    return fabs(sequential - 1) <= AS_EXPECTED && fabs(random - 1) > AS_EXPECTED ? sequential : random;
}

bool estimate_expects(const Estimate *estimate, Traffic saturated) {
    return estimate_is_known(estimate) && fabs(load_of(estimate, saturated) - 1) <= AS_EXPECTED;
}

bool estimate_is_far_above(const Estimate *estimate, Traffic saturated) {
    return estimate->shown[prices_go_by_bytes(prices_of(saturated))] && load_of(estimate, saturated) < FAR_UNDER;
}

void estimate_learn(Estimate *estimate, Traffic saturated) {
    double load = load_of(estimate, saturated);

    if (estimate_is_far_above(estimate, saturated))
        return;
    estimate->shown[prices_go_by_bytes(prices_of(saturated))] = true;
    if (estimate->learned && fabs(load - 1) <= SAME) {
        estimate->agreements++;
        return;
    }
    /* At first, the profile's proportions are the best guess for what the mix has left out. */
    if (estimate_is_known(estimate))
        capacity_scale_for(&estimate->capacity, saturated, load);
    else
        capacity_scale(&estimate->capacity, load);
    note_adjustment(estimate, !estimate->learned ? "learned" : load < 1 ? "lowered" : "raised");
}

const char *estimate_confidence(const Estimate *estimate) {
    static const char *const names[] = {"low", "medium", "high"};
    return estimate->learned ? names[MIN(estimate->agreements, 2)] : "none";
}
