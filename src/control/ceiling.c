#include "control/ceiling.h"

#include <math.h>

/* In seconds. */
#define WINDOW 0.5             /* of an observation, and the least that a measurement takes */
#define QUICK_WINDOW 0.1       /* ends a test or a probe before it has cost much */
#define SETTLING 3.0           /* what a change is given before it is judged, or questioned by a probe */
#define PROBE_PAUSE 18.0       /* a probe delays the victim for a fifth of a second, which stays under 1% of the time */
#define LONGEST_PAUSE 300      /* between probes, and between attempts that fail */
#define UNUSED 30.0            /* a flood that comes in bursts finds the ceiling still there */
#define QUICK_REQUEST 0.001    /* a disk that is done with each of its requests this soon keeps their size */
#define HALF_PERIOD_USEC 25000 /* with a shorter period, the kernel overshoots */

/* As shares of the capacity, or of the ceiling. */
#define TEST_LEVEL 0.5 /* far enough down that noise does not hide the effect */
#define FIRST_STEP 0.1 /* of a probe; each further one doubles, up to the whole capacity */
#define BINDING 0.85   /* the kernel lends unused shares with some loss, so a ceiling that binds is not quite used up */
#define TOLERANCE 0.04 /* each new model freezes the queue, so a smaller error is left */
#define LEAST_GAIN 0.3 /* beyond this, what gets through is the kernel's own I/O, which no ceiling reaches */
#define WORSE 0.7      /* of what the victims had in the queue */

#define FEWEST_REQUESTS 10 /* fewer say nothing of a disk's speed */
#define CHANCE_QUEUE 2     /* requests that wait, on average, at nine tenths of a disk's capacity */
#define FAR_MORE 4         /* times the latency or the depth, which no noise explains */
#define MOST_CUTS 4        /* in one test; they follow a fall to a thirtieth */

Ceiling ceiling_new(Estimate estimate, BaseLatency base) {
    return (Ceiling){.harm = harm_new(base), .estimate = estimate, .queued_since = INFINITY, .slowed_since = INFINITY};
}

void ceiling_clear(Ceiling *ceiling) {
    harm_clear(&ceiling->harm);
}

static bool is_measured(Traffic traffic, double seconds) {
    return traffic.seconds >= seconds - QUICK_WINDOW / 2 && traffic_requests(traffic) >= FEWEST_REQUESTS;
}

static double usage_of(Stretch stretch) {
    return stretch.charged / stretch.traffic.seconds;
}

bool stretch_is_rationed(Stretch stretch) {
    return usage_of(stretch) >= BINDING;
}

static Stretch joined(Stretch a, Stretch b) {
    return (Stretch){traffic_sum(a.traffic, b.traffic), a.charged + b.charged};
}

/* How many times as much has got through as the ceiling has charged for. The kernel charges nothing for flushes or for
 * a journal, and may lend a share twice. */
static double excess_of(const Hold *hold, Stretch stretch) {
    return prices_load(hold->prices, stretch.traffic) / hold->level /
           (usage_of(stretch) < BINDING ? usage_of(stretch) : 1);
}

/* What the disk delivers is what counts, whatever the model says. */
static void correct_gain(Hold *hold, double excess) {
    if (fabs(excess - 1) > TOLERANCE)
        hold->gain = CLAMP(hold->gain / fmin(excess, 2), LEAST_GAIN, 1 / TEST_LEVEL);
}

/* How long the disk needs for the requests that it has. */
static double backlog_of(Traffic traffic) {
    return fmax(traffic_latency(traffic), traffic.in_flight * traffic.seconds / fmax(traffic_requests(traffic), 1));
}

/* Work that the weights favour gives up only half as much for the rest. Victims that come only now and then need no
 * room of their own, but only a queue that does not grow. */
static double target_of(const Ceiling *c) {
    const DiskUser *flood = &c->harm.flood->last, *victim = &c->harm.victim->last;
    bool is_favoured = flood->share > victim->share ? flood->due > 2 * victim->due : victim->due > 2 * flood->due;

    return 1 - c->headroom / (c->harm.victims_are_rare ? 4 : is_favoured ? 2 : 1);
}

