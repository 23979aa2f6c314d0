#include <math.h>

#include "base/quantity.h"
#include "support.h"

typedef int (*Parse)(const char *text, uint64_t *ret, char **error);

static int parse_memory(const char *text, uint64_t *ret, char **error) {
    return parse_size(text, SIZE_BINARY, ret, error);
}

static int parse_seconds(const char *text, uint64_t *ret, char **error) {
    return parse_timespan(text, USEC_PER_SEC, ret, error);
}

static int parse_microseconds(const char *text, uint64_t *ret, char **error) {
    return parse_timespan(text, 1, ret, error);
}

static const struct Accepted {
    Parse parse;
    const char *text;
    uint64_t number;
} accepted[] = {
    {parse_count, "0", 0},
    {parse_count, "+0100", 100},
    {parse_count, "100.0", 100},
    {parse_count, "1,000,000", 1000000},
    {parse_count, "1 000", 1000},
    {parse_count, "1_000", 1000},
    {parse_count, "18446744073709551614", UINT64_MAX - 1},
    {parse_memory, "4096", 4096},
    {parse_memory, "100M", 100 * MIB},
    {parse_memory, "100MB", 100 * MIB},
    {parse_memory, "10mb", 10 * MIB},
    {parse_memory, "1GiB", GIB},
    {parse_memory, "1Gib", GIB},
    {parse_memory, "2 GB", 2 * GIB},
    {parse_memory, "1.5G", 1536 * MIB},
    {parse_memory, "1,5G", 1536 * MIB},
    {parse_memory, ".5G", 512 * MIB},
    {parse_memory, "0.1K", 102},
    {parse_memory, "15.5E", UINT64_C(31) << 59},
    {parse_bandwidth, "50M", 50000000},
    {parse_bandwidth, "50M/s", 50000000},
    {parse_bandwidth, "50 MB / s", 50000000},
    {parse_bandwidth, "50MiB/s", 50 * MIB},
    {parse_bandwidth, "8192 bytes/s", 8192},
    {parse_iops, "500 IOPS", 500},
    {parse_iops, "1.5k", 1500},
    {parse_iops, "10kiops", 10000},
    {parse_iops, "1Ki", 1024},
    {parse_percent, "75", 7500},
    {parse_percent, "75 %", 7500},
    {parse_percent, "0.01%", 1},
    {parse_percent, "42,5%", 4250},
    {parse_seconds, "2", 2000000},
    {parse_seconds, "25ms", 25000},
    {parse_seconds, "25 milliseconds", 25000},
    {parse_seconds, "0.025", 25000},
    {parse_seconds, "250µs", 250},
    {parse_seconds, "1h 30min", 90 * USEC_PER_MINUTE},
    {parse_seconds, "1H30m", 90 * USEC_PER_MINUTE},
    {parse_seconds, "1w 1d", USEC_PER_MINUTE * 60 * 24 * 8},
    {parse_microseconds, "5000", 5000},
    {parse_microseconds, "2.5ms", 2500},
};

static void test_accepted(const void *data) {
    const struct Accepted *row = data;
    g_autofree char *error = NULL;
    uint64_t number = 7;

    g_assert_cmpint(row->parse(row->text, &number, &error), ==, 0);
    g_assert_cmpstr(error, ==, NULL);
    g_assert_cmpuint(number, ==, row->number);
}

static const struct Refused {
    Parse parse;
    const char *text;
    int code;
    const char *cause;
} refused[] = {
    {parse_count, "", -EINVAL, "not a number"},
    {parse_count, "-1", -ERANGE, "negative"},
    {parse_count, "0x10", -EINVAL, "not a whole number"},
    {parse_count, "1.5", -EINVAL, "not a whole number"},
    {parse_count, "2.000", -EINVAL, "not a whole number"},
    {parse_count, "1,500", -EINVAL, "ambiguous"},
    {parse_count, "18446744073709551615", -ERANGE, "too large"},
    {parse_count, "18446744073709551616", -ERANGE, "too large"},
    {parse_memory, "16E", -ERANGE, "too large"},
    {parse_memory, "1,500M", -EINVAL, "ambiguous"},
    {parse_memory, "0.5", -EINVAL, "not a whole number"},
    {parse_memory, "1e9", -EINVAL, "unknown unit"},
    {parse_memory, "1G/s", -EINVAL, "unknown unit"},
    {parse_memory, "1.0000000001G", -EINVAL, "too many decimals"},
    {parse_bandwidth, "50Mbit/s", -EINVAL, "in bytes"},
    {parse_bandwidth, "50Mbps", -EINVAL, "in bytes"},
    {parse_iops, "10MB", -EINVAL, "unknown unit"},
    {parse_percent, "0.001%", -EINVAL, "two decimals"},
    {parse_percent, "5%%", -EINVAL, "not a percentage"},
    {parse_seconds, "1M", -EINVAL, "not a time span"},
    {parse_seconds, "1h 30", -EINVAL, "not a time span"},
    {parse_seconds, "30000000w 30000000w", -ERANGE, "too large"},
    {parse_microseconds, "5.000", -EINVAL, "whole number of microseconds"},
    {parse_microseconds, "0.5", -EINVAL, "whole number of microseconds"},
};

