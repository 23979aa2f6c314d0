#include "control/hold.h"

#include <math.h>

#define FIRST_DRAIN_LEVEL 0.5
#define DRAIN_LEVEL 0.7
#define MOST_CUTS 4
#define LONGEST_DRAIN 20.0
#define SHORT_BACKLOG 0.25
#define LOWEST_TRIM 0.3
/* A disk that stalls for a moment must not be taken at its word. One that stays slow is cut again. */
#define DEEPEST_CUT 0.4
#define QUEUE_SECONDS 0.9
#define TRIM_SECONDS 3.0
/* Each new model freezes the queue, so a smaller error is left. */
#define TOLERANCE 0.04
/* A flood that uses less of the ceiling than this has paused. Lending never loses as much. */
#define PAUSED 0.6

/* A probe that finds nothing delays the victim for a fifth of a second, which has to stay under a hundredth of the
 * time. One that finds something has to outlast the bursts that a capped volume allows, of a tenth of a second. */
#define PROBE_INTERVAL 18.0
#define LONGEST_PROBE_INTERVAL 288.0
#define SOON 3.0
#define FIRST_PROBE_LEVEL 1.1
#define FIRST_PROBE_SECONDS 2.0
#define PROBE_LEVEL 1.4
#define RECOVERY_LEVEL 2.0
#define PROBE_SECONDS 1.0
#define BURST_SECONDS 0.08
#define SHORTEST_INTERVAL 0.06
#define RELIEF_SECONDS 0.2

/* Twice this is the kernel's period. With a shorter one it overshoots. */
#define HALF_PERIOD_USEC 25000

static void start_window(Hold *hold) {
    hold->window = (Stretch){0};
    hold->paused = false;
}

static void enter(Hold *hold, HoldPhase phase, double level) {
    hold->phase = phase;
    hold->level = level;
    hold->elapsed = 0;
    hold->streak = 0;
    start_window(hold);
}

static void extend(Stretch *stretch, const Observation *o) {
    *stretch = (Stretch){traffic_sum(stretch->traffic, o->traffic), stretch->charged + o->charged};
}

/* 1 if the ceiling binds. */
static double usage_of(Stretch stretch) {
    return stretch.charged / stretch.traffic.seconds;
}

static double load_of(const Hold *hold, Stretch stretch) {
    return prices_load(hold->prices, stretch.traffic);
}

/* How long the disk needs for the requests that it has. */
static double backlog_of(Traffic traffic) {
    return fmax(traffic_latency(traffic), traffic.in_flight * traffic.seconds / fmax(traffic_requests(traffic), 1));
}

static void trim_by(Hold *hold, double factor) {
    hold->trim = CLAMP(hold->trim * factor, LOWEST_TRIM, 2);
}

/* The kernel lets more through than the prices say if it charges nothing for flushes or for a journal, or lends a share
 * twice. This holds only for a stretch in which no long queue has shrunk. */
static bool trim_if_undercharged(Hold *hold, Stretch stretch) {
    double usage = usage_of(stretch), factor = (usage >= BINDING ? 1 : usage) * hold->level / load_of(hold, stretch);
    if (!(factor < 1 - TOLERANCE))
        return false;
    /* It is the kernel's own I/O, as in a RAID check, and a lower ceiling would only leave more room for that. */
    hold->futile = hold->trim <= LOWEST_TRIM;
    trim_by(hold, fmax(factor, 0.5));
    return true;
}

static void start_draining(Hold *hold, Traffic saturated, double level) {
    Prices prices = prices_of(saturated);
    double load = prices_load(hold->prices, saturated);
    double size = fmax(traffic_bytes(saturated) / traffic_requests(saturated), SMALL_REQUEST_KIB * 1024);

    if (prices_go_by_bytes(prices) != prices_go_by_bytes(hold->prices)) {
        hold->trim = 1;
        hold->elastic = false;
    } else if (load > 0 && load < DEEPEST_CUT)
        prices = prices_sped_up(prices, DEEPEST_CUT / load);
    hold->earlier = hold->prices;
    hold->prices = prices;
    hold->saturated = saturated;
    hold->backlog = backlog_of(saturated);
    hold->small_requests =
        hold->small_requests || (prices_go_by_bytes(prices) && prices.byte * size > QUICK_REQUEST_SECONDS);
    enter(hold, PHASE_DRAIN, level);
}

