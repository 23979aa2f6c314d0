#include "control/tuner.h"

#include <math.h>

/* As shares of the capacity. */
#define HOLD_GAIN 0.95
#define DRAIN_GAIN 0.7
/* The kernel lends unused shares with some loss, so a ceiling that binds is not quite reached. */
#define BINDING 0.85
/* Fewer requests than this in a disk are no standing queue. */
#define SHALLOW_DEPTH 4
#define FEWEST_REQUESTS 10
#define AGREEMENT 0.1

/* A probe that finds nothing costs about a second of high latency. It has to outlast a volume's short bursts. */
#define PROBE_INTERVAL 30.0
#define PROBE_GAP 5.0
#define PROBE_SECONDS 1.5
#define FIRST_STEP 1.25
#define LARGEST_STEP 4.0
#define WORTH_MEASURING 1.05

/* Bursts can be held back by a ceiling that their average never reaches, and so never has probed. */
#define NOTABLE_LOAD 0.25
#define TRUST_SECONDS 600.0
#define RELAX_INTERVAL 30.0

#define OBSERVE_INTERVAL 60.0
#define MEASURE_SECONDS 2.0
#define SETTLE_PATIENCE 20.0
#define LONGEST_RETREAT 300.0
#define SHORTEST_INTERVAL 0.25
#define CALM_SAMPLES 5

/* One observation, in the tuner's terms. */
typedef struct Reading {
    double now;
    Traffic traffic;
    double latency;
    double random_share; /* what the kernel charges, as a share of the price for random requests */
    bool queued, binding;
    bool telling; /* the model accounts for what kept the disk busy */
} Reading;

Tuner tuner_new(const CostModel *base, const CostModel *floor, bool base_fits, bool may_control) {
    Tuner tuner = {may_control, base_fits, {capacity_new(base, floor)}, .gain = HOLD_GAIN, .last_test = -INFINITY};

    if (base_fits)
        capacity_scale(&tuner.belief.capacity, 1 / HOLD_GAIN);
    return tuner;
}

static void note_adjustment(Tuner *tuner, const char *token) {
    tuner->adjustment = token;
    tuner->adjustments++;
}

void tuner_restore(Tuner *tuner, const CostModel *capacity) {
    capacity_set(&tuner->belief.capacity, capacity);
    tuner->belief.learned = true;
    note_adjustment(tuner, "restored");
}

static void enter(Tuner *tuner, TunerPhase phase, double gain) {
    tuner->phase = phase;
    tuner->gain = gain;
    tuner->elapsed = tuner->unsettled = 0;
    tuner->queued_samples = 0;
    tuner->sum = (Traffic){0};
}

static bool is_controlling(const Tuner *tuner) {
    return tuner->may_control && (tuner->belief.learned || tuner->gain != HOLD_GAIN);
}

static bool is_experimenting(const Tuner *tuner) {
    return tuner->phase != PHASE_WATCH && tuner->phase != PHASE_MEASURE;
}

static bool is_settled(double vrate) {
    return vrate == 0 || fabs(vrate - 1) <= 0.03;
}

static bool has_ceiling(const Tuner *tuner) {
    return tuner->may_control && (tuner->belief.learned || tuner->base_fits);
}

static double cost_of(const Belief *belief, Traffic traffic) {
    CostModel model = capacity_model(&belief->capacity, 1);
    return traffic_cost(&model, traffic, true);
}

/* How much of the believed capacity some traffic has used, while there was any. */
static double load_of(const Tuner *tuner, const Reading *reading, Traffic traffic, double seconds) {
    return cost_of(&tuner->belief, traffic) * reading->random_share / seconds;
}

static double latency_of(Traffic traffic) {
    return (traffic.reads.waited + traffic.writes.waited) / MAX(traffic_requests(traffic), 1);
}

static bool mix_differs(Traffic a, Traffic b) {
    if (traffic_requests(a) < FEWEST_REQUESTS || traffic_requests(b) < FEWEST_REQUESTS)
        return false;

    double reads = a.reads.requests / traffic_requests(a) - b.reads.requests / traffic_requests(b);
    double size = (traffic_bytes(a) + 1) / traffic_requests(a) / ((traffic_bytes(b) + 1) / traffic_requests(b));
    return fabs(reads) > 0.25 || size > 2 || size < 0.5;
}