static void test_refused(const void *data) {
    const struct Refused *row = data;
    g_autofree char *error = NULL;
    uint64_t number = 7;

    g_assert_cmpint(row->parse(row->text, &number, &error), ==, row->code);
    g_assert_cmpuint(number, ==, 7);
    assert_contains(error, row->text);
    assert_contains(error, row->cause);
}

static const struct Exact {
    char *(*format)(uint64_t number);
    Parse parse;
    uint64_t number;
    const char *text;
} exact[] = {
    {format_number, parse_count, UINT64_MAX - 1, "18446744073709551614"},
    {format_percent, parse_percent, 7500, "75%"},
    {format_percent, parse_percent, 4250, "42.5%"},
    {format_percent, parse_percent, 105, "1.05%"},
    {format_timespan, parse_seconds, 0, "0s"},
    {format_timespan, parse_seconds, 2500, "2ms 500us"},
    {format_timespan, parse_seconds, 90 * USEC_PER_MINUTE, "1h 30min"},
};

static void test_exact_forms_read_back(const void *data) {
    const struct Exact *row = data;
    g_autofree char *text = row->format(row->number);
    uint64_t number = 7;

    g_assert_cmpstr(text, ==, row->text);
    g_assert_cmpint(row->parse(text, &number, NULL), ==, 0);
    g_assert_cmpuint(number, ==, row->number);
}

static const struct Rounded {
    uint64_t bytes;
    SizeBase base;
    const char *text;
} rounded[] = {
    {1023, SIZE_BINARY, "1023"}, {1536 * MIB, SIZE_BINARY, "1.5G"},    {50 * MIB, SIZE_DECIMAL, "52.4M"},
    {1960, SIZE_DECIMAL, "2K"},  {UINT64_MAX - 1, SIZE_BINARY, "16E"}, {UNLIMITED, SIZE_BINARY, "infinity"},
};

static void test_rounded_sizes(const void *data) {
    const struct Rounded *row = data;
    g_autofree char *text = format_size(row->bytes, row->base);
    g_assert_cmpstr(text, ==, row->text);
}

static const struct Rate {
    double bytes;
    const char *text;
} rates[] = {
    {0, "0 B/s"},     {999, "999 B/s"},    {1500, "1.5 kB/s"}, {999990, "1 MB/s"}, {9.9e6, "9.9 MB/s"},
    {4e7, "40 MB/s"}, {2.5e9, "2.5 GB/s"}, {-5, "0 B/s"},      {NAN, "0 B/s"},
};

static void test_rates(const void *data) {
    const struct Rate *row = data;
    g_autofree char *text = format_rate(row->bytes);
    uint64_t number;

    g_assert_cmpstr(text, ==, row->text);
    /* People paste a rate into a cap. */
    g_assert_cmpint(parse_bandwidth(text, &number, NULL), ==, 0);
}

static void test_booleans(void) {
    bool value;

    FOREACH_STRING (text, STRINGS("yes", "Y", "TRUE", "on", "1"))
        g_assert_true(parse_boolean(text, &value, NULL) == 0 && value);
    FOREACH_STRING (text, STRINGS("No", "n", "false", "OFF", "0"))
        g_assert_true(parse_boolean(text, &value, NULL) == 0 && !value);
    FOREACH_STRING (text, STRINGS("", "2", "maybe"))
        g_assert_cmpint(parse_boolean(text, &value, NULL), ==, -EINVAL);
}

static void test_arithmetic_does_not_wrap(void) {
    g_assert_cmpuint(percent_of(16 * GIB, 7500), ==, 12 * GIB);
    g_assert_cmpuint(percent_of(UINT64_MAX, 5000), ==, UINT64_MAX / 2);
    g_assert_cmpuint(add_saturating(UINT64_MAX - 1, 2), ==, UINT64_MAX);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/quantity/accepted", accepted, test_accepted);
    add_table("/quantity/refused", refused, test_refused);
    add_table("/quantity/exact-forms-read-back", exact, test_exact_forms_read_back);
    add_table("/quantity/rounded-sizes", rounded, test_rounded_sizes);
    add_table("/quantity/rates", rates, test_rates);
    g_test_add_func("/quantity/booleans", test_booleans);
    g_test_add_func("/quantity/arithmetic-does-not-wrap", test_arithmetic_does_not_wrap);
    return g_test_run();
}