/* A capacity far under what the disk has shown most likely comes from a bad moment, which may end at any time. */
static bool is_doubtful(const Ceiling *c) {
    return estimate_is_far_above(&c->estimate, c->hold.saturated);
}

static void enter(Ceiling *c, CeilingState state, double level) {
    c->state = state;
    c->harm.is_held = state != CEILING_OFF;
    c->hold.level = level;
    c->hold.since = c->now;
    c->hold.window = (Stretch){0};
    c->hold.step = 0;
    c->hold.relieves = false;
    c->queued_since = INFINITY;
    c->queued = (Stretch){0};
}

void ceiling_let_go(Ceiling *ceiling) {
    enter(ceiling, CEILING_OFF, 0);
    ceiling->is_braced = false;
}

static void stand_back(Ceiling *c, Retreat why) {
    c->retreat = why;
    if (c->now > c->next_attempt + LONGEST_PAUSE)
        c->failures = 0;
    c->next_attempt = c->now + fmin(PROBE_PAUSE * exp2(c->failures++), LONGEST_PAUSE);
    enter(c, CEILING_OFF, 0);
}

static void reprice(Hold *hold, Traffic full) {
    Prices prices = prices_of(full, prices_fit_write_cost(hold->prices, hold->saturated, full));

    if (prices_go_by_bytes(prices) != prices_go_by_bytes(hold->prices))
        hold->gain = 1;
    hold->prices = prices;
}

static bool is_slow_with(Traffic saturated, double request_size) {
    return saturated.seconds / traffic_bytes(saturated) * request_size > QUICK_REQUEST;
}

/* The longer the backlog, the less is let in, so that working it off takes at most a window more than it has to. */
static void start_test(Ceiling *c, Traffic saturated) {
    Hold *hold = &c->hold;
    double size = fmax(traffic_bytes(saturated) / traffic_requests(saturated), SMALL_REQUEST_KIB * 1024);

    reprice(hold, saturated);
    hold->saturated = saturated;
    if (hold->request_kib == 0 && prices_go_by_bytes(hold->prices) && is_slow_with(saturated, size))
        hold->request_kib = SMALL_REQUEST_KIB;
    enter(c, CEILING_TEST, TEST_LEVEL / (1 + backlog_of(saturated)));
}

/* A test that has found no queue says nothing of a far longer latency. */
static bool may_try(const Ceiling *c) {
    return c->now >= c->next_attempt ||
           (c->retreat == RETREAT_NO_QUEUE && traffic_latency(c->queued.traffic) > FAR_MORE * c->hold.first_latency);
}

static void watch(Ceiling *c) {
    const Harm *harm = &c->harm;

    if (!is_measured(c->queued.traffic, WINDOW))
        return;
    /* A disk that does less than half of what it has just done at ease has most likely stalled for a moment, unless
     * dear writes explain it. */
    if (fmin(prices_load(prices_of(c->queued.traffic, 1), c->calm),
             prices_load(prices_of(c->queued.traffic, INFINITY), c->calm)) > 2 &&
        c->now - c->queued_since < 2 * SETTLING)
        return;
    /* An earlier count may tell of a job that has ended since. */
    if (!c->may_hold || c->stands_aside || !harm->is_done || harm->count_began < c->queued_since - QUICK_WINDOW) {
        if (is_measured(c->queued.traffic, SETTLING / 2) && c->now >= c->next_lesson &&
            !queue_is_of_discards(c->queued.traffic) &&
            (queue_in(&harm->base, c->queued.traffic).is_certain ||
             traffic_depth(c->queued.traffic) >= FEWEST_REQUESTS)) {
            estimate_learn(&c->estimate, c->queued.traffic);
            c->next_lesson = c->now + 2 * UNUSED;
        }
    } else if (queue_is_of_discards(c->queued.traffic)) {
        c->retreat = RETREAT_DISCARDS;
        c->next_attempt = c->now + SETTLING;
    } else if (may_try(c)) {
        c->hold = (Hold){prices_of(c->queued.traffic, estimate_write_cost(&c->estimate, c->queued.traffic)),
                         c->queued.traffic,
                         .gain = 1,
                         .first_latency = traffic_latency(c->queued.traffic),
                         .probe_pause = PROBE_PAUSE,
                         .unaided_requests = harm->victims_requests,
                         .unaided_stall = harm->victim->last.stalled,
                         .last_used = c->now};
        c->retreat = RETREAT_NONE;
        c->holds++;
        start_test(c, c->queued.traffic);
    }
}

