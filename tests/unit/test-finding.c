/* Which faults count as new after a change of the config. */

#include "base/finding.h"
#include "policy/check.h"
#include "support.h"

static const struct Step {
    const char *before, *after;
    bool is_new;
} steps[] = {
    {"[Slice a]\nMemoryLow=4G\nMemoryMax=2G", "# A comment.\n[Slice a]\nMemoryLow=4G\nMemoryMax=2G", false},
    {"[Slice a]\nMemoryLow=4G\nMemoryMax=2G", "[Slice a]\nMemoryLow=3G\nMemoryMax=2G", false},
    {"[Slice a]\nMemoryLow=4G\nMemoryMax=2G", "[Slice a]\nMemoryLow=5G\nMemoryMax=2G", true},
    {"[Slice a]\nMemoryLow=4G\nMemoryMax=2G", "[Slice a]\nMemoryLow=4G\nMemoryHigh=2G", true},
    {"[Slice a]\nMemoryLow=4G\nMemoryMax=2G", "[Slice b]\nMemoryLow=4G\nMemoryMax=2G", true},
    {"[Slice a]\nMemoryMin=20G", "[Slice a]\nMemoryMin=18G", false},
    {"[Slice a]\nMemoryMin=20G", "[Slice a]\nMemoryMin=20G\n[Slice b]\nMemoryMin=1G", true},
    {"[Slice a]\nMemoryLow=20G", "[Slice a]\nMemoryMin=18G", true},
    {"[Slice a]\nIOReadIOPSMax=/srv 90\nIOReadIOPSMax=/var 80",
     "[Slice a]\nIOReadIOPSMax=/srv 70\nIOReadIOPSMax=/var 80", false},
    {"[Slice a]\nIOReadIOPSMax=/srv 90\nIOReadIOPSMax=/var 80",
     "[Slice a]\nIOReadIOPSMax=/data 90\nIOReadIOPSMax=/raid 80", true},
};

static GPtrArray *check(const char *text) {
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){[LAYER_FILE] = text});
    g_auto(Host) host = capable_host();
    GPtrArray *findings = findings_new();

    policy_check(policy, &host, fake_locations(), findings);
    return findings;
}

static void test_new_fault(const void *data) {
    const struct Step *row = data;
    g_autoptr(GPtrArray) before = check(row->before), after = check(row->after);

    g_assert_nonnull(findings_first_error(after));
    g_assert_cmpint(!findings_cover(before, findings_first_error(after)), ==, row->is_new);
}

static void test_each_reason_has_a_token_of_its_own(void) {
    for (Reason reason = 0; reason < N_REASONS; reason++) {
        g_assert_nonnull(reason_token(reason));
        g_assert_cmpint(reason_from_token(reason_token(reason)), ==, reason);
    }
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/finding/new-fault", steps, test_new_fault);
    g_test_add_func("/finding/tokens", test_each_reason_has_a_token_of_its_own);
    return g_test_run();
}
