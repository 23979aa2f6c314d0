#include "cli/measure/series.h"

#include <math.h>

/* Queues fill, and rate limiters allow a burst. */
#define WARM_UP_SECONDS 0.5
/* Samples do not arrive exactly on time. */
#define SAMPLING_SLACK 0.1
#define STEADY_TOLERANCE 0.03
#define DROP_FACTOR 1.3
#define DROP_STRETCH_SECONDS 1.0

static void sample_clear(void *sample) {
    g_clear_pointer(&((JobSample *)sample)->bins, g_array_unref);
}

Series *series_new(void) {
    Series *series = g_array_new(false, false, sizeof(JobSample));
    g_array_set_clear_func(series, sample_clear);
    return series;
}

JobSample series_last(const Series *series) {
    return series->len > 0 ? g_array_index(series, JobSample, series->len - 1) : (JobSample){0};
}

/* The latest sample that is not after this time. */
static JobSample sample_at(const Series *series, double seconds) {
    for (size_t i = series->len; i > 0; i--)
        if (g_array_index(series, JobSample, i - 1).seconds <= seconds + SAMPLING_SLACK)
            return g_array_index(series, JobSample, i - 1);
    return (JobSample){0};
}

static double bps_between(JobSample from, JobSample to) {
    return to.seconds > from.seconds ? (to.bytes - from.bytes) / (to.seconds - from.seconds) : 0;
}

static double count_up_to(const GArray *bins, uint64_t nsec) {
    double count = 0;
    for (size_t i = 0; bins && i < bins->len && g_array_index(bins, LatencyBin, i).nsec <= nsec; i++)
        count += (double)g_array_index(bins, LatencyBin, i).count;
    return count;
}

static double percentile_between(JobSample from, JobSample to, double share) {
    double total = count_up_to(to.bins, UINT64_MAX) - count_up_to(from.bins, UINT64_MAX);

    for (size_t i = 0; total > 0 && to.bins && i < to.bins->len; i++) {
        uint64_t nsec = g_array_index(to.bins, LatencyBin, i).nsec;
        if (count_up_to(to.bins, nsec) - count_up_to(from.bins, nsec) >= share * total)
            return (double)nsec / 1e9;
    }
    return INFINITY;
}

Window series_tail(const Series *series, double seconds) {
    JobSample to = series_last(series), from = sample_at(series, to.seconds - seconds);
    double span = to.seconds - from.seconds;

    return (Window){.iops = span > 0 ? (to.requests - from.requests) / span : 0,
                    .bps = bps_between(from, to),
                    .p90 = percentile_between(from, to, 0.90),
                    .p99 = percentile_between(from, to, 0.99)};
}

bool series_is_steady(const Series *series, double seconds) {
    JobSample end = series_last(series);
    JobSample start = sample_at(series, end.seconds - seconds), middle = sample_at(series, end.seconds - seconds / 2);
    if (start.seconds < WARM_UP_SECONDS - SAMPLING_SLACK || end.requests <= middle.requests ||
        middle.requests <= start.requests)
        return false;

    /* With large requests on a slow disk, one request more or less is no trend. */
    double tolerance = MAX(STEADY_TOLERANCE, 1 / (end.requests - middle.requests));
    return fabs(bps_between(start, middle) / bps_between(middle, end) - 1) <= tolerance;
}

bool series_find_drop(const Series *series, double tail_seconds, Drop *ret) {
    double late = series_tail(series, tail_seconds).bps, tail_start = series_last(series).seconds - tail_seconds;
    Drop drop = {0};

    for (size_t i = 0; i < series->len && g_array_index(series, JobSample, i).seconds < tail_start; i++) {
        JobSample to = g_array_index(series, JobSample, i), from = sample_at(series, to.seconds - DROP_STRETCH_SECONDS);
        double bps = bps_between(from, to);
        if (from.seconds <= 0 || bps < DROP_FACTOR * late)
            continue;
        drop.early_bps = MAX(drop.early_bps, bps);
        if (bps >= (drop.early_bps + late) / 2)
            drop.bytes = to.bytes;
    }
    *ret = drop;
    return drop.early_bps > 0;
}