/* The disk keeps up with this traffic, so its latency is the base. That tells whether there was a queue at all. */
static void end_test(Ceiling *c, Traffic calm) {
    Hold *hold = &c->hold;
    bool is_first = hold->proven.write_cost == 0;

    base_latency_set(&c->harm.base, calm);
    bool had_queue = queue_in(&c->harm.base, hold->saturated).stands;
    if (!had_queue && is_first) {
        stand_back(c, RETREAT_NO_QUEUE);
        return;
    }
    if (is_first)
        estimate_learn(&c->estimate, hold->saturated);
    /* A write cache or a volume's credits take more for a while, and make the victim pay for it later. */
    if (hold->was_raised)
        hold->probe_pause = fmin(2 * hold->probe_pause, LONGEST_PAUSE);
    hold->doubtful_pause = hold->was_raised ? hold->probe_pause : 2 * WINDOW;
    hold->next_probe = c->now + (hold->was_raised ? hold->probe_pause : is_doubtful(c) ? 0 : SETTLING);
    hold->was_raised = false;
    hold->had_idle_time = traffic_busy(calm) < NO_IDLE_TIME;
    hold->cuts = 0;
    /* A new model takes effect only once the queue has drained, so a test can last for seconds. */
    hold->tested = hold->last_used = c->now;
    hold->proven = hold->prices = had_queue ? hold->prices : hold->proven;
    enter(c, CEILING_HOLD, target_of(c));
}

static void test(Ceiling *c, Stretch last, bool has_queue) {
    Hold *hold = &c->hold;
    Traffic window = hold->window.traffic;
    /* A disk that has slowed down to the ceiling by chance looks like one without a queue, but only once. */
    bool keeps_up = usage_of(hold->window) >= BINDING &&
                    (traffic_latency(window) < traffic_latency(hold->saturated) / 2 ||
                     (hold->cuts > 0 && traffic_depth(window) * WORSE < hold->level * traffic_depth(hold->saturated)));
    /* While the backlog shrinks, the disk completes more than the ceiling lets in. */
    bool is_draining = prices_load(hold->prices, last.traffic) * BINDING > hold->level * usage_of(last) &&
                       c->now - hold->since < 2 * (WINDOW + backlog_of(hold->saturated));

    /* The queue's last requests have waited longest, and would spoil the base. */
    bool is_clean = !c->had_queue || !queue_in(&c->harm.base, last.traffic).stands;

    if (!has_queue && !is_clean)
        return;
    if (!has_queue && (is_measured(last.traffic, 0) || is_measured(window, WINDOW) || window.seconds > SETTLING))
        end_test(c, last.traffic);
    else if (has_queue && (is_draining || c->now - hold->since <= last.traffic.seconds + QUICK_WINDOW / 2 ||
                           traffic_latency(last.traffic) < traffic_latency(c->last) / 2))
        hold->window = (Stretch){0};
    else if (!is_measured(window, WINDOW))
        return;
    else if (hold->cuts == MOST_CUTS || hold->gain <= LEAST_GAIN)
        stand_back(c, RETREAT_NO_QUEUE);
    else if (excess_of(hold, hold->window) * BINDING > 1 + TOLERANCE) {
        correct_gain(hold, excess_of(hold, hold->window));
        enter(c, CEILING_TEST, hold->level);
    } else if (keeps_up)
        end_test(c, window);
    else {
        hold->cuts++;
        start_test(c, window);
    }
}

static void steer(Ceiling *c, Stretch last) {
    Hold *hold = &c->hold;

    if (usage_of(last) >= BINDING && is_measured(hold->window.traffic, SETTLING / 2))
        correct_gain(hold, excess_of(hold, hold->window));
    if (usage_of(last) < BINDING || is_measured(hold->window.traffic, SETTLING / 2))
        enter(c, CEILING_HOLD, target_of(c));
}

