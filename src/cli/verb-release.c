/* A running daemon releases by itself. Otherwise the same steps run here, from its records. */

#include <stdio.h>

#include "base/log.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/preview.h"
#include "system/block.h"
#include "system/disk-sync.h"
#include "system/host-probe.h"
#include "system/record.h"
#include "system/slice-sync.h"
#include "system/stack.h"
#include "system/systemd.h"

/* A daemon that is starting holds the lock before it has its name. */
#define STARTUP_PATIENCE (20 * USEC_PER_SEC)

static bool release_slice(sd_bus *bus, const SliceInput *input) {
    g_auto(SliceFacts) facts = {0};
    g_auto(SlicePlan) plan = {0};
    g_autofree char *error = NULL;

    int r = slice_observe(bus, input, &facts, &error);
    if (r >= 0) {
        slice_plan(input, &facts, false, &plan);
        r = slice_apply(bus, input, &facts, &plan, &error);
    }
    if (r < 0)
        log_error("%s: %s", input->name, error);
    return r >= 0;
}

/* The second round reads back, and drops the record of what is restored. */
static bool release_disk(const Host *host, const Disk *disk) {
    g_autofree char *error = NULL;

    for (unsigned round = 0; round < 2 && !error; round++) {
        g_auto(CostTable) table = {0};
        g_auto(DiskState) state = {0};
        g_auto(DiskPlan) plan = {0};

        cost_table_read(host, &table);
        disk_observe(disk, &table, &state);
        disk_plan(disk, &state, NULL, host, &plan);
        if (disk_prepare(disk, &state, &plan, &error) >= 0 && knobs_empty(&plan.writes))
            return true;
        if (round == 0 && !error)
            disk_write(host, disk, &plan, &error);
    }
    log_error("%s: %s", disk->name, error ? error : _("its old settings do not read back"));
    return false;
}

static bool release_from_records(sd_bus *bus, const Host *host, const Resolver *resolver) {
    g_autoptr(GPtrArray) slices = slice_records_list(), disks = NULL;
    g_auto(sd_bus_error) bus_error = SD_BUS_ERROR_NULL;
    g_autofree char *error = NULL;
    bool good = true;

    int r = block_list(&disks);
    if (r < 0 || released_flag_set(true, &error) < 0) {
        log_error("%s", error ? error : g_strerror(-r));
        return false;
    }
    FOREACH (const char, name, slices)
        good = release_slice(bus, &(SliceInput){name, NULL, host, resolver}) && good;
    FOREACH (const Disk, disk, disks)
        good = release_disk(host, disk) && good;

    /* The generator now writes nothing. */
    r = sd_bus_call_method(bus, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "Reload", &bus_error, NULL, NULL);
    if (r < 0)
        log_error("systemd did not reload: %s", bus_error_text(&bus_error, r));
    systemd_drop_unused_controllers(bus);
    return good && r >= 0;
}

static bool release(sd_bus *bus, const Host *host, const Resolver *resolver) {
    for (uint64_t deadline = now_monotonic() + STARTUP_PATIENCE; now_monotonic() < deadline;) {
        if (bus_name_has_owner(bus, SLICED_BUS_NAME))
            return client_call(bus, "Release", NULL, NULL) >= 0;

        auto_close int lock = records_lock(200 * USEC_PER_MSEC);
        if (lock >= 0)
            return release_from_records(bus, host, resolver);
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
    g_auto(Resolver) resolver = blocking_resolver_new();
    g_autoptr(GPtrArray) findings = findings_new();
    g_autoptr(sd_bus) bus = NULL;

    host_probe(&host);
    if (invocation->dry_run)
        return preview(invocation, NULL, &host, &resolver, findings);

    bool released = client_connect(&bus) >= 0 && release(bus, &host, &resolver);
    Dict root = DICT_INIT;
    dict_put_boolean(&root, "Released", released);
    g_autoptr(GVariant) value = dict_end(&root);
    if (invocation->json)
        json_print(value);
    else if (released)
        puts(_("Released, until \"slicectl reload\" or a reboot. Running services leave their slices at their next "
               "start."));
    return released ? EXIT_SUCCESS : EXIT_FAILURE;
}
