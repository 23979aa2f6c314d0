/* A running daemon releases by itself. Otherwise the same steps run here, from its records. */

#include <stdio.h>

#include "base/bus-util.h"
#include "base/finding.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/preview.h"
#include "disk/location.h"
#include "host/detect.h"
#include "host/undo.h"
#include "policy/offline.h"
#include "unit/enablement.h"

/* A daemon that is starting holds the lock before it has its name. */
#define STARTUP_PATIENCE (20 * USEC_PER_SEC)

static bool release_from_records(sd_bus *bus, const Host *host) {
    g_autofree char *error = NULL, *enablement = sliced_enablement();

    if (released_flag_set(true, enablement, &error) >= 0)
        return offline_release(bus, host);
    log_error("%s", error);
    return false;
}

static bool release(sd_bus *bus, const Host *host) {
    for (uint64_t deadline = now_monotonic() + STARTUP_PATIENCE; now_monotonic() < deadline;) {
        if (bus_name_has_owner(bus, SLICED_BUS_NAME))
            return client_call(bus, "Release", NULL, NULL) >= 0;

        auto_close int lock = records_lock(200 * USEC_PER_MSEC);
        if (lock >= 0)
            return release_from_records(bus, host);
        if (lock != -EBUSY) {
            log_error("sliced is not running, and releasing without it needs root: %s", g_strerror(-lock));
            return false;
        }
    }
    log_error("sliced is running but does not answer. Stop it with \"systemctl stop sliced\" and try again.");
    return false;
}

int verb_release(const Invocation *invocation) {
    g_auto(Host) host = {0};
    g_autoptr(Locations) locations = locations_new();
    g_autoptr(GPtrArray) findings = findings_new();
    g_autoptr(sd_bus) bus = NULL;

    host_probe(&host);
    if (invocation->dry_run)
        return preview(invocation, NULL, &host, locations, findings);

    bool changed = records_exist() || !released_flag_is_set();
    bool released = client_connect(&bus) >= 0 && release(bus, &host);
    Dict root = DICT_INIT;
    dict_put_boolean(&root, "Released", released);
    dict_put_boolean(&root, "changed", released && changed);
    if (!released)
        dict_put_failure(&root, EXIT_FAILURE);
    g_autoptr(GVariant) value = dict_end(&root);
    if (invocation->json)
        json_print(value);
    else if (released)
        puts(_("Released, until \"slicectl reload\" or a reboot. Running services leave their slices at their next "
               "start."));
    return released ? EXIT_SUCCESS : EXIT_FAILURE;
}
