/* sliced-generator: writes a Slice= drop-in for each assigned service. See systemd.generator(7). */

#include <stdlib.h>

#include "base/finding.h"
#include "base/log.h"
#include "generator/swap-limits.h"
#include "host/detect.h"
#include "policy/load.h"
#include "unit/placement.h"

static Policy *load_policy(void) {
    Policy *policy = assignments_load();
    if (policy)
        return policy;

    /* At boot. The daemon reports a broken config, and asks for another run if /var was not there yet. */
    g_auto(Host) host = {0};
    host_probe_memory(&host);
    return policy_load_quietly(&host);
}

int main(int argc, char **argv) {
    log_open();
    if (argc != 2 && argc != 4) {
        log_error("Usage: sliced-generator NORMAL-DIR [EARLY-DIR LATE-DIR]");
        return 2;
    }
    if (disabled_on_kernel_command_line())
        return EXIT_SUCCESS;

    g_autoptr(Policy) policy = load_policy();
    g_autoptr(Catalog) catalog = policy_read_catalog(policy);
    g_autoptr(GHashTable) assignments = assignments_from_policy(policy, catalog, NULL),
                          placement = placement_wanted(policy, assignments, catalog);
    g_autofree char *error = NULL;
    swap_limits_write(argv[1], &error);
    placement_write(placement, argv[1], &error);
    if (error) {
        log_error("%s", error);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