Hold hold_new(Traffic saturated) {
    Hold hold = {.trim = 1, .probe_interval = PROBE_INTERVAL, .last_raised = -INFINITY};
    start_draining(&hold, saturated, FIRST_DRAIN_LEVEL);
    return hold;
}

static bool has_fallen(const Hold *hold, Traffic traffic) {
    return traffic_latency(traffic) < (hold->cuts == 0 ? 0.85 : 0.75) * traffic_latency(hold->saturated);
}

static void end_drain(Hold *hold, Traffic calm, double now) {
    double load = prices_load(hold->prices, calm), busy = traffic_busy(calm);

    hold->calm = calm;
    hold->has_idle_time =
        busy < SATURATED_BUSY || (hold->cuts > 0 && traffic_depth(calm) <= SHALLOW_DEPTH && has_fallen(hold, calm));
    hold->steady_busy = busy;
    /* A capacity that keeps falling is that of a disk that seeks between the victim and the flood. It serves one
     * request at a time, so its idle time tells what is left. */
    if ((hold->proven || hold->cuts > 0) && hold->has_idle_time && busy > load && load > hold->level / 2)
        hold->prices = prices_sped_up(hold->prices, load / busy);

    /* A journal takes many small commits as it took a few large ones. */
    if (load > 1.4 * hold->level && hold->has_idle_time && hold->backlog < SHORT_BACKLOG) {
        trim_by(hold, hold->level / load);
        hold->elastic = true;
    }

    /* A first figure, or one that has fallen far, may come from a bad moment. */
    bool doubtful = !hold->proven || hold->cuts > 0 || prices_load(hold->earlier, calm) < 0.6 * load;
    hold->next_probe = now + (doubtful && hold->probe_interval <= 2 * PROBE_INTERVAL ? SOON : hold->probe_interval);
    hold->cuts = 0;
    hold->proven = true;
    enter(hold, PHASE_STEADY, hold->target);
}

/* The latency is not the flood's doing, so the last cut has bought nothing. */
static void take_cut_back(Hold *hold, Traffic calm, double now) {
    hold->futile = !hold->proven && hold->cuts == 0;
    if (!hold->futile) {
        hold->prices = hold->earlier;
        end_drain(hold, calm, now);
    }
}

static void judge_drain(Hold *hold, const Observation *o, bool slow) {
    Traffic window = hold->window.traffic;
    double load = load_of(hold, hold->window), usage = usage_of(hold->window);
    /* A disk that has slowed down to the first ceiling by chance, as when a cache runs out, is still full. */
    bool full = !hold->proven && hold->cuts == 0 && traffic_depth(window) > 0.8 * traffic_depth(hold->saturated);

    if (load > 1.25 * hold->level * fmin(usage, 1) && trim_if_undercharged(hold, hold->window))
        enter(hold, PHASE_DRAIN, hold->level);
    else if (!full && !has_fallen(hold, window) && (usage >= BINDING || load > hold->level))
        take_cut_back(hold, window, o->now);
    else if (!slow || hold->cuts == MOST_CUTS)
        end_drain(hold, window, o->now);
    else {
        hold->cuts++;
        start_draining(hold, window, DRAIN_LEVEL);
    }
}

static void drain(Hold *hold, const Observation *o, bool slow) {
    Traffic traffic = o->traffic;
    bool first = hold->elapsed <= traffic.seconds;

    if (traffic_busy(traffic) < SATURATED_BUSY) {
        /* The queue's last requests have waited longest, and would spoil the figure for the latency without it. */
        bool settled = !first && traffic_busy(hold->last) < SATURATED_BUSY;
        bool helps = hold->proven || hold->cuts > 0 || has_fallen(hold, traffic);

        start_window(hold);
        if (helps && (settled || traffic_depth(traffic) <= SHALLOW_DEPTH))
            end_drain(hold, traffic, o->now);
        else if (settled)
            hold->futile = true;
        return;
    }

    /* While the queue shrinks, the disk completes more than the ceiling lets in. */
    bool shrinking = prices_load(hold->prices, traffic) > 1.15 * hold->level * o->charged / traffic.seconds &&
                     (first || backlog_of(traffic) >= SHORT_BACKLOG) &&
                     hold->elapsed < 1.5 + 1.5 * hold->backlog / (1 - hold->level);
    if (hold->elapsed > LONGEST_DRAIN)
        take_cut_back(hold, traffic, o->now);
    else if (first || shrinking || traffic_latency(traffic) < 0.5 * traffic_latency(hold->last))
        start_window(hold);
    else if (traffic_requests(hold->window.traffic) >= FEWEST_REQUESTS)
        judge_drain(hold, o, slow);
}

