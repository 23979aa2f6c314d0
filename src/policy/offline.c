#include "policy/offline.h"

#include "base/log.h"
#include "disk/apply.h"
#include "disk/inspect.h"
#include "disk/location.h"
#include "disk/queue.h"
#include "disk/udev.h"
#include "host/oom-score.h"
#include "unit/apply.h"
#include "unit/direct-values.h"
#include "unit/freeze.h"
#include "unit/least-weight.h"
#include "unit/moving-cap.h"
#include "unit/observe.h"
#include "unit/record.h"
#include "unit/systemd.h"

static bool apply_unit(sd_bus *bus, const char *unit, const Bindings *bindings) {
    g_autoptr(Locations) locations = locations_new();
    g_auto(BoundUnit) bound = bindings_bind(bindings, unit);
    UnitInput input = bound.input;
    g_auto(UnitFacts) facts = {0};
    g_auto(UnitPlan) plan = {0};
    g_autofree char *error = NULL;

    input.locations = locations;
    int r = unit_observe_now(bus, &input, locations, &facts, &error);
    if (r >= 0) {
        unit_plan(&input, &facts, false, &plan);
        r = job_run(bus, unit_apply_task(&input, &facts, &plan), &error);
    }
    if (r >= 0 && plan.awaits_thaw)
        r = fail(&error, -EBUSY, "it is frozen, so its settings stay. Thaw it and try again.");
    if (r < 0)
        log_error("%s: %s", unit, error);
    return r >= 0;
}

/* The second round reads back, and drops the record of what is restored. */
bool offline_apply_disk(Disk *disk, const Policy *policy, const Host *host) {
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_autofree char *error = NULL;

    g_ptr_array_add(alone, disk);

    for (unsigned round = 0; round < 2 && !error; round++) {
        g_autoptr(GPtrArray) states = disks_inspect(host, alone);
        DiskState *state = states->pdata[0];
        g_auto(DiskPlan) plan = {0};

        disk_plan(disk, state, policy, host, &plan);
        if (!state->queue_known && (!plan.skip.reason || !knobs_empty(&state->before)))
            error = verdict_of(REASON_DISK_STUCK).message;
        else if (disk_prepare(disk, state, &plan, &error) >= 0 && knobs_empty(&plan.writes))
            return true;
        if (round == 0 && !error)
            disk_write(host, disk, &plan, &error);
    }
    log_error("%s: %s", disk->name, error ? error : _("its old settings do not read back"));
    return false;
}

bool offline_reload_systemd(sd_bus *bus, const Host *host, bool released) {
    g_autofree char *error = NULL;
    int r = job_run(bus, systemd_reload_task(host, released), &error);

    if (r < 0)
        log_error("%s", error);
    return r >= 0;
}

bool offline_apply_recorded_units(sd_bus *bus, const Policy *policy, const Host *host) {
    g_autoptr(GPtrArray) units = unit_records_list();
    g_autoptr(Bindings) bindings = bindings_take(host, policy);
    DirectValues *direct = NULL;
    bool good = true;

    /* The units' jobs share these notes. */
    job_run(bus, direct_values_note_task(host, NULL, &direct), NULL);
    FOREACH (const char, unit, units)
        good = apply_unit(bus, unit, bindings) && good;
    job_run(bus, direct_values_restore_task(&direct), NULL);
    direct_values_release(&direct);
    return good;
}

bool offline_release(sd_bus *bus, const Host *host) {
    g_autoptr(GPtrArray) disks = NULL;

    frozen_cgroups_set(host, NULL);
    oom_scores_restore();

    bool good = offline_apply_recorded_units(bus, NULL, host);
    least_weights_set(host, NULL);
    g_autoptr(GArray) capped = moving_caps_list_devices();
    for (size_t i = 0; host->cgroup_root && i < capped->len; i++)
        good = moving_caps_lift(host, g_array_index(capped, dev_t, i)) >= 0 && good;

    int r = disk_list(&disks);
    if (r < 0)
        log_error("Cannot list the disks: %s", g_strerror(-r));
    FOREACH (Disk, disk, disks)
        good = offline_apply_disk(disk, NULL, host) && good;

    good = offline_reload_systemd(bus, host, true) && good;
    return good && r >= 0;
}
