#include "control/guard.h"

#include <math.h>

#define INTERVAL 0.5
#define SHORTEST_INTERVAL 0.1
#define FEWEST_REQUESTS 10
#define CALM_SECONDS 5.0
/* As mean numbers of requests in the disk. */
#define IN_USE_DEPTH 0.02
#define SHALLOW_DEPTH 2.0
#define DEEP_DEPTH 4.0
/* A smaller rise in latency is not worth any throughput. */
#define NOTABLE_DELAY 0.0005

#define MEASURE_SECONDS 2.0
#define LESSON_INTERVAL 60.0
#define FIRST_DRAIN_LEVEL 0.5
#define DRAIN_LEVEL 0.7
#define LONGEST_DRAIN 15.0
/* The kernel lends unused shares with some loss, so a ceiling that binds is not quite used up. */
#define BINDING 0.85
#define TRIM_SECONDS 3.0
#define UNUSED_SECONDS 20.0
#define WORSE_SECONDS 6.0
#define FIRST_RETREAT 15.0
#define LONGEST_RETREAT 300.0

/* A probe has to outlast the short bursts that a capped volume allows. */
#define PROBE_SECONDS 1.5
#define PROBE_INTERVAL 15.0
#define LONGEST_PROBE_INTERVAL 240.0
#define FIRST_STEP 1.15
#define LATER_STEP 1.3
#define BURST_ALLOWANCE 0.96

/* Larger requests make IOCost overshoot between unequal weights, and a victim wait behind each. */
#define SMALL_REQUEST_KIB 256
/* Twice this is the kernel's period. With a shorter one it overshoots. */
#define HALF_PERIOD_USEC 25000

Guard guard_new(Estimate estimate) {
    return (Guard){.estimate = estimate,
                   .contention = contention_new(),
                   .unloaded = {INFINITY, INFINITY},
                   .saturated_since = INFINITY,
                   .last_active = -INFINITY};
}

void guard_clear(Guard *guard) {
    contention_clear(&guard->contention);
}

static Flow flow_of(Traffic traffic, Direction direction) {
    return direction == READS ? traffic.reads : traffic.writes;
}

static double latency_of(Traffic traffic) {
    return (traffic.reads.waited + traffic.writes.waited) / fmax(traffic_requests(traffic), 1);
}

/* It follows a fall at once and a rise slowly, since too low a figure only costs a test. */
static void note_unloaded_latency(Guard *guard, Traffic traffic) {
    if (traffic_depth(traffic) * traffic.seconds > SHALLOW_DEPTH * traffic.busy ||
        traffic.busy > 0.75 * traffic.seconds)
        return;

    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        Flow flow = flow_of(traffic, d);
        if (flow.requests >= 3)
            guard->unloaded[d] = fmin(flow.waited / flow.requests, 1.02 * guard->unloaded[d] + 1e-6);
    }
}

static bool is_slow(const Guard *guard, Traffic traffic, Direction direction) {
    double unloaded = guard->unloaded[isinf(guard->unloaded[direction]) ? !direction : direction];
    Flow flow = flow_of(traffic, direction);

    return flow.requests == 0 || flow.waited / flow.requests > (isinf(unloaded) ? 0 : 2 * unloaded) + NOTABLE_DELAY;
}

static bool is_saturated(const Guard *guard, Traffic traffic) {
    return traffic.busy >= 0.85 * traffic.seconds &&
           (traffic_requests(traffic) == 0 || (traffic.reads.requests > 0 && is_slow(guard, traffic, READS)) ||
            (traffic.writes.requests > 0 && is_slow(guard, traffic, WRITES)));
}

static void start_window(Guard *guard) {
    guard->window = (Traffic){0};
    guard->charged = 0;
}

static void enter(Guard *guard, GuardPhase phase, double level) {
    guard->phase = phase;
    guard->hold.level = level;
    guard->elapsed = 0;
    guard->streak = 0;
    start_window(guard);
}

void guard_let_go(Guard *guard) {
    enter(guard, PHASE_WATCH, 0);
    guard->saturated_since = INFINITY;
    guard->counted_in_flood = false;
}

static void stand_back(Guard *guard, Retreat why, double now) {
    guard->retreat = why;
    guard->next_attempt = now + fmin(FIRST_RETREAT * exp2(guard->failures++), LONGEST_RETREAT);
    guard_let_go(guard);
}