static void start_probe(Ceiling *c, double step) {
    enter(c, CEILING_HOLD, 1 + step);
    c->hold.step = step;
}

static void end_probe(Ceiling *c) {
    Hold *hold = &c->hold;
    double pause = hold->probe_pause = hold->was_raised ? hold->probe_pause : fmax(hold->probe_pause / 2, PROBE_PAUSE);

    if (is_doubtful(c))
        pause = hold->doubtful_pause = fmin(2 * hold->doubtful_pause, pause);
    hold->next_probe = c->now + pause;
    /* The headroom alone would take long to work off the probe's queue. */
    bool relieves = !isinf(c->queued_since);
    enter(c, CEILING_HOLD, relieves ? TEST_LEVEL : target_of(c));
    hold->relieves = relieves;
}

static void probe(Ceiling *c) {
    Hold *hold = &c->hold;
    Stretch window = hold->window;
    double load = prices_load(hold->prices, window.traffic);

    /* The first step has to outlast the burst of a tenth of a second that most volumes allow. */
    if (!is_measured(window.traffic, hold->step > FIRST_STEP ? 2 * WINDOW : 4 * WINDOW))
        return;
    if (load > 1 + TOLERANCE && usage_of(window) >= BINDING) {
        reprice(hold, window.traffic);
        hold->proven = hold->prices;
        hold->was_raised = true;
        start_probe(c, estimate_is_far_above(&c->estimate, window.traffic) ? 1 : fmin(2 * hold->step, 1));
    } else {
        /* All that was asked for has got through without a queue. */
        if (load > target_of(c) + TOLERANCE && usage_of(window) < 1 - TOLERANCE)
            hold->prices = prices_sped_up(hold->prices, load / target_of(c));
        end_probe(c);
    }
}

static void keep_holding(Ceiling *c, Stretch last, bool has_queue) {
    Hold *hold = &c->hold;

    /* Once a probe has raised the ceiling, its queue is left to stand until it has shown the new capacity. */
    if (hold->relieves)
        enter(c, CEILING_HOLD, target_of(c));
    else if (hold->step == FIRST_STEP && c->queued.traffic.seconds > 0)
        end_probe(c);
    else if (is_measured(c->queued.traffic, WINDOW)) {
        /* A disk that has slowed down completes what was charged earlier. */
        if (prices_load(hold->prices, c->queued.traffic) > TEST_LEVEL * hold->level)
            correct_gain(hold, fmax(excess_of(hold, c->queued), 1));
        start_test(c, c->queued.traffic);
    } else if (has_queue)
        hold->window = hold->step > 0 ? hold->window : (Stretch){0};
    else if (hold->step > 0)
        probe(c);
    else if (c->now >= hold->next_probe && usage_of(last) >= BINDING)
        start_probe(c, FIRST_STEP);
    else
        steer(c, last);
}

/* A good moment makes up for half as long a bad one. */
static void tally(double *seconds, bool is_bad, Stretch last) {
    *seconds = fmax(*seconds + (is_bad ? 1 : -0.5) * last.traffic.seconds, 0);
}

static void review_need(Ceiling *c, Stretch last, bool has_queue) {
    Hold *hold = &c->hold;
    const Harm *harm = &c->harm;

    if (usage_of(last) >= TEST_LEVEL || c->state == CEILING_TEST)
        hold->last_used = c->now;
    if (usage_of(last) < BINDING)
        hold->last_unbound = c->now;
    /* A victim can wait for the flood itself, as for a journal that they share. Then a ceiling only prolongs that. */
    if (harm->victim->last_waited == harm->counted && !has_queue) {
        tally(&hold->worse_for, harm->victims_requests < WORSE * hold->unaided_requests, last);
        tally(&hold->futile_for,
              harm_victim_is_stuck(harm) &&
                  WORSE * harm->victims_requests <= fmax(hold->unaided_requests, 2 * STEADY_REQUESTS),
              last);
    }
    /* Once the floods have gone, it is the victims whom the ceiling holds back. */
    bool binds_victims = harm->counted - harm->last_flooded > SETTLING && harm->count_began >= hold->last_unbound;
    bool is_idle_guess = c->now - hold->last_used > SETTLING && is_doubtful(c);

    if (hold->worse_for >= 2 * SETTLING || (c->must_gain && ceiling_has_failed(c)))
        stand_back(c, RETREAT_NO_GAIN);
    else if (c->now > harm->victims_until || c->now - hold->last_used > UNUSED || binds_victims || is_idle_guess) {
        c->failures = 0;
        enter(c, CEILING_OFF, 0);
    }
}