/* How many times as deep the queue is as one that would be harmless. Cheaper requests than those of the calm are
 * quicker too, so as many of them leave fewer in the disk. */
static double queue_excess(const Hold *hold, Traffic traffic) {
    double by_number = traffic_latency(hold->calm) * traffic_requests(traffic) / traffic.seconds,
           by_price =
               traffic_depth(hold->calm) * prices_load(hold->prices, traffic) / prices_load(hold->prices, hold->calm);
    double harmless = 1.5 * fmin(by_number, by_price) + SHALLOW_DEPTH;

    return traffic_busy(traffic) >= SATURATED_BUSY ? traffic_depth(traffic) / harmless : 0;
}

/* Under a ceiling with little headroom, a disk that keeps up is all but always busy. */
static bool is_meant_to_be_full(const Hold *hold, Traffic traffic) {
    return hold->phase == PHASE_STEADY && hold->target > 1 - 2 * TOLERANCE &&
           prices_load(hold->prices, traffic) >= (1 - 2 * TOLERANCE) * hold->level;
}

/* A flood with a request or two in flight can saturate a disk without a deep queue. */
static bool has_queue(const Hold *hold, Traffic traffic, bool slow) {
    bool full = !is_meant_to_be_full(hold, traffic) && hold->has_idle_time && traffic_busy(traffic) >= 0.97 &&
                traffic_latency(traffic) > 1.3 * traffic_latency(hold->calm);

    return slow && (queue_excess(hold, traffic) > 1 || full);
}

/* How many times the present capacity the disk has had. */
static double former_speed(const Hold *hold, Traffic mix) {
    bool comparable = hold->best.byte > 0 && prices_go_by_bytes(hold->best) == prices_go_by_bytes(hold->prices);
    return comparable ? prices_load(hold->prices, mix) / prices_load(hold->best, mix) : 0;
}

/* After a stall, the way back takes large steps. */
static void start_probe(Hold *hold, Traffic mix, double level) {
    enter(hold, PHASE_PROBE, former_speed(hold, mix) > 1.1 * RECOVERY_LEVEL ? RECOVERY_LEVEL : level);
}

static void measure_again(Hold *hold, double now) {
    if (!(former_speed(hold, hold->queued.traffic) > 1))
        hold->best = hold->prices;
    if (backlog_of(hold->queued.traffic) < SHORT_BACKLOG)
        trim_if_undercharged(hold, hold->queued);
    /* A write cache takes more for a while, and makes the victim pay for it later. */
    if (now - hold->last_raised < 2 * PROBE_INTERVAL)
        hold->probe_interval = fmin(2 * hold->probe_interval, LONGEST_PROBE_INTERVAL);
    hold->last_raised = -INFINITY;
    start_draining(hold, hold->queued.traffic, DRAIN_LEVEL);
}

/* The measured throughput is what counts, whatever the model says. */
static void steer(Hold *hold) {
    double load = load_of(hold, hold->window);

    hold->elastic = hold->elastic && (load > 0.75 * hold->level || usage_of(hold->window) < BINDING);
    if (load > (1 + TOLERANCE) * hold->level && !(hold->elastic && traffic_busy(hold->window.traffic) < SATURATED_BUSY))
        trim_if_undercharged(hold, hold->window);
    else if (load < (1 - TOLERANCE) * hold->level && usage_of(hold->window) >= BINDING && !hold->elastic &&
             !hold->paused && !(hold->has_idle_time && traffic_busy(hold->window.traffic) >= hold->level))
        trim_by(hold, fmin(hold->level / load, 1.5));
    hold->steady_busy = traffic_busy(hold->window.traffic);
    enter(hold, PHASE_STEADY, hold->target);
}