static void start_holding(Guard *guard, double agreement, double now) {
    const Tenant *victim = guard->contention.victim;
    Prices prices = prices_sped_up(prices_of(guard->window), agreement > 0 ? 1 / agreement : 1);

    guard->hold = (Hold){.prices = prices,
                         .trim = 1,
                         .saturated = guard->window,
                         .probe_interval = PROBE_INTERVAL,
                         .last_raised = -INFINITY,
                         .last_used = now,
                         .victim = victim,
                         .unaided_requests = fmin(victim->requests, user_requests(&victim->last)),
                         .unaided_stall = fmax(victim->stalled, victim->last.stalled),
                         .worse_since = INFINITY};
    guard->retreat = RETREAT_NONE;
    guard->holds++;
    enter(guard, PHASE_DRAIN, FIRST_DRAIN_LEVEL);
}

static void watch(Guard *guard, const Observation *o) {
    if (!is_saturated(guard, o->traffic)) {
        note_unloaded_latency(guard, o->traffic);
        guard_let_go(guard);
        return;
    }
    /* The queue may have formed within this sample, after a burst. */
    if (isinf(guard->saturated_since)) {
        guard->saturated_since = o->now;
        start_window(guard);
        return;
    }
    if (traffic_requests(guard->window) < FEWEST_REQUESTS)
        return;

    const bool slow[] = {is_slow(guard, guard->window, READS), is_slow(guard, guard->window, WRITES)};
    double agreement = estimate_agreement(&guard->estimate, guard->window);
    bool measured = guard->window.seconds >= MEASURE_SECONDS - SHORTEST_INTERVAL;

    if (guard->may_hold && guard->counted_in_flood && (measured || agreement > 0) && o->now >= guard->next_attempt &&
        contention_cast(&guard->contention, slow)) {
        start_holding(guard, measured ? 0 : agreement, o->now);
        return;
    }
    if (measured && o->now >= guard->next_lesson && traffic_depth(guard->window) >= DEEP_DEPTH) {
        estimate_learn(&guard->estimate, guard->window);
        guard->next_lesson = o->now + LESSON_INTERVAL;
    }
    /* Older traffic fades, since the mix may change before a victim comes. */
    if (measured)
        guard->window = traffic_scaled(guard->window, MEASURE_SECONDS / guard->window.seconds);
}

/* Work that the weights favour gives up only half as much for its inferiors. */
static double holding_level(const Guard *guard) {
    return 1 - guard->headroom / (contention_flood_outranks(&guard->contention) ? 2 : 1);
}

static double usage_of(const Guard *guard) {
    return guard->charged / guard->window.seconds;
}

static void trim_by(Hold *hold, double factor) {
    hold->trim = CLAMP(hold->trim * factor, 0.2, 2);
}

static void end_drain(Guard *guard, const Observation *o) {
    guard->hold.base_latency = latency_of(o->traffic);
    guard->hold.has_idle_time = o->traffic.busy < 0.85 * o->traffic.seconds;
    guard->hold.next_probe = o->now + guard->hold.probe_interval;
    guard->hold.proven = true;
    enter(guard, PHASE_HOLD, holding_level(guard));
}

static void drain(Guard *guard, const Observation *o) {
    Hold *hold = &guard->hold;
    double latency = latency_of(o->traffic), before = latency_of(hold->saturated);
    double load = prices_load(hold->prices, o->traffic), usage = o->charged / o->traffic.seconds;
    bool steady = traffic_depth(o->traffic) <= SHALLOW_DEPTH ||
                  (guard->elapsed > o->traffic.seconds && latency > 0.8 * latency_of(guard->last));
    bool idles = o->traffic.busy < 0.85 * o->traffic.seconds;

    if (steady && (idles || (traffic_requests(o->traffic) > 0 && latency <= 0.6 * before))) {
        if (!hold->proven)
            estimate_learn(&guard->estimate, hold->saturated);
        end_drain(guard, o);
    } else if (guard->elapsed >
               fmin(2 + 2 * before / (1 - hold->level), LONGEST_DRAIN)) { /* time for all that queued */
        if (!hold->proven) {
            stand_back(guard, RETREAT_NO_QUEUE, o->now);
            return;
        }
        /* This latency is not the flood's doing, so a lower ceiling would buy nothing. */
        hold->prices = hold->untested;
        end_drain(guard, o);
    } else if (usage < 0.75 && load > hold->level)
        trim_by(hold, fmax(usage, 0.5) * hold->level / load); /* flushes, for one, are free */
}

