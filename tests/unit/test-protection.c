#include "support.h"
#include "unit/protection.h"

static const struct Chain {
    MemoryLevel levels[3]; /* name, min, low, max; the slice itself comes first */
    KeyId key;
    Protection expected;
} chains[] = {
    {{{NULL}}, KEY_MEMORY_LOW, {0}},
    {{{"a", 1, 4, UNLIMITED}}, KEY_MEMORY_LOW, {4}},
    {{{"a", 1, 4, UNLIMITED}}, KEY_MEMORY_MIN, {1}},
    {{{"a", 0, 4, 3}}, KEY_MEMORY_LOW, {3, "a", KEY_MEMORY_MAX}},
    {{{"a-b", 0, 4, UNLIMITED}, {"a", 0, 4, 4}}, KEY_MEMORY_LOW, {4}},
    {{{"a-b", 0, 4, UNLIMITED}, {"a", 0, 0, UNLIMITED}}, KEY_MEMORY_LOW, {0, "a", KEY_MEMORY_LOW}},
    {{{"a-b", 4, 0, UNLIMITED}, {"a", 0, 9, UNLIMITED}}, KEY_MEMORY_MIN, {0, "a", KEY_MEMORY_MIN}},
    {{{"a-b", 0, 4, UNLIMITED}, {"a", 0, 9, 2}}, KEY_MEMORY_LOW, {2, "a", KEY_MEMORY_MAX}},
    {{{"a-b-c", 0, 4, 9}, {"a-b", 0, 2, 9}, {"a", 0, 3, 9}}, KEY_MEMORY_LOW, {2, "a-b", KEY_MEMORY_LOW}},
    {{{"a-b-c", 0, 4, 9}, {"a-b", 0, 3, 9}, {"a", 0, 2, 9}}, KEY_MEMORY_LOW, {2, "a", KEY_MEMORY_LOW}},
};

static void test_effective(const void *data) {
    const struct Chain *row = data;
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(MemoryLevel));
    for (size_t i = 0; i < G_N_ELEMENTS(row->levels) && row->levels[i].slice; i++)
        g_array_append_vals(levels, &row->levels[i], 1);

    Protection protection = protection_effective(levels, row->key);
    g_assert_cmpuint(protection.effective, ==, row->expected.effective);
    g_assert_cmpstr(protection.limited_by, ==, row->expected.limited_by);
    if (protection.limited_by)
        g_assert_cmpint(protection.limiting_key, ==, row->expected.limiting_key);
}

static void test_explanation_names_limit_and_remedy(void) {
    g_autofree char *text = protection_explain(&(Protection){GIB, "a.slice", KEY_MEMORY_MAX}, 2 * GIB);
    FOREACH_STRING (part, STRINGS("only 1G counts", "MemoryMax of a.slice", "at least 2G"))
        assert_contains(text, part);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/protection/effective", chains, test_effective);
    g_test_add_func("/protection/explanation", test_explanation_names_limit_and_remedy);
    return g_test_run();
}