/* cost.usage moves only once a period, so it is compared over a few seconds. */
static void weigh_charges(Tuner *tuner, const Observation *o, Reading *reading) {
    double random = traffic_cost(&o->model, o->traffic, true), fading = exp(-o->traffic.seconds / MEASURE_SECONDS);
    double least = random > 0 ? MIN(traffic_cost(&o->model, o->traffic, false) / random, 1) : 1;

    tuner->charged = tuner->charged * fading + o->charged * (o->vrate > 0 ? o->vrate : 1);
    tuner->chargeable = tuner->chargeable * fading + random;
    double share = tuner->chargeable > 0 ? tuner->charged / tuner->chargeable : 1;
    reading->random_share = CLAMP(share, least, 1);

    /* The root cgroup's I/O, as in a RAID rebuild, is neither charged nor throttled. Flushes and discards are free. */
    reading->telling =
        share >= 0.6 * least && o->traffic.flushes + o->traffic.discards <= 0.05 * traffic_requests(o->traffic);
}

static Reading take_reading(Tuner *tuner, const Observation *o) {
    Traffic traffic = o->traffic;
    Reading reading = {o->now, traffic, latency_of(traffic)};
    double rate = traffic_requests(traffic) / traffic.seconds;

    if (mix_differs(traffic, tuner->tested_mix))
        tuner->base_latency = 0;
    if (traffic_requests(traffic) >= FEWEST_REQUESTS)
        tuner->base_latency = MIN(tuner->base_latency, reading.latency);

    weigh_charges(tuner, o, &reading);
    /* A cap lets requests through in bursts, with an idle disk in between. */
    reading.queued = traffic_depth(traffic) > SHALLOW_DEPTH + 2 * tuner->base_latency * rate &&
                     traffic.busy >= 0.9 * traffic.seconds;
    reading.binding = has_ceiling(tuner) && load_of(tuner, &reading, traffic, traffic.seconds) >= BINDING * tuner->gain;
    return reading;
}

static void end_test(Tuner *tuner, const Reading *reading) {
    tuner->tested_mix = reading->traffic;
    tuner->last_test = reading->now;
    tuner->next_probe = reading->now + PROBE_INTERVAL;
    tuner->next_relaxing = reading->now + TRUST_SECONDS;
    enter(tuner, PHASE_WATCH, HOLD_GAIN);
}

static void raise_by(Tuner *tuner, Traffic mix, double factor) {
    capacity_scale_for(&tuner->belief.capacity, mix, factor);
    tuner->belief.learned = true;
    tuner->belief.agreements = 0;
    note_adjustment(tuner, "raised");
}

static void start_probe(Tuner *tuner, double step) {
    tuner->step = step;
    enter(tuner, PHASE_PROBE, HOLD_GAIN * step);
}

static void relax_if_untested(Tuner *tuner, const Reading *reading) {
    bool loaded = load_of(tuner, reading, reading->traffic, reading->traffic.seconds) >= NOTABLE_LOAD;

    tuner->loaded_samples = loaded && tuner->calm_samples > 0 ? tuner->loaded_samples + 1 : 0;
    if (tuner->next_relaxing == 0)
        tuner->next_relaxing = reading->now + TRUST_SECONDS;
    if (tuner->may_control && tuner->belief.learned && tuner->loaded_samples >= 3 &&
        reading->now >= tuner->next_relaxing) {
        raise_by(tuner, reading->traffic, 2);
        tuner->next_relaxing = reading->now + RELAX_INTERVAL;
    }
}

static void watch(Tuner *tuner, const Reading *reading) {
    bool due = reading->now >= tuner->next_probe ||
               (mix_differs(reading->traffic, tuner->tested_mix) && reading->now >= tuner->last_test + PROBE_GAP);

    /* This sample does not count: the queue may have formed within it, after a burst. */
    if (reading->queued && reading->telling && reading->now >= tuner->next_measurement)
        enter(tuner, PHASE_MEASURE, tuner->gain);
    else if ((!reading->queued || !reading->telling) && reading->binding && due) {
        tuner->latency_unprobed = reading->latency;
        start_probe(tuner, FIRST_STEP);
    } else
        relax_if_untested(tuner, reading);
}

