#include "base/finding.h"
#include "cli/json.h"
#include "cli/load-policy.h"
#include "cli/preview.h"
#include "cli/show.h"
#include "config/edit.h"
#include "disk/location.h"
#include "host/detect.h"

int plan_with_mode(const Invocation *invocation, const Mode *mode) {
    g_auto(Host) host = {0};
    g_autoptr(Locations) locations = locations_new();
    g_autoptr(GPtrArray) findings = findings_new();

    host_probe(&host);
    g_autoptr(Config) stored = load_config((char *[]){NULL}, findings),
                      switched = stored && mode ? config_with_mode(stored, *mode) : NULL;
    g_autoptr(Policy) policy = check_config(switched ? switched : stored, &host, locations, findings);
    if (policy) {
        host_check(&host, findings);
        return preview(invocation, policy, &host, locations, findings);
    }

    Dict root = DICT_INIT;
    dict_put_findings(&root, "Findings", findings);
    g_autoptr(GVariant) value = dict_end(&root);
    if (invocation->json)
        json_print(value);
    else
        complain_of(findings);
    return EXIT_FAILURE;
}

int verb_plan(const Invocation *invocation) {
    return plan_with_mode(invocation, NULL);
}