/* Write-back fills the queue with some 200 requests within a second, before any ceiling can be there, and on a slow
 * disk the victim then waits seconds for them. Small requests make that queue a fifth as long. They can cost a lone job
 * some throughput, so they end when one comes. */
static void brace(Ceiling *c) {
    if (c->now - c->queued_since > SETTLING && c->state == CEILING_OFF)
        c->next_brace = c->now + 2 * UNUSED;
    c->is_braced = c->may_hold && c->now >= c->next_brace && c->now < c->harm.regular_until &&
                   estimate_is_known(&c->estimate) && (c->is_braced || isinf(c->queued_since)) &&
                   SMALL_REQUEST_KIB * 1024 / (double)c->estimate.model.wbps > QUICK_REQUEST;
}

/* What a disk completes is its capacity only if it has no idle time. Latency also varies for other reasons, and taking
 * each such moment for a queue would lower the ceiling step by step. A disk that takes all that the ceiling lets
 * through may be keeping up, and then a few requests that meet by chance are no queue. */
static bool is_saturated(const Ceiling *c, Stretch last) {
    Queue queue = queue_in(&c->harm.base, last.traffic);
    /* A flood that syncs leaves gaps, and one that has just begun has had only a part of the observation. */
    double gaps = c->state == CEILING_OFF && !isinf(c->queued_since) ? 2 * (1 - NO_IDLE_TIME) : 1 - NO_IDLE_TIME;
    bool has_begun = c->state == CEILING_OFF && isinf(c->queued_since) && last.traffic.in_flight >= FEWEST_REQUESTS;
    bool is_full = traffic_busy(last.traffic) > 1 - TOLERANCE / 2;

    /* On a disk that seeks, the victim's own requests keep the base high, and only the end of its idle time tells. */
    if (c->state == CEILING_HOLD && c->hold.had_idle_time && is_full &&
        queue.length > traffic_depth(last.traffic) / 3 && queue.length > 1)
        return true;
    return queue.stands && (traffic_busy(last.traffic) >= 1 - gaps || has_begun) &&
           (c->state != CEILING_HOLD || usage_of(last) < BINDING || queue.length > CHANCE_QUEUE || is_full);
}

/* The first observation with a queue does not count: the queue may have formed within it, after a burst. Older ones
 * fade, since the mix may change. */
static void follow_queue(Ceiling *c, Stretch last, bool has_queue) {
    /* What seemed a queue may have been the disk's own latency, until a flood came. */
    if (traffic_depth(last.traffic) > FAR_MORE * traffic_depth(c->last) && traffic_requests(c->last) >= FEWEST_REQUESTS)
        c->queued_since = INFINITY;

    Traffic queued = c->queued.traffic;
    double kept = is_measured(queued, 2 * WINDOW) && traffic_requests(queued) >= 2 * FEWEST_REQUESTS
                      ? fmin(2 * WINDOW / queued.seconds, 1)
                      : 1;

    c->queued = has_queue && !isinf(c->queued_since)
                    ? joined((Stretch){traffic_scaled(queued, kept), kept * c->queued.charged}, last)
                    : (Stretch){0};
    c->queued_since = has_queue ? fmin(c->queued_since, c->now) : INFINITY;
    if (!has_queue)
        c->calm = traffic_sum(traffic_scaled(c->calm, exp(-last.traffic.seconds / (2 * WINDOW))), last.traffic);
}

