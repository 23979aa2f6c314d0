/* Any bytes as a config file. What parses has to print as text that parses to the same. */

#include "base/finding.h"
#include "config/merge.h"
#include "config/section.h"
#include "config/store.h"
#include "fuzz.h"
#include "policy/check.h"

static char *normalise(const char *bytes, size_t size, GPtrArray *findings) {
    g_autoptr(Config) config = config_new();
    Host host = {.ram = UINT64_C(8) << 30, .page_size = 4096};
    g_autoptr(GPtrArray) remarks = findings_new();

    if (!sections_parse(config->layers[LAYER_RUNTIME], bytes, size, "fuzz.conf", LAYER_RUNTIME, findings))
        return NULL;

    g_autoptr(Policy) policy = policy_merge(config);
    policy_check(policy, &host, NULL, remarks);
    return sections_print(config->layers[LAYER_RUNTIME], WITH_EXPIRY);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GPtrArray) findings = findings_new();
    g_autofree char *printed = normalise((const char *)data, size, findings);
    g_assert_true(printed || findings_first_error(findings));
    if (!printed)
        return 0;

    g_autofree char *again = normalise(printed, strlen(printed), findings);
    if (!again)
        g_error("%s\n%s", printed, findings_first_error(findings)->message);
    g_assert_cmpstr(printed, ==, again);
    return 0;
}
