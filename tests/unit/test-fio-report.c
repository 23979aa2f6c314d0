#include "base/text.h"
#include "cli/measure/fio-report.h"
#include "support.h"

#define REPORT(error, runtime, requests)                                                                               \
    "{\n \"jobs\": [{\"error\": " #error ", \"usr_cpu\": 20, \"sys_cpu\": 30, \"write\": {\"runtime\": 0},\n"          \
    " \"read\": {\"runtime\": " #runtime ", \"total_ios\": " #requests ", \"io_bytes\": 8192, \"lat_ns\": {\n"         \
    "  \"percentile\": {\"0.000000\": 0, \"0.000000\": 0}, \"bins\": {\"9000\": 1, \"10000\": 2, \"800\": 3}}}}]\n}\n"

static void test_text_and_reports_in_any_pieces(void) {
    static const char text[] =
        "note: one\n\nfio: two {\n" REPORT(0, 0, 0) REPORT(0, 250, 6) "three\n" REPORT(0, 500, 9) "{\"jobs\": [";

    for (size_t piece = 1; piece < sizeof text; piece *= 7) {
        g_autoptr(GString) output = g_string_new(NULL);
        g_autoptr(GArray) series = series_new();
        g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);

        for (size_t at = 0; at < strlen(text); at += piece) {
            g_string_append_len(output, text + at, (ssize_t)MIN(piece, strlen(text) - at));
            g_assert_cmpint(fio_output_consume(output, series, notes, NULL), ==, 0);
        }
        g_autofree char *joined = text_join(notes, "|");
        g_assert_cmpstr(joined, ==, "note: one|fio: two {|three");
        g_assert_cmpuint(series->len, ==, 2);
        g_assert_cmpfloat_with_epsilon(series_tail(series, 0.25).iops, 12, 0.001);
        g_assert_cmpfloat(series_last(series).cpu_share, ==, 0.5);
        g_assert_cmpfloat_with_epsilon(series_tail(series, 1).p99, 10e-6, 1e-12);
    }
}

static const TextCase failures[] = {
    {REPORT(5, 250, 6), "error 5"},
    {"{\"fio version\": 3}\n", "no jobs"},
    {"{\"jobs\": [nonsense]}\n", "not JSON"},
};

static void test_failure(const void *data) {
    const TextCase *row = data;
    g_autoptr(GString) output = g_string_new(row->input);
    g_autoptr(GArray) series = series_new();
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *error = NULL;

    g_assert_cmpint(fio_output_consume(output, series, notes, &error), <, 0);
    assert_contains(error, row->expected);
    g_assert_cmpuint(series->len, ==, 0);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/fio-report/pieces", test_text_and_reports_in_any_pieces);
    add_table("/fio-report/failure", failures, test_failure);
    return g_test_run();
}