bool ceiling_glance(Ceiling *ceiling, Traffic traffic) {
    if (!traffic_is_sound(traffic))
        return false;
    base_latency_observe(&ceiling->harm.base, traffic);

    /* It is bounded, so that it fades soon after a flood. */
    double most = FEWEST_REQUESTS / WINDOW, requests = queue_in(&ceiling->harm.base, traffic).stands
                                                           ? most
                                                           : traffic_requests(traffic) / traffic.seconds;
    ceiling->activity += (fmin(requests, most) - ceiling->activity) * (1 - exp(-traffic.seconds / SETTLING));
    return ceiling->activity >= STEADY_REQUESTS;
}

void ceiling_observe(Ceiling *c, Stretch observation, double now) {
    Traffic traffic = observation.traffic;

    if (!traffic_is_sound(traffic))
        return;
    c->now = now;
    ceiling_glance(c, traffic);

    bool has_queue = is_saturated(c, observation);
    follow_queue(c, observation, has_queue);
    c->slowed_since = queue_in(&c->harm.base, traffic).length > fmax(traffic_depth(traffic) / 2, STUCK)
                          ? fmin(c->slowed_since, now)
                          : INFINITY;
    c->hold.window = joined(c->hold.window, observation);
    if (c->state == CEILING_OFF)
        watch(c);
    else if (c->stands_aside)
        enter(c, CEILING_OFF, 0);
    else {
        (c->state == CEILING_TEST ? test : keep_holding)(c, observation, has_queue);
        if (c->state != CEILING_OFF)
            review_need(c, observation, has_queue);
    }
    if (c->state != CEILING_OFF && c->harm.flood->last.is_swapped &&
        is_slow_with(c->hold.saturated, SMALL_REQUEST_KIB * 1024))
        c->hold.request_kib = SWAP_REQUEST_KIB;
    c->last = traffic;
    c->had_queue = has_queue;
    brace(c);
    if (now > c->next_attempt + SETTLING || ceiling_is_calm(c))
        c->retreat = RETREAT_NONE;
}

CostModel ceiling_model(const Ceiling *ceiling, uint64_t vrate) {
    const Hold *hold = &ceiling->hold;

    return prices_model(hold->prices, hold->level * hold->gain, (double)vrate / HUNDRED_PERCENT);
}

/* The model carries the ceiling, and the rate is pinned where it is. The kernel follows a new model at once, but new
 * bounds only by 4% a period. */
CostQos ceiling_qos(uint64_t vrate) {
    return (CostQos){.rlat = HALF_PERIOD_USEC, .wlat = HALF_PERIOD_USEC, .min = vrate, .max = vrate};
}

unsigned ceiling_request_kib(const Ceiling *ceiling) {
    if (ceiling->state != CEILING_OFF && ceiling->hold.request_kib > 0)
        return ceiling->hold.request_kib;
    return ceiling->is_braced ? SMALL_REQUEST_KIB : 0;
}

double ceiling_interval(const Ceiling *c) {
    double quickest = c->state == CEILING_TEST || c->hold.relieves ? 2 * QUICK_WINDOW
                      : c->hold.step > 0                           ? QUICK_WINDOW
                                                                   : WINDOW;

    return CLAMP(2 * FEWEST_REQUESTS * c->last.seconds / fmax(traffic_requests(c->last), 1), quickest, WINDOW);
}

bool ceiling_needs_users(const Ceiling *ceiling) {
    return ceiling->state != CEILING_OFF || !isinf(ceiling->queued_since);
}

bool ceiling_is_at_work(const Ceiling *ceiling) {
    return ceiling->state != CEILING_OFF || (!isinf(ceiling->queued_since) && may_try(ceiling));
}

bool ceiling_has_failed(const Ceiling *ceiling) {
    return ceiling->state == CEILING_OFF ? ceiling->retreat == RETREAT_NO_GAIN
                                         : ceiling->hold.futile_for >= 2 * SETTLING;
}

bool ceiling_is_calm(const Ceiling *ceiling) {
    return ceiling->state == CEILING_OFF && !ceiling->is_braced && ceiling->activity < STEADY_REQUESTS;
}