static void accept(Tuner *tuner, const Reading *reading) {
    double change = cost_of(&tuner->untested, reading->traffic) / cost_of(&tuner->belief, reading->traffic);
    bool agrees = tuner->untested.learned && fabs(change - 1) <= AGREEMENT;

    /* Without control nothing is tested. */
    tuner->belief.agreements = !tuner->may_control ? 0 : agrees ? tuner->untested.agreements + 1 : 1;
    tuner->failed_tests = 0;
    if (!tuner->untested.learned)
        note_adjustment(tuner, "learned");
    else if (tuner->may_control || !agrees)
        note_adjustment(tuner, change < 1 ? "lowered" : "raised");
    else
        tuner->belief = tuner->untested;
    if (!tuner->may_control)
        tuner->next_measurement = reading->now + OBSERVE_INTERVAL;
    end_test(tuner, reading);
}

static void measure(Tuner *tuner, const Reading *reading) {
    if (!reading->queued || !reading->telling) {
        enter(tuner, tuner->gain > HOLD_GAIN ? PHASE_RELIEVE : PHASE_WATCH,
              tuner->gain > HOLD_GAIN ? DRAIN_GAIN : HOLD_GAIN);
        return;
    }
    if (tuner->elapsed < MEASURE_SECONDS || traffic_requests(tuner->sum) < FEWEST_REQUESTS)
        return;

    double factor = load_of(tuner, reading, tuner->sum, MIN(tuner->sum.busy, tuner->sum.seconds));
    tuner->untested = tuner->belief;
    /* At first the class's proportions are the best guess for what the mix has left out. */
    if (tuner->belief.learned || tuner->base_fits)
        capacity_scale_for(&tuner->belief.capacity, tuner->sum, factor);
    else
        capacity_scale(&tuner->belief.capacity, factor);
    tuner->belief.learned = true;

    tuner->latency_saturated = tuner->latency_last = latency_of(tuner->sum);
    if (tuner->may_control)
        enter(tuner, PHASE_DRAIN, DRAIN_GAIN);
    else
        accept(tuner, reading);
}

static void reject(Tuner *tuner, const Reading *reading) {
    tuner->belief = tuner->untested;
    if (reading->binding)
        tuner->base_latency = reading->latency;
    tuner->next_measurement = reading->now + fmin(exp2(tuner->failed_tests++), LONGEST_RETREAT);
    end_test(tuner, reading);
    tuner->next_probe = reading->now;
}

static void drain(Tuner *tuner, const Reading *reading) {
    bool fallen = reading->latency <= tuner->latency_saturated / 2;
    bool level = traffic_depth(reading->traffic) <= SHALLOW_DEPTH || reading->latency > 0.8 * tuner->latency_last;
    /* The queue holds as much work as its latency says. */
    double patience = 1 + 1.5 * tuner->latency_saturated / (1 - DRAIN_GAIN);

    tuner->latency_last = reading->latency;
    if (traffic_requests(reading->traffic) >= 1 && fallen && level) {
        tuner->base_latency = reading->latency;
        accept(tuner, reading);
    } else if (tuner->elapsed > MIN(patience, SETTLE_PATIENCE))
        reject(tuner, reading);
}

static void probe(Tuner *tuner, const Reading *reading) {
    /* A queue that tells nothing ends the probe only if the probe has caused it. */
    bool queued = reading->queued && (reading->telling || reading->latency > 2 * tuner->latency_unprobed);
    tuner->queued_samples = queued ? tuner->queued_samples + 1 : 0;
    bool gained = tuner->step > FIRST_STEP ||
                  load_of(tuner, reading, reading->traffic, reading->traffic.seconds) >= WORTH_MEASURING;

    /* A burst can flatter the sample in which the queue forms, so a gain needs a second one. */
    if (tuner->queued_samples >= (gained ? 2 : 1)) {
        tuner->belief.agreements += !gained && tuner->belief.learned;
        enter(tuner, gained ? PHASE_MEASURE : PHASE_RELIEVE, gained ? tuner->gain : DRAIN_GAIN);
    } else if (!queued && tuner->elapsed >= PROBE_SECONDS) {
        double load = load_of(tuner, reading, tuner->sum, tuner->sum.seconds);
        if (load >= BINDING * tuner->gain) {
            raise_by(tuner, tuner->sum, tuner->step);
            start_probe(tuner, MIN(tuner->step * tuner->step * FIRST_STEP, LARGEST_STEP));
            return;
        }
        /* Nobody wants more, so leave room above what they do want. */
        if (load > HOLD_GAIN * BINDING)
            raise_by(tuner, tuner->sum, load / (HOLD_GAIN * BINDING) * WORTH_MEASURING);
        end_test(tuner, reading);
    }
}

