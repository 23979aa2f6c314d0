#include "cli/client.h"
#include "cli/json.h"
#include "cli/show.h"
#include "cli/verbs.h"

/* This is also "systemctl reload", so the exit status tells only whether the config was taken. */
int verb_reload(const Invocation *invocation) {
    if (invocation->dry_run)
        return verb_plan(invocation);

    g_autoptr(sd_bus) bus = NULL;
    g_auto(Snapshot) snapshot = {0};
    if (client_connect(&bus) < 0 || client_call(bus, "Reload", NULL, NULL) < 0)
        return EXIT_FAILURE;
    /* Under systemd the daemon has written the findings to the same journal. */
    if (!invocation->json && g_getenv("MAINPID"))
        return EXIT_SUCCESS;
    if (client_snapshot(bus, &snapshot) < 0)
        return EXIT_FAILURE;

    g_autoptr(GPtrArray) findings = dict_list(snapshot.manager, "Findings");
    if (invocation->json)
        json_print(snapshot.manager);
    else
        show_findings(findings);
    return EXIT_SUCCESS;
}