/* How many times as deep the queue is as one that would be harmless. */
static double queue_excess(const Hold *hold, Traffic traffic) {
    if (traffic.busy < 0.9 * traffic.seconds)
        return 0;
    return traffic_depth(traffic) /
           (1.5 * hold->base_latency * traffic_requests(traffic) / traffic.seconds + SHALLOW_DEPTH);
}

/* A flood with a request or two in flight can saturate a disk without a deep queue. */
static bool has_queue(const Hold *hold, const Observation *o) {
    return queue_excess(hold, o->traffic) > 1 || (hold->has_idle_time && o->traffic.busy >= 0.98 * o->traffic.seconds &&
                                                  o->charged < 0.95 * o->traffic.seconds);
}

static void measure_again(Guard *guard, double now) {
    Hold *hold = &guard->hold;
    double load = prices_load(hold->prices, guard->window);
    Prices prices = prices_of(guard->window);

    if (prices_go_by_bytes(prices) != prices_go_by_bytes(hold->prices))
        hold->trim = 1;
    else if (load > hold->level && usage_of(guard) >= BINDING)
        trim_by(hold, hold->level / load);
    /* A write cache takes more for a while, and makes the victim pay for it later. */
    if (now - hold->last_raised < 2 * PROBE_INTERVAL)
        hold->probe_interval = fmin(2 * hold->probe_interval, LONGEST_PROBE_INTERVAL);

    hold->untested = hold->prices;
    hold->prices = prices;
    hold->saturated = guard->window;
    enter(guard, PHASE_DRAIN, DRAIN_LEVEL);
}

/* The measured throughput is what counts. Each new model freezes the queue, so small errors are left. */
static void steer(Guard *guard) {
    Hold *hold = &guard->hold;
    double load = prices_load(hold->prices, guard->window), usage = usage_of(guard);

    if (usage >= BINDING && load > 0 && fabs(load / hold->level - 1) > 0.04)
        trim_by(hold, CLAMP(hold->level / load, 0.7, 1.1));
    else if (usage < BINDING && load > 1.04 * hold->level)
        trim_by(hold, fmax(usage, 0.5) * hold->level / load);
    hold->level = holding_level(guard);
    start_window(guard);
}

static void start_probe(Guard *guard, double step) {
    guard->hold.step = step;
    enter(guard, PHASE_PROBE, step);
}

static void keep_holding(Guard *guard, const Observation *o) {
    Hold *hold = &guard->hold;

    if (has_queue(hold, o)) {
        if (guard->streak++ == 0)
            start_window(guard);
        else if (guard->window.seconds >= 2 * INTERVAL - SHORTEST_INTERVAL &&
                 traffic_requests(guard->window) >= FEWEST_REQUESTS)
            measure_again(guard, o->now);
    } else if (guard->streak > 0) {
        guard->streak = 0;
        start_window(guard);
    } else if (o->now >= hold->next_probe && o->charged >= BINDING * o->traffic.seconds)
        start_probe(guard, FIRST_STEP);
    else if (guard->window.seconds >= TRIM_SECONDS)
        steer(guard);
}

static void probe(Guard *guard, const Observation *o) {
    Hold *hold = &guard->hold;
    double excess = queue_excess(hold, o->traffic), load = prices_load(hold->prices, guard->window);

    guard->streak = excess > 1 ? guard->streak + 1 : 0;
    bool queued = guard->streak >= 2 || excess > 2;
    if (!queued && guard->elapsed < PROBE_SECONDS)
        return;

    bool saturated =
        queued || (hold->has_idle_time && guard->window.busy >= 0.99 * guard->window.seconds && usage_of(guard) < 0.95);
    if (!saturated && load * BURST_ALLOWANCE > 1.02) {
        hold->prices = prices_sped_up(hold->prices, fmin(load, hold->step) * BURST_ALLOWANCE);
        hold->last_raised = o->now;
        if (usage_of(guard) >= BINDING) {
            start_probe(guard, LATER_STEP);
            return;
        }
    }
    /* After a large step, a small one may still fit. */
    hold->next_probe = o->now + (hold->step > FIRST_STEP ? PROBE_SECONDS : hold->probe_interval);
    enter(guard, PHASE_HOLD, holding_level(guard));
}

/* A victim can wait for the flood itself, as for a journal that they share. Then a ceiling only makes it wait longer.
 * One that has less to do is slower too, but its requests are quick. */