static void relieve(Tuner *tuner, const Reading *reading) {
    if (!reading->queued || tuner->elapsed >= MEASURE_SECONDS)
        end_test(tuner, reading);
}

void tuner_interrupt(Tuner *tuner) {
    if (tuner->phase == PHASE_DRAIN)
        tuner->belief = tuner->untested;
    enter(tuner, PHASE_WATCH, HOLD_GAIN);
}

void tuner_observe(Tuner *tuner, const Observation *observation) {
    static void (*const steps[])(Tuner *, const Reading *) = {watch, measure, drain, probe, relieve};
    if (!traffic_is_sound(observation->traffic))
        return;

    Reading reading = take_reading(tuner, observation);
    bool interesting =
        reading.binding || (reading.queued && (tuner->may_control || reading.now >= tuner->next_measurement));
    tuner->calm_samples = interesting ? 0 : tuner->calm_samples + 1;

    /* While the kernel moves the rate to ours, an experiment's ceiling is not the one that we have set. */
    if (is_experimenting(tuner) && !is_settled(observation->vrate)) {
        if ((tuner->unsettled += observation->traffic.seconds) > SETTLE_PATIENCE) {
            tuner_interrupt(tuner);
            end_test(tuner, &reading);
        }
        return;
    }
    tuner->elapsed += observation->traffic.seconds;
    tuner->sum = traffic_sum(tuner->sum, observation->traffic);
    steps[tuner->phase](tuner, &reading);
}

double tuner_interval(const Tuner *tuner) {
    if (!is_experimenting(tuner))
        return 1;
    if (tuner->unsettled > 0 && tuner->elapsed == 0)
        return SHORTEST_INTERVAL;

    /* Short, to keep an experiment's queue short-lived, but with enough requests to count. */
    CostModel model = capacity_model(&tuner->belief.capacity, 1);
    double cost = traffic_requests(tuner->tested_mix) > 0
                      ? traffic_cost(&model, tuner->tested_mix, true) / traffic_requests(tuner->tested_mix)
                      : 1 / (double)model.rrandiops;
    return CLAMP(60 * cost, SHORTEST_INTERVAL, 1);
}

bool tuner_is_calm(const Tuner *tuner) {
    return tuner->phase == PHASE_WATCH && tuner->calm_samples >= CALM_SAMPLES;
}

/* A second of either, in most of a minute, is enough. */
bool tuner_wants_a_look(const Tuner *tuner, Traffic traffic) {
    return traffic_depth(traffic) >= 0.25 ||
           (has_ceiling(tuner) && cost_of(&tuner->belief, traffic) >= 0.02 * traffic.seconds);
}

/* The model carries the ceiling, as the kernel follows a new model at once and new bounds only by 4% a period. */
bool tuner_ceiling(const Tuner *tuner, double vrate, CostModel *ret_model, CostQos *ret_qos) {
    if (!is_controlling(tuner))
        return false;

    CostModel capacity = capacity_model(&tuner->belief.capacity, 1);
    /* A rate that the profile has left low must not throttle on top of that. A high one comes down only once the
     * ceiling binds, and would then throttle too much, so we make up for it only while we watch closely. */
    bool make_up = !is_settled(vrate) && (vrate < 1 || is_experimenting(tuner));
    *ret_model = capacity_model(&tuner->belief.capacity, make_up ? tuner->gain / vrate : tuner->gain);
    *ret_qos = cost_qos_with_ceiling(&capacity, HUNDRED_PERCENT);
    ret_qos->min = ret_qos->max;
    return true;
}

static const Belief *tested_belief(const Tuner *tuner) {
    return tuner->phase == PHASE_DRAIN ? &tuner->untested : &tuner->belief;
}

bool tuner_result(const Tuner *tuner, CostModel *ret) {
    *ret = capacity_model(&tested_belief(tuner)->capacity, 1);
    return tested_belief(tuner)->learned;
}

const char *tuner_confidence(const Tuner *tuner) {
    static const char *const names[] = {"low", "medium", "high"};
    const Belief *belief = tested_belief(tuner);
    return belief->learned ? names[MIN(belief->agreements, 2)] : "none";
}
