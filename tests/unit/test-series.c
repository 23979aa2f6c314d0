#include <math.h>

#include "cli/measure/series.h"
#include "support.h"

#define REQUEST_BYTES 4096

/* Four samples a second. */
static void extend(Series *series, double seconds, double iops) {
    for (int i = 0; i < (int)(seconds * 4); i++) {
        JobSample last = series_last(series);
        JobSample next = {last.seconds + 0.25, last.requests + iops / 4, last.bytes + iops / 4 * REQUEST_BYTES};
        g_array_append_val(series, next);
    }
}

static void add_latencies(Series *series, const LatencyBin *bins, unsigned count) {
    JobSample sample = {.seconds = series_last(series).seconds + 1, .bins = g_array_new(false, false, sizeof *bins)};
    g_array_append_vals(sample.bins, bins, count);
    g_array_append_val(series, sample);
}

static void test_tail_forgets_a_burst(void) {
    g_autoptr(GArray) series = series_new();

    g_assert_cmpfloat(series_tail(series, 3).iops, ==, 0);
    extend(series, 1, 5000);
    g_assert_cmpfloat_with_epsilon(series_tail(series, 3).iops, 5000, 0.01);
    extend(series, 3, 1000);
    g_assert_cmpfloat_with_epsilon(series_tail(series, 3).iops, 1000, 0.01);
    g_assert_cmpfloat_with_epsilon(series_tail(series, 3).bps, 1000 * REQUEST_BYTES, 1);
}

static void test_steady_needs_a_whole_calm_window(void) {
    g_autoptr(GArray) series = series_new();

    extend(series, 3, 1000);
    g_assert_false(series_is_steady(series, 3));
    extend(series, 0.5, 1000);
    g_assert_true(series_is_steady(series, 3));
    extend(series, 1.5, 900);
    g_assert_false(series_is_steady(series, 3));
    extend(series, 1.5, 900);
    g_assert_true(series_is_steady(series, 3));
    extend(series, 4, 0);
    g_assert_false(series_is_steady(series, 3));
}

static void test_percentiles_count_only_the_window(void) {
    g_autoptr(GArray) series = series_new();

    add_latencies(series, (LatencyBin[]){{70000000, 500}}, 1);
    add_latencies(series, (LatencyBin[]){{1000000, 95}, {4000000, 4}, {70000000, 501}}, 3);
    g_assert_cmpfloat_with_epsilon(series_tail(series, 1).p90, 0.001, 1e-9);
    g_assert_cmpfloat_with_epsilon(series_tail(series, 1).p99, 0.004, 1e-9);
    g_assert_cmpfloat_with_epsilon(series_tail(series, 2).p90, 0.070, 1e-9);

    add_latencies(series, (LatencyBin[]){{1000000, 95}, {4000000, 4}, {70000000, 501}}, 3);
    g_assert_true(isinf(series_tail(series, 1).p99));
}

static void test_a_write_cache_is_told_from_a_first_burst(void) {
    g_autoptr(GArray) burst = series_new(), cached = series_new();
    Drop drop;

    extend(burst, 0.25, 9000);
    extend(burst, 15, 1000);
    g_assert_false(series_find_drop(burst, 3, &drop));

    extend(cached, 5, 3000);
    extend(cached, 10, 1000);
    g_assert_true(series_find_drop(cached, 3, &drop));
    g_assert_cmpfloat_with_epsilon(drop.early_bps, 3000 * REQUEST_BYTES, 1);
    g_assert_cmpfloat_with_epsilon(drop.bytes / REQUEST_BYTES, 15000, 1000);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/series/tail", test_tail_forgets_a_burst);
    g_test_add_func("/series/steady", test_steady_needs_a_whole_calm_window);
    g_test_add_func("/series/percentiles", test_percentiles_count_only_the_window);
    g_test_add_func("/series/write-cache", test_a_write_cache_is_told_from_a_first_burst);
    return g_test_run();
}
