#include "control/guard.h"

#include <math.h>

#define CALM_SECONDS 5.0
/* As mean numbers of requests in the disk. */
#define IN_USE_DEPTH 0.02
#define DEEP_DEPTH 4.0
/* A smaller rise in latency is not worth any throughput. */
#define NOTABLE_DELAY 0.0005

#define MEASURE_SECONDS 1.4
#define STALLED_FACTOR 2.0
#define STALL_SECONDS 7.0
#define LESSON_INTERVAL 60.0
#define BRACE_PAUSE 60.0
#define UNUSED_SECONDS 20.0
#define WORSE_SECONDS 6.0
#define CONVINCING_FAILURES 3
#define FIRST_RETEST 4.0
#define FIRST_RETREAT 15.0
#define LONGEST_RETREAT 300.0

Guard guard_new(Estimate estimate) {
    return (Guard){.estimate = estimate,
                   .contention = contention_new(),
                   .unloaded = {INFINITY, INFINITY},
                   .last_active = -INFINITY,
                   .saturated_since = INFINITY};
}

void guard_clear(Guard *guard) {
    contention_clear(&guard->contention);
}

static Flow flow_of(Traffic traffic, Direction direction) {
    return direction == READS ? traffic.reads : traffic.writes;
}

/* It follows a fall at once and a rise slowly, since too low a figure only costs a test. */
static void note_unloaded_latency(Guard *guard, Traffic traffic) {
    if (traffic_depth(traffic) > SHALLOW_DEPTH * traffic_busy(traffic) || traffic_busy(traffic) >= SATURATED_BUSY)
        return;

    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        Flow flow = flow_of(traffic, d);
        if (flow.requests >= 3)
            guard->unloaded[d] = fmin(flow.waited / flow.requests, 1.02 * guard->unloaded[d] + 1e-6);
    }
}

/* A direction in which nothing is completed may be stuck. */
static bool is_slow(const Guard *guard, Traffic traffic, Direction direction) {
    double unloaded = guard->unloaded[isinf(guard->unloaded[direction]) ? !direction : direction];
    Flow flow = flow_of(traffic, direction);

    return flow.requests == 0 || flow.waited / flow.requests > (isinf(unloaded) ? 0 : 2 * unloaded) + NOTABLE_DELAY;
}

static bool is_any_slow(const Guard *guard, Traffic traffic) {
    return traffic_requests(traffic) == 0 || (traffic.reads.requests > 0 && is_slow(guard, traffic, READS)) ||
           (traffic.writes.requests > 0 && is_slow(guard, traffic, WRITES));
}

static bool is_saturated(const Guard *guard, Traffic traffic) {
    /* A flood that syncs leaves gaps now and then, and one that has just begun shows only in what is in flight. */
    bool goes_on =
        !isinf(guard->saturated_since) && traffic_depth(traffic) >= SHALLOW_DEPTH && traffic_busy(traffic) >= 0.7;
    bool begins = isinf(guard->saturated_since) && traffic.in_flight >= 4 * DEEP_DEPTH;

    return (traffic_busy(traffic) >= SATURATED_BUSY || goes_on || begins) && is_any_slow(guard, traffic);
}

static void watch_afresh(Guard *guard) {
    guard->holding = guard->counted_in_flood = false;
    guard->saturated_since = INFINITY;
}

void guard_let_go(Guard *guard) {
    watch_afresh(guard);
    guard->braced = false;
}

static void stand_back(Guard *guard, Retreat why, double now) {
    guard->retreat = why;
    if (now > guard->next_attempt + LONGEST_RETREAT)
        guard->failures = 0;
    guard->next_attempt = now + fmin(FIRST_RETREAT * exp2(guard->failures++), LONGEST_RETREAT);
    watch_afresh(guard);
}

static void start_holding(Guard *guard, double now) {
    const Tenant *victim = guard->contention.victim;

    guard->hold = hold_new(guard->saturated);
    guard->unaided = (Unaided){victim, fmin(victim->requests, user_requests(&victim->last)),
                               fmax(victim->stalled, victim->last.stalled)};
    guard->holding = true;
    guard->worse_for = guard->doubted_for = 0;
    guard->last_used = now;
    guard->retreat = RETREAT_NONE;
    guard->holds++;
}

