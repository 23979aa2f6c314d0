#include "control/estimate.h"

#include <math.h>

/* As shares of the model: within the first a measurement bears it out, and under the second it is a bad moment's. */
#define SAME 0.1
#define FAR_UNDER 0.25

Estimate estimate_new(const CostModel *base, bool base_fits) {
    return (Estimate){*base, base_fits, .shown = {base_fits, base_fits}};
}

static void note_adjustment(Estimate *estimate, const char *token) {
    estimate->learned = true;
    estimate->agreements = 0;
    estimate->adjustment = token;
    estimate->adjustments++;
}

void estimate_restore(Estimate *estimate, const CostModel *model) {
    estimate->model = *model;
    /* The file does not tell what was measured. A guess at the IOPS can be far off, but hardly one at the bandwidth. */
    estimate->shown[true] = true;
    note_adjustment(estimate, "restored");
}

bool estimate_is_known(const Estimate *estimate) {
    return estimate->learned || estimate->base_fits;
}

static bool is_large(Traffic traffic) {
    return prices_go_by_bytes(prices_of(traffic, 1));
}

/* The bandwidth for large requests, and the IOPS for small ones. */
static double figure_for(const CostModel *model, Traffic traffic, Direction direction) {
    const uint64_t figures[][N_DIRECTIONS] = {{model->rrandiops, model->wrandiops}, {model->rbps, model->wbps}};

    return (double)figures[is_large(traffic)][direction];
}

static double part_of_load(const Estimate *estimate, Traffic traffic, Direction direction) {
    Flow flow = traffic_flow(traffic, direction);

    return (is_large(traffic) ? flow.bytes : flow.requests) / traffic.seconds /
           figure_for(&estimate->model, traffic, direction);
}

static double load_of(const Estimate *estimate, Traffic traffic) {
    return part_of_load(estimate, traffic, READS) + part_of_load(estimate, traffic, WRITES);
}

bool estimate_is_far_above(const Estimate *estimate, Traffic saturated) {
    return estimate->shown[is_large(saturated)] && load_of(estimate, saturated) < FAR_UNDER;
}

double estimate_write_cost(const Estimate *estimate, Traffic saturated) {
    return figure_for(&estimate->model, saturated, READS) / figure_for(&estimate->model, saturated, WRITES);
}

/* Both directions move together, so that the model keeps the proportions of its calibration or profile. At first, those
 * are also the best guess for the other size of request. */
void estimate_learn(Estimate *estimate, Traffic saturated) {
    double load = load_of(estimate, saturated);
    CostModel old = estimate->model, scaled = model_scaled(&old, load);

    if (estimate_is_far_above(estimate, saturated))
        return;
    estimate->shown[is_large(saturated)] = true;
    if (estimate->learned && fabs(load - 1) <= SAME) {
        estimate->agreements++;
        return;
    }
    const CostModel *bytes = is_large(saturated) || !estimate_is_known(estimate) ? &scaled : &old,
                    *requests = is_large(saturated) && estimate_is_known(estimate) ? &old : &scaled;
    estimate->model = (CostModel){bytes->rbps, requests->rseqiops, requests->rrandiops,
                                  bytes->wbps, requests->wseqiops, requests->wrandiops};
    note_adjustment(estimate, !estimate->learned ? "learned" : load < 1 ? "lowered" : "raised");
}

const char *estimate_confidence(const Estimate *estimate) {
    static const char *const names[] = {"low", "medium", "high"};
    return estimate->learned ? names[MIN(estimate->agreements, 2)] : "none";
}
