#include "monitor/queue.h"

#include <math.h>

#include "base/files.h"
#include "base/text.h"
#include "config/cost.h"

#define LATENCY_DIR RUNTIME_DIR "/latency"
/* In requests, on average. With fewer, no request has had another to wait for. */
#define LEAST_QUEUE 1.0
/* The counters go by milliseconds, so fewer requests say nothing of the latency. */
#define FEWEST_TIMED 3
/* The factor by which a base may rise in one observation. */
#define BASE_RISE 1.02
/* In seconds. It is that of a hard disk's seek, which no healthy disk exceeds. */
#define LONGEST_BASE 0.01
/* The share of the requests in a disk from which its discards are what the others wait for. */
#define DISCARD_SHARE 0.2

static int size_class(Flow flow) {
    return (int)CLAMP(log2(flow.bytes / flow.requests / PAGE_BYTES) / 2 + 0.5, 0, N_SIZES - 1);
}

/* A size that has not been seen borrows from a smaller one, or else from a larger one or the other direction. That errs
 * towards a queue, which only costs a test. */
static double base_for(const BaseLatency *base, Direction direction, Flow flow) {
    for (int turn = 0; turn < N_DIRECTIONS * N_SIZES; turn++) {
        int step = turn % N_SIZES, own = size_class(flow);
        double known = base->of[direction ^ (turn / N_SIZES)][step <= own ? own - step : step];

        if (known > 0)
            return known;
    }
    return 0;
}

/* The queue has to be as long as what is being served, which means that the latency has doubled. */
static bool is_queue(double depth, double served) {
    return depth - served > fmax(served, LEAST_QUEUE);
}

static double depth_of(Traffic traffic) {
    return traffic_depth(traffic) + traffic.discards.waited / traffic.seconds;
}

bool queue_is_of_discards(Traffic traffic) {
    return traffic.discards.waited / traffic.seconds > DISCARD_SHARE * fmax(depth_of(traffic), LEAST_QUEUE);
}

Queue queue_in(const BaseLatency *base, Traffic traffic) {
    double served = 0, served_at_most = 0, depth = depth_of(traffic);
    Queue queue = {0};

    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        Flow flow = traffic_flow(traffic, d);
        if (flow.requests == 0)
            continue;

        double own = base_for(base, d, flow), rate = flow.requests / traffic.seconds;
        served += rate * own;
        served_at_most += rate * (base->of[d][size_class(flow)] > 0 ? own : fmax(own, LONGEST_BASE));
        queue.delay[d] = fmax(flow.waited / flow.requests - own, 0);
    }
    /* Requests count only when they end, so those of a direction in which none has may be stuck. */
    for (Direction d = READS; d < N_DIRECTIONS; d++)
        if (traffic_flow(traffic, d).requests == 0)
            queue.delay[d] = traffic_requests(traffic) > 0 ? queue.delay[!d] : traffic.busy;
    if (traffic_requests(traffic) == 0)
        depth = fmax(depth, traffic.in_flight * traffic_busy(traffic));

    queue.length = fmax(depth - served, 0);
    queue.stands = is_queue(depth, served);
    queue.is_certain = is_queue(depth, served_at_most);
    return queue;
}

static void learn(BaseLatency *base, Traffic traffic, double rise) {
    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        Flow flow = traffic_flow(traffic, d);
        if (flow.requests < FEWEST_TIMED)
            continue;

        /* A millisecond may have been cut off. */
        double latency = (flow.waited + 0.001) / flow.requests, *known = &base->of[d][size_class(flow)];
        *known = *known > 0 ? fmin(latency, rise * *known) : rise > 1 ? latency : 0;
    }
}

void base_latency_observe(BaseLatency *base, Traffic traffic) {
    /* A disk with idle time has no standing queue, but a long stretch may hold many that have come and gone. */
    bool is_at_ease = depth_of(traffic) <= 2 * traffic_busy(traffic) &&
                      (depth_of(traffic) < LEAST_QUEUE || traffic_busy(traffic) < NO_IDLE_TIME);

    learn(base, traffic, is_at_ease ? BASE_RISE : 1);
}

void base_latency_set(BaseLatency *base, Traffic traffic) {
    learn(base, traffic, queue_in(base, traffic).stands || depth_of(traffic) < LEAST_QUEUE ? INFINITY : BASE_RISE);
}

void base_latency_publish(const char *disk, const BaseLatency *base) {
    g_autofree char *path = g_build_filename(LATENCY_DIR, disk, NULL);
    g_autoptr(GString) text = g_string_new(NULL);

    for (int n = 0; base && n < N_DIRECTIONS * N_SIZES; n++)
        g_string_append_printf(text, "%.0f\n", base->of[n / N_SIZES][n % N_SIZES] * 1e9);
    if (base)
        file_update(path, text->str);
    else
        file_remove(path);
}

BaseLatency base_latency_recall(const char *disk, Traffic so_far) {
    g_autofree char *text = attribute_read(LATENCY_DIR, disk);
    g_auto(GStrv) words = text_split(text, " \n");
    BaseLatency base = {0};

    if (g_strv_length(words) != N_DIRECTIONS * N_SIZES) {
        base_latency_observe(&base, so_far);
        return base;
    }
    for (size_t n = 0; words[n]; n++)
        base.of[n / N_SIZES][n % N_SIZES] = g_ascii_strtod(words[n], NULL) / 1e9;
    return base;
}
