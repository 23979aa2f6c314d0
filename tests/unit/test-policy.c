/* Precedence between the layers. */

#include "support.h"

#define A "[Slice a.slice]\n"
#define B "[Slice b.slice]\n"

static const struct Merge {
    const char *layers[N_LAYERS];
    const char *merged;
} merges[] = {
    {{A "IOWeight=1", A "IOWeight=2"}, A "IOWeight=2\n"},
    {{A "IOWeight=1", A "IOWeight=2", A "IOWeight=3"}, A "IOWeight=3\n"},
    {{A "IOWeight=1", A "IOWeight=2", A "IOWeight=3", A "IOWeight=4"}, A "IOWeight=4\n"},
    {{NULL, A "IOWeight=1\n[Slice a]\nIOWeight=2"}, A "IOWeight=2\n"},
    {{B "CPUWeight=1", A "CPUWeight=2", B "IOWeight=3"}, A "CPUWeight=2\n\n" B "IOWeight=3\nCPUWeight=1\n"},
    /* An empty value voids what is below it, and nothing above. */
    {{A "IOWeight=1\nCPUWeight=1", A "IOWeight="}, A "CPUWeight=1\n"},
    {{A "IOWeight=1", NULL, NULL, A "IOWeight="}, ""},
    {{A "IOWeight=1", A "IOWeight=", A "IOWeight=3"}, A "IOWeight=3\n"},
    /* Lists merge entry by entry. */
    {{NULL, A "IOReadIOPSMax=/x 2\nIOReadIOPSMax=/y 3", A "IOReadIOPSMax=/x 4"},
     A "IOReadIOPSMax=/y 3\nIOReadIOPSMax=/x 4\n"},
    {{NULL, A "IOReadIOPSMax=/x 2", A "IOReadIOPSMax=\nIOReadIOPSMax=/y 4"}, A "IOReadIOPSMax=/y 4\n"},
    {{A "Units=x", A "Units=y"}, A "Units=x.service y.service\n"},
    {{A "Units=x", A "Units=\nUnits=y"}, A "Units=y.service\n"},
    /* A higher layer moves a service. */
    {{A "Units=x y", B "Units=x"}, A "Units=y.service\n\n" B "Units=x.service\n"},
    {{NULL, A "Units=x\n" B "Units=x", A "Units=x"}, A "Units=x.service\n"},
    /* Force belongs to a value. */
    {{NULL, A "Force=yes\nCPUQuota=5%", A "CPUQuota=6%"}, A "CPUQuota=6%\n"},
    {{NULL, "[Disk z]\nManage=no\nMatchSerial=1", "[Disk y]\nManage=yes"},
     "[Disk z]\nMatchSerial=1\nManage=no\n\n[Disk y]\nManage=yes\n"},
};

static void test_merges(const void *data) {
    const struct Merge *row = data;
    g_autoptr(Policy) policy = policy_from(row->layers);
    g_autofree char *text = policy_print(policy);

    g_assert_cmpstr(text, ==, row->merged);
    g_assert_cmpuint(policy->conflicts->len, ==, 0);
}

static void test_winner_keeps_its_origin(void) {
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){A "IOWeight=1", "\n" A "IOWeight=2"});
    g_autofree char *origin = origin_format(settings_find(policy_settings(policy, "a.slice"), KEY_IO_WEIGHT)->origin);
    g_assert_cmpstr(origin, ==, "test.conf:3");
}

/* Not timed, but anything quadratic would take many minutes, far beyond the test's limit. */
static void test_many_services(void) {
    const unsigned count = 100000;
    g_autoptr(GString) text = g_string_new(A "Units=");

    for (unsigned i = 0; i < count; i++)
        g_string_append_printf(text, i % 2 ? " s%u" : "\nUnits=s%u", i);
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){NULL, text->str, text->str});
    g_assert_cmpuint(policy_settings(policy, "a.slice")->len, ==, count);
}

static const struct Default {
    const char *slice;
    KeyId key;
    uint64_t ram, number;
} defaults[] = {
    {"workload.slice", KEY_IO_WEIGHT, GIB, 500},
    {"hostcritical.slice", KEY_IO_WEIGHT, GIB, 100},
    {"system.slice", KEY_IO_WEIGHT, GIB, 50},
    {"workload.slice", KEY_MEMORY_LOW, 16 * GIB, 12 * GIB},
    {"hostcritical.slice", KEY_MEMORY_LOW, 1000 * MIB, 100 * MIB},
    {"hostcritical.slice", KEY_MEMORY_LOW, 1024 * GIB, 768 * MIB},
};

static void test_defaults(const void *data) {
    const struct Default *row = data;
    g_autoptr(Config) config = config_new();
    g_autoptr(Policy) policy = policy_merge(config);

    g_assert_cmpuint(setting_number(settings_find(policy_settings(policy, row->slice), row->key), row->ram), ==,
                     row->number);
}

static void test_printed_defaults_are_a_config_that_changes_nothing(void) {
    g_autoptr(Config) config = config_new();
    g_autoptr(Policy) policy = policy_merge(config);
    g_autofree char *text = policy_print(policy);
    g_autoptr(Policy) reread = policy_from((const char *[N_LAYERS]){[LAYER_FILE] = text});
    g_autofree char *again = policy_print(reread);

    assert_contains(text, "[Slice workload.slice]");
    g_assert_cmpstr(again, ==, text);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/policy/merges", merges, test_merges);
    add_table("/policy/defaults", defaults, test_defaults);
    g_test_add_func("/policy/winner-keeps-its-origin", test_winner_keeps_its_origin);
    g_test_add_func("/policy/printed-defaults-read-back", test_printed_defaults_are_a_config_that_changes_nothing);
    g_test_add_func("/policy/many-services", test_many_services);
    return g_test_run();
}
