#include "policy/offline.h"

#include "base/bus-util.h"
#include "base/log.h"
#include "disk/apply.h"
#include "disk/location.h"
#include "disk/udev.h"
#include "unit/observe.h"
#include "unit/record.h"
#include "unit/systemd.h"

bool offline_apply_slice(sd_bus *bus, const char *slice, const Policy *policy, const Host *host) {
    g_auto(Resolver) resolver = blocking_resolver_new();
    const UnitInput input = {slice, policy_slice_settings(policy, slice), host, &resolver, policy};
    g_auto(UnitFacts) facts = {0};
    g_auto(UnitPlan) plan = {0};
    g_autofree char *error = NULL;

    int r = unit_observe(bus, &input, &facts, &error);
    if (r >= 0) {
        unit_plan(&input, &facts, false, &plan);
        r = unit_apply(bus, &input, &facts, &plan, &error);
    }
    if (r >= 0 && plan.awaits_thaw)
        r = fail(&error, -EBUSY, "it is frozen, so its settings stay. Thaw it and try again.");
    if (r < 0)
        log_error("%s: %s", slice, error);
    return r >= 0;
}

/* The second round reads back, and drops the record of what is restored. */
bool offline_apply_disk(const Disk *disk, const Policy *policy, const Host *host) {
    g_autofree char *error = NULL;

    for (unsigned round = 0; round < 2 && !error; round++) {
        g_auto(CostTable) table = {0};
        g_auto(DiskState) state = {0};
        g_auto(DiskPlan) plan = {0};

        cost_table_read(host, &table);
        disk_observe(disk, &table, &state);
        disk_plan(disk, &state, policy, host, &plan);
        if (disk_prepare(disk, &state, &plan, &error) >= 0 && knobs_empty(&plan.writes))
            return true;
        if (round == 0 && !error)
            disk_write(host, disk, &plan, &error);
    }
    log_error("%s: %s", disk->name, error ? error : _("its old settings do not read back"));
    return false;
}

bool offline_reload_systemd(sd_bus *bus) {
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;

    int r = sd_bus_call_method(bus, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "Reload", &error, NULL, NULL);
    if (r < 0)
        log_error("systemd did not reload: %s", bus_error_text(&error, r));
    return r >= 0;
}

bool offline_release(sd_bus *bus, const Host *host) {
    g_autoptr(GPtrArray) slices = unit_records_list(), disks = NULL;
    bool good = true;

    FOREACH (const char, slice, slices)
        good = offline_apply_slice(bus, slice, NULL, host) && good;

    int r = disk_list(&disks);
    if (r < 0)
        log_error("Cannot list the disks: %s", g_strerror(-r));
    FOREACH (const Disk, disk, disks)
        good = offline_apply_disk(disk, NULL, host) && good;

    good = offline_reload_systemd(bus) && good;
    systemd_drop_unused_controllers(bus);
    return good && r >= 0;
}