static void watch(Guard *guard, const Observation *o) {
    if (!is_saturated(guard, o->traffic)) {
        note_unloaded_latency(guard, o->traffic);
        guard->calm = o->traffic;
        watch_afresh(guard);
        return;
    }
    /* This observation does not count: the queue may have formed within it, after a burst. */
    if (isinf(guard->saturated_since)) {
        guard->saturated_since = o->now;
        guard->saturated = (Traffic){0};
        return;
    }
    /* Older traffic fades, since the mix may change before a victim comes. */
    if (guard->saturated.seconds >= MEASURE_SECONDS && traffic_requests(guard->saturated) >= 2 * FEWEST_REQUESTS)
        guard->saturated = traffic_scaled(guard->saturated, 0.95 * MEASURE_SECONDS / guard->saturated.seconds);

    Traffic traffic = guard->saturated = traffic_sum(guard->saturated, o->traffic);
    if (traffic_requests(traffic) < FEWEST_REQUESTS)
        return;

    const bool slow[] = {is_slow(guard, traffic, READS), is_slow(guard, traffic, WRITES)};
    bool measured = traffic.seconds >= MEASURE_SECONDS;
    bool sure = measured || estimate_expects(&guard->estimate, traffic);

    /* A disk that does less than it has just done at ease has most likely stalled for a moment. */
    if (guard->calm.seconds > 0 && prices_load(prices_of(traffic), guard->calm) > STALLED_FACTOR &&
        o->now - guard->saturated_since < STALL_SECONDS)
        return;

    if (guard->may_hold && guard->counted_in_flood && sure && o->now >= guard->next_attempt &&
        contention_cast(&guard->contention, slow))
        start_holding(guard, o->now);
    else if (measured && o->now >= guard->next_lesson && traffic_depth(traffic) >= DEEP_DEPTH) {
        estimate_learn(&guard->estimate, traffic);
        guard->next_lesson = o->now + LESSON_INTERVAL;
    }
}

/* A victim can wait for the flood itself, as for a journal that they share. Then a ceiling only makes it wait longer.
 * One that has less to do is slower too, but its requests are quick. Waiting for a journal is no stall, however, so a
 * large loss counts by itself. */
static bool victim_does_worse(const Guard *guard) {
    const Unaided *before = &guard->unaided;
    const Tenant *victim = guard->contention.victim;
    bool waits_as_long =
        victim->stalled > 0 && victim->stalled * before->requests >= 0.7 * before->stalled * victim->requests;

    return victim == before->victim && victim->last_waited == guard->contention.counted &&
           victim->requests < (waits_as_long ? 0.9 : 0.5) * before->requests;
}

static bool is_needed(const Guard *guard, const Observation *o) {
    /* Once the flood has gone, it is the victim whom the ceiling holds back. */
    if (o->charged >= BINDING * o->traffic.seconds && !contention_flood_is_active(&guard->contention))
        return false;
    return contention_lingers(&guard->contention) && o->now - guard->last_used <= UNUSED_SECONDS;
}

/* If the throughput has halved and the latency has stayed, that is the disk's own and needs no further test. One such
 * result may be chance, and would leave the victim unprotected for as long as the flood lasts. */
static void note_flat_latency(Guard *guard, Traffic traffic) {
    if (guard->failures + 1 < CONVINCING_FAILURES || guard->hold.proven ||
        prices_load(guard->hold.prices, traffic) > 1.2 * guard->hold.level ||
        traffic_depth(traffic) > 0.8 * traffic_depth(guard->saturated))
        return;
    for (Direction d = READS; d < N_DIRECTIONS; d++)
        if (flow_of(traffic, d).requests >= FEWEST_REQUESTS)
            guard->unloaded[d] = flow_of(traffic, d).waited / flow_of(traffic, d).requests;
}

/* A ceiling far under what the disk has shown most likely comes from a bad moment. If the flood fills it, a probe finds
 * that out. If not, it holds back only the others, and the disk is measured again without it. */