static void keep_steady(Hold *hold, const Observation *o, bool slow) {
    hold->streak = has_queue(hold, o->traffic, slow) ? hold->streak + 1 : 0;
    /* The queue may have formed within the first observation, after a burst. */
    if (hold->streak <= 1)
        hold->queued = (Stretch){0};
    else
        extend(&hold->queued, o);

    if (hold->streak > 0) {
        if (hold->queued.traffic.seconds >= QUEUE_SECONDS && traffic_requests(hold->queued.traffic) >= FEWEST_REQUESTS)
            measure_again(hold, o->now);
    } else if (o->now >= hold->next_probe && o->charged >= BINDING * o->traffic.seconds)
        start_probe(hold, o->traffic, FIRST_PROBE_LEVEL);
    else if (hold->window.traffic.seconds >= TRIM_SECONDS)
        steer(hold);
}

static void probe(Hold *hold, const Observation *o, bool slow) {
    Traffic traffic = o->traffic;
    bool first = hold->level == FIRST_PROBE_LEVEL;
    /* A capped volume is mostly idle until it reaches its cap, and then suddenly not at all. */
    bool at_cap = slow && hold->has_idle_time && hold->steady_busy < 0.5 && traffic_busy(traffic) >= SATURATED_BUSY;

    hold->streak = has_queue(hold, traffic, slow) ? hold->streak + 1 : 0;
    bool queued = at_cap || hold->streak >= 2 || (slow && queue_excess(hold, traffic) > 2);
    if (!queued && hold->elapsed < (first ? FIRST_PROBE_SECONDS : PROBE_SECONDS))
        return;

    /* Where throughput tells nothing, a disk that stays mostly idle has taken all that it was offered. */
    bool taken = hold->elastic && usage_of(hold->window) >= BINDING && traffic_busy(hold->window.traffic) < 0.5;
    double gain =
        (taken ? hold->level : fmin(load_of(hold, hold->window), hold->level)) * (1 - BURST_SECONDS / hold->elapsed);
    if (!queued && gain > 1) {
        hold->prices = prices_sped_up(hold->prices, gain);
        hold->last_raised = o->now;
        if (usage_of(hold->window) >= BINDING) {
            start_probe(hold, traffic, PROBE_LEVEL);
            return;
        }
    }
    if (queued)
        hold->best = hold->prices;
    if (first && (queued || gain <= 1))
        hold->probe_interval = fmax(hold->probe_interval / 2, PROBE_INTERVAL);
    /* Where a large step has failed, a small one may still fit. */
    hold->next_probe = o->now + (first ? hold->probe_interval : SOON);
    enter(hold, queued ? PHASE_RELIEVE : PHASE_STEADY, queued ? FIRST_DRAIN_LEVEL : hold->target);
}

static void relieve(Hold *hold, const Observation *o, bool slow) {
    if (!has_queue(hold, o->traffic, slow) || hold->elapsed >= QUEUE_SECONDS)
        enter(hold, PHASE_STEADY, hold->target);
}

void hold_observe(Hold *hold, const Observation *observation, bool slow) {
    static void (*const steps[])(Hold *, const Observation *, bool) = {drain, keep_steady, probe, relieve};

    hold->elapsed += observation->traffic.seconds;
    extend(&hold->window, observation);
    hold->paused = hold->paused || observation->charged < PAUSED * observation->traffic.seconds;
    steps[hold->phase](hold, observation, slow);
    hold->last = observation->traffic;
}

double hold_interval(const Hold *hold) {
    if (hold->phase != PHASE_PROBE)
        return hold->phase == PHASE_RELIEVE ? RELIEF_SECONDS : USUAL_INTERVAL;
    /* Short, to end the probe's queue early, but with enough requests to count. */
    return CLAMP(FEWEST_REQUESTS * hold->last.seconds / fmax(traffic_requests(hold->last), 1), SHORTEST_INTERVAL,
                 USUAL_INTERVAL);
}

/* The model carries the ceiling, and the rate is pinned where it is. The kernel follows a new model at once, but new
 * bounds only by 4% a period. */
Ceiling hold_ceiling(const Hold *hold, uint64_t vrate) {
    return (Ceiling){prices_model(hold->prices, hold->level * hold->trim, (double)vrate / HUNDRED_PERCENT),
                     {.rlat = HALF_PERIOD_USEC, .wlat = HALF_PERIOD_USEC, .min = vrate, .max = vrate}};
}
