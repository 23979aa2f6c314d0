#include "base/finding.h"
#include "base/text.h"
#include "support.h"

static const TextCase escapes[] = {
    {"", ""},
    {"Acme 3.5\" 100%s", "Acme 3.5\" 100%s"},
    {"Größe 日本", "Größe 日本"},
    {"a\nb\tc", "a\\x0ab\\x09c"},
    {"\033[2J\x7f", "\\x1b[2J\\x7f"},
    {"\xc2\x9b", "\\xc2\\x9b"},                  /* a terminal's one-character escape */
    {"\xe2\x80\xae", "\\xe2\\x80\\xae"},         /* right-to-left override */
    {"\xe2\x80\xa8", "\\xe2\\x80\\xa8"},         /* line separator */
    {"\xef\xbf\xbe", "\\xef\\xbf\\xbe"},         /* a non-character, which sd-bus refuses */
    {"\xed\xa0\x80", "\\xed\\xa0\\x80"},         /* a surrogate */
    {"\xc0\xaf", "\\xc0\\xaf"},                  /* an overlong slash */
    {"caf\xe9 \xe2\x82", "caf\\xe9 \\xe2\\x82"}, /* Latin-1, and a cut character */
};

static void test_escapes(const void *data) {
    const TextCase *row = data;
    g_autofree char *text = text_printable(row->input);

    g_assert_cmpstr(text, ==, row->expected);
    g_assert_true(text_is_printable(text));
    g_assert_cmpint(text_is_printable(row->input), ==, streq(row->input, row->expected));
}

static void test_reports_are_escaped(const void *data) {
    const TextCase *row = data;
    g_autoptr(GPtrArray) findings = findings_new();
    Dict dict = DICT_INIT;

    dict_put_string(&dict, "model", row->input);
    g_autoptr(GVariant) report = dict_end(&dict);
    g_assert_cmpstr(dict_string(report, "model"), ==, row->expected);

    findings_add(findings, REASON_CONFLICT, NULL, "%s", row->input);
    g_assert_cmpstr(findings_first_error(findings)->message, ==, row->expected);
}

static const TextCase splits[] = {{NULL, ""}, {" , ", ""}, {"a", "a"}, {" a,, b ,", "a|b"}};

static void test_split(const void *data) {
    const TextCase *row = data;
    g_auto(GStrv) pieces = text_split(row->input, " ,");
    g_autofree char *joined = g_strjoinv("|", pieces);
    g_assert_cmpstr(joined, ==, row->expected);
}

static const struct Distance {
    const char *a, *b;
    size_t steps;
} distances[] = {
    {"IOWeight", "ioweight", 0},
    {"IOWeight", "IOWieght", 1},
    {"Units", "Unit", 1},
    {"MemoryMin", "MemoryMax", 2},
    {"", "abc", 3},
};

static void test_distance(const void *data) {
    const struct Distance *row = data;
    g_assert_cmpuint(text_distance(row->a, row->b), ==, row->steps);
    g_assert_cmpuint(text_distance(row->b, row->a), ==, row->steps);
}

static void test_distance_of_long_text(void) {
    g_autofree char *text = g_strnfill(500, 'x');
    g_assert_cmpuint(text_distance(text, "a"), ==, 500);
}

static void test_only_whole_names_match(void) {
    const char *meminfo = "SwapCached: 1 kB\nCachedMore: 2 kB\nCached:   3 kB\n";
    uint64_t number = 0;

    g_assert_true(text_find_number(meminfo, "Cached", &number));
    g_assert_cmpuint(number, ==, 3);
    g_assert_false(text_find_number(meminfo, "Swap", &number));
    g_assert_true(text_has_word("cpuset io\n", "io"));
    g_assert_false(text_has_word("cpuset io\n", "cpu"));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/text/escapes", escapes, test_escapes);
    add_table("/text/reports-are-escaped", escapes, test_reports_are_escaped);
    add_table("/text/split", splits, test_split);
    add_table("/text/distance", distances, test_distance);
    g_test_add_func("/text/distance-of-long-text", test_distance_of_long_text);
    g_test_add_func("/text/only-whole-names-match", test_only_whole_names_match);
    return g_test_run();
}