static void retest_if_doubtful(Guard *guard, const Observation *o) {
    Traffic capacity = guard->hold.saturated;

    capacity.seconds *= prices_load(guard->hold.prices, capacity);
    if (!estimate_is_far_above(&guard->estimate, capacity)) {
        guard->doubted_for = guard->retests = 0;
        return;
    }
    guard->doubted_for += o->traffic.seconds;
    if (guard->doubted_for < FIRST_RETEST * exp2(guard->retests))
        return;
    guard->doubted_for = 0;
    guard->retests++;
    if (guard->contention.flood->last.share >= FLOOD_SHARE)
        guard->hold.next_probe = o->now;
    else
        watch_afresh(guard);
}

static void keep_holding(Guard *guard, const Observation *o) {
    Hold *hold = &guard->hold;
    bool proven = hold->proven;

    /* Work that the weights favour gives up only half as much for the rest. */
    hold->target = 1 - guard->headroom / (contention_busiest_outranks(&guard->contention) ? 2 : 1);
    hold_observe(hold, o, is_any_slow(guard, o->traffic));
    if (hold->proven && !proven)
        estimate_learn(&guard->estimate, guard->saturated);

    if (o->charged >= 0.5 * o->traffic.seconds || hold->phase == PHASE_DRAIN)
        guard->last_used = o->now;
    /* While a queue stands, the disk is to blame. */
    if (hold->phase != PHASE_DRAIN)
        guard->worse_for = fmax(guard->worse_for + (victim_does_worse(guard) ? 1 : -1) * o->traffic.seconds, 0);

    if (hold->futile) {
        note_flat_latency(guard, o->traffic);
        stand_back(guard, RETREAT_NO_QUEUE, o->now);
    } else if (guard->worse_for >= WORSE_SECONDS)
        stand_back(guard, RETREAT_NO_GAIN, o->now);
    else if (!is_needed(guard, o)) {
        guard->failures = guard->retests = 0;
        watch_afresh(guard);
    } else
        retest_if_doubtful(guard, o);
}

/* Write-back fills the queue with some 200 requests within a second, before any ceiling can be there, and on a slow
 * disk the victim then waits seconds for them. Small requests make that queue a fifth as long. They can cost a lone job
 * some throughput, so they end when one comes. */
static void brace(Guard *guard, double now) {
    double bps = (double)estimate_model(&guard->estimate).wbps;

    if (now - guard->saturated_since > 2 * MEASURE_SECONDS && !guard->holding)
        guard->next_brace = now + BRACE_PAUSE;
    guard->braced = guard->may_hold && now >= guard->next_brace && estimate_is_known(&guard->estimate) &&
                    SMALL_REQUEST_KIB * 1024 / bps > QUICK_REQUEST_SECONDS &&
                    (guard->braced || isinf(guard->saturated_since)) && contention_has_regular(&guard->contention);
}

void guard_count(Guard *guard, const GPtrArray *users, double now) {
    guard->counted_in_flood = guard->contention.counted >= guard->saturated_since;
    contention_count(&guard->contention, users, now);
    if (guard->holding)
        contention_follow(&guard->contention);
}

void guard_observe(Guard *guard, const Observation *observation) {
    Traffic traffic = observation->traffic;

    if (!traffic_is_sound(traffic))
        return;
    if (traffic_depth(traffic) >= IN_USE_DEPTH || traffic_busy(traffic) >= SATURATED_BUSY)
        guard->last_active = observation->now;

    (guard->holding ? keep_holding : watch)(guard, observation);
    brace(guard, observation->now);
    if (observation->now > guard->next_attempt + CALM_SECONDS || guard_is_calm(guard, observation->now))
        guard->retreat = RETREAT_NONE;
}

bool guard_glance(Guard *guard, Traffic traffic) {
    if (!traffic_is_sound(traffic))
        return false;
    note_unloaded_latency(guard, traffic);
    return traffic_depth(traffic) >= IN_USE_DEPTH;
}

bool guard_wants_small_requests(const Guard *guard) {
    return guard->braced || (guard->holding && guard->hold.small_requests);
}

double guard_interval(const Guard *guard) {
    return guard->holding ? hold_interval(&guard->hold) : USUAL_INTERVAL;
}

bool guard_needs_users(const Guard *guard) {
    return guard->may_hold && (guard->holding || !isinf(guard->saturated_since));
}

bool guard_is_calm(const Guard *guard, double now) {
    return !guard->holding && !guard->braced && now - guard->last_active >= CALM_SECONDS;
}