static bool victim_does_worse(const Guard *guard) {
    const Hold *hold = &guard->hold;
    const Tenant *victim = guard->contention.victim;

    return victim == hold->victim && victim->streak > 0 && victim->requests < 0.8 * hold->unaided_requests &&
           victim->stalled * hold->unaided_requests >= 0.7 * hold->unaided_stall * victim->requests &&
           hold->unaided_stall > 0;
}

/* Returns whether the ceiling stays. */
static bool review(Guard *guard, const Observation *o) {
    Hold *hold = &guard->hold;
    double usage = o->charged / o->traffic.seconds;

    if (usage >= 0.5 || o->traffic.busy >= 0.9 * o->traffic.seconds)
        hold->last_used = o->now;
    hold->worse_since = victim_does_worse(guard) ? fmin(hold->worse_since, o->now) : INFINITY;
    if (o->now - hold->worse_since >= WORSE_SECONDS)
        stand_back(guard, RETREAT_NO_GAIN, o->now);
    /* Once the flood has gone, it is the victim whom the ceiling holds back. */
    else if (!contention_lingers(&guard->contention) || o->now - hold->last_used > UNUSED_SECONDS ||
             (usage >= BINDING && !contention_flood_is_active(&guard->contention))) {
        guard->failures = 0;
        guard_let_go(guard);
    }
    return guard->phase != PHASE_WATCH;
}

void guard_count(Guard *guard, const GPtrArray *users, double now) {
    guard->counted_in_flood = guard->contention.counted >= guard->saturated_since;
    contention_count(&guard->contention, users, now);
    if (guard->phase != PHASE_WATCH)
        contention_follow(&guard->contention);
}

void guard_observe(Guard *guard, const Observation *observation) {
    Hold *hold = &guard->hold;
    if (!traffic_is_sound(observation->traffic))
        return;
    if (traffic_depth(observation->traffic) >= IN_USE_DEPTH || is_saturated(guard, observation->traffic))
        guard->last_active = observation->now;

    guard->elapsed += observation->traffic.seconds;
    guard->window = traffic_sum(guard->window, observation->traffic);
    guard->charged += observation->charged;
    if (guard->phase == PHASE_WATCH)
        watch(guard, observation);
    else if (review(guard, observation))
        (guard->phase == PHASE_DRAIN ? drain : guard->phase == PHASE_HOLD ? keep_holding : probe)(guard, observation);

    if (guard->phase == PHASE_WATCH &&
        (observation->now > guard->next_attempt + CALM_SECONDS || guard_is_calm(guard, observation->now)))
        guard->retreat = RETREAT_NONE;
    /* A fast disk is done with a large request soon enough. */
    hold->small_requests = hold->small_requests || (prices_go_by_bytes(hold->prices) &&
                                                    hold->prices.byte * SMALL_REQUEST_KIB * 1024 > 2 * NOTABLE_DELAY);
    guard->last = observation->traffic;
}

bool guard_glance(Guard *guard, Traffic traffic) {
    if (!traffic_is_sound(traffic))
        return false;
    note_unloaded_latency(guard, traffic);
    return traffic_depth(traffic) >= IN_USE_DEPTH;
}

double guard_interval(const Guard *guard) {
    if (guard->phase != PHASE_PROBE)
        return INTERVAL;
    /* Short, to end the probe's queue early, but with enough requests to count. */
    return CLAMP(FEWEST_REQUESTS * guard->last.seconds / fmax(traffic_requests(guard->last), 1), SHORTEST_INTERVAL,
                 INTERVAL);
}

bool guard_needs_users(const Guard *guard) {
    return guard->may_hold && (guard->phase != PHASE_WATCH || !isinf(guard->saturated_since));
}

bool guard_is_calm(const Guard *guard, double now) {
    return guard->phase == PHASE_WATCH && now - guard->last_active >= CALM_SECONDS;
}

/* The model carries the ceiling, and the rate is pinned where it is. The kernel follows a new model at once, but new
 * bounds only by 4% a period. */
bool guard_ceiling(const Guard *guard, uint64_t vrate, Ceiling *ret) {
    const Hold *hold = &guard->hold;

    if (guard->phase == PHASE_WATCH)
        return false;
    *ret = (Ceiling){prices_model(hold->prices, hold->level * hold->trim, (double)vrate / HUNDRED_PERCENT),
                     {.rlat = HALF_PERIOD_USEC, .wlat = HALF_PERIOD_USEC, .min = vrate, .max = vrate},
                     hold->small_requests ? SMALL_REQUEST_KIB : 0};
    return true;
}
