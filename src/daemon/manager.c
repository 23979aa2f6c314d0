#include "daemon/manager.h"

#include <systemd/sd-daemon.h>

#include "base/bus-util.h"
#include "base/log.h"
#include "base/quantity.h"
#include "config/target.h"
#include "daemon/api/api.h"
#include "daemon/api/freezing.h"
#include "daemon/api/incidents.h"
#include "daemon/binder.h"
#include "daemon/feedback/controller.h"
#include "daemon/feedback/cpu-guard.h"
#include "daemon/feedback/enforcer.h"
#include "daemon/feedback/memory-guard.h"
#include "daemon/notifier.h"
#include "daemon/systemd-client.h"
#include "loop/timer.h"
#include "unit/enablement.h"

#define TICK_INTERVAL (90 * USEC_PER_SEC)
/* While the controller asks for more ticks, only every so many of them does more than glance, and rescans. */
#define GLANCES_PER_REVIEW 3
#define GLANCES_PER_RESCAN 12
/* After this long the daemon takes calls, even if the policy is not in force yet. */
#define STARTUP_PATIENCE (15 * USEC_PER_SEC)

#define OOM_KEYS                                                                                                       \
    (KEY_BIT(KEY_OOM_SWAP) | KEY_BIT(KEY_OOM_PRESSURE) | KEY_BIT(KEY_OOM_PRESSURE_LIMIT) | KEY_BIT(KEY_OOM_PREFERENCE))

struct Manager {
    Host host;
    Subsystems all;
    Storage *storage;
    SystemdClient *systemd;
    Binder *binder;
    Ranks *ranks;
    DiskController *controller;
    MemoryGuard *memory;
    OomGuard *oom;
    CacheGuard *cache;
    CpuGuard *cpus;
    Enforcer *enforcer;
    Notifier *notifier;
    Api *api;

    sd_event_source *progress, *tick;
    unsigned glances;
    uint64_t announce_by; /* NEVER once it has */
};

/* Whoever waits for a subsystem is looked after in the next turn of the loop, and not inside that subsystem's call. */
static void note_progress(void *data) {
    timer_no_later_than(((Manager *)data)->progress, AT_ONCE);
}

static void note_findings(void *data) {
    status_mark(((Manager *)data)->all.status);
    note_progress(data);
}

static int on_name_requested(sd_bus_message *reply, void *data, sd_bus_error *error) {
    enum {
        PRIMARY_OWNER = 1
    };
    const Manager *manager = data;
    const sd_bus_error *refusal = sd_bus_message_get_error(reply);
    uint32_t result = 0;

    if (!refusal && sd_bus_message_read(reply, "u", &result) >= 0 && result == PRIMARY_OWNER) {
        sd_notify(false, "READY=1");
        return 0;
    }
    log_error("Cannot own %s on the bus: %s", SLICED_BUS_NAME, bus_error_text(refusal, -EEXIST));
    return sd_event_exit(manager->all.event, EXIT_FAILURE);
}

static void announce_when_ready(Manager *manager, bool settled) {
    const Subsystems *all = &manager->all;

    if ((!settled || policy_store_is_copying(all->store)) && now_monotonic() < manager->announce_by) {
        timer_no_later_than(manager->progress, manager->announce_by);
        return;
    }
    manager->announce_by = NEVER;
    targets_flush(all->targets);
    status_flush(all->status);
    /* This fails only if the connection has gone, which ends the loop. */
    sd_bus_request_name_async(all->bus, NULL, SLICED_BUS_NAME, 0, on_name_requested, manager);
}

static int on_progress(sd_event_source *source, uint64_t usec, void *data) {
    Manager *manager = data;
    const Subsystems *all = &manager->all;

    placer_resume(all->placer, units_are_settled(all->units, NULL));

    bool settled = subsystems_are_settled(all);
    status_set_settled(all->status, settled);
    api_note_progress(manager->api);
    if (manager->announce_by != NEVER)
        announce_when_ready(manager, settled);
    return 0;
}

static void bind_units(Manager *manager, const Policy *policy, bool released, bool afresh) {
    bindings_set_policy(manager->all.bindings, policy);
    units_set_policy(manager->all.units, policy, released, afresh);
    binder_size_soon(manager->binder);
}

static void refresh_container_names(const Subsystems *all) {
    FOREACH (const Section, target, policy_targets(policy_store_policy(all->store)))
        if (target_is_tenant(target->name)) {
            follower_refresh_names(all->follower);
            break;
        }
}

static void on_policy_published(void *data, const Policy *policy, bool released, bool afresh) {
    const Subsystems *all = &((Manager *)data)->all;

    freezer_set_restraint(all->freezer, policy_restraint(policy, released));
    placer_set_policy(all->placer, policy, released, afresh);
    bind_units(data, policy, released, afresh);
    targets_set_policy(all->targets, policy, released, afresh);
    recorder_follow_mode(all->recorder);
    courier_set_policy(all->courier, policy);
    weights_set_restrained(all->weights, policy_restraint(policy, released));
    /* The policy may have given a weight to a unit that yields. */
    idle_class_review(all->idle);
    ranks_review(((Manager *)data)->ranks);
    memory_guard_set_released(((Manager *)data)->memory, released);
    cache_guard_set_released(((Manager *)data)->cache, released);
    cpu_guard_set_released(((Manager *)data)->cpus, released);
    enforcer_set_released(((Manager *)data)->enforcer, released);
    oom_guard_set_released(((Manager *)data)->oom, released);
    if (afresh)
        refresh_container_names(all);
    disks_set_policy(all->disks, policy, released, afresh);
    if (afresh)
        controller_reread_models(((Manager *)data)->controller);
}

static void on_path_answered(void *data, const char *path, bool changed) {
    const Subsystems *all = &((Manager *)data)->all;

    if (changed) {
        policy_store_recheck(all->store);
        units_mark_users_of(all->units, path);
    }
    note_progress(data);
}

/* A daemon-reload can bring new drop-ins and aliases, and applies every value anew. */
static void on_systemd_reloaded(void *data) {
    const Subsystems *all = &((Manager *)data)->all;

    placer_reread(all->placer);
    units_mark_all(all->units);
    note_progress(data);
}

static void on_oomd_changed(void *data, bool running) {
    Manager *manager = data;

    manager->host.oomd_running = running;
    units_mark_with_keys(manager->all.units, OOM_KEYS);
}

static void on_job_queued(void *data, const char *unit) {
    freezer_note_job(((Manager *)data)->all.freezer, unit);
}

static void on_job_ended(void *data, const char *unit, const char *result) {
    courier_note_job(((Manager *)data)->all.courier, unit, result);
    controller_glance_soon(((Manager *)data)->controller);
}

static void on_catalog_read(void *data) {
    Manager *manager = data;
    const Subsystems *all = &manager->all;

    policy_store_recheck(all->store);
    bind_units(manager, policy_store_policy(all->store), policy_store_is_released(all->store), false);
    /* "systemctl enable" ends a release. */
    if (policy_store_is_released(all->store) && !released_flag_holds(placer_catalog(all->placer)->enablement))
        api_reload(manager->api);
}

static void on_placer_progressed(void *data) {
    const Subsystems *all = &((Manager *)data)->all;

    if (!placer_is_busy(all->placer))
        units_mark_members(all->units);
    note_progress(data);
}

static void on_target_reported(void *data, const char *name, const UnitStatus *status, bool findings_changed) {
    api_publish_unit(((Manager *)data)->api, name, status);
    if (findings_changed)
        note_findings(data);
    note_progress(data);
}

/* The object of a service's name is its target's. */
static void on_unit_reported(void *data, const char *name, const UnitStatus *status, bool findings_changed) {
    if (target_is_slice(name))
        api_publish_unit(((Manager *)data)->api, name, status);
    if (findings_changed)
        note_findings(data);
    note_progress(data);
}

static void on_target_touched(void *data, const char *target) {
    targets_mark(((Manager *)data)->all.targets, target);
}

static void on_population_changed(void *data) {
    binder_note_wards(((Manager *)data)->binder);
}

static void on_resident_changed(void *data, const char *unit, bool is_new) {
    Manager *manager = data;
    const Resident *resident = roster_find(follower_roster(manager->all.follower), unit);

    binder_note_unit(manager->binder, unit, is_new);
    if (!resident || !is_new)
        return;
    freezer_note_start(manager->all.freezer, unit);
    idle_class_note_start(manager->all.idle, resident->cgroup);
    cache_guard_note_start(manager->cache, resident->cgroup);
    growth_watch_wake(oom_guard_watch(manager->oom));
    /* A quick restart shows only as a new start. */
    ranks_forget(manager->ranks, resident->cgroup);
    enforcer_note_departure(manager->enforcer, resident->cgroup);
}

static void on_resident_leaving(void *data, const Resident *resident) {
    const Manager *manager = data;

    recorder_note_departure(manager->all.recorder, resident);
    ranks_forget(manager->ranks, resident->cgroup);
    enforcer_note_departure(manager->enforcer, resident->cgroup);
    freezer_thaw(manager->all.freezer, resident->cgroup, NULL);
}

static void on_sighted(void *data, const Sighting *sighting) {
    const Manager *manager = data;

    enforcer_note(manager->enforcer, sighting, streq(oom_guard_leak(manager->oom), sighting->culprits[0].cgroup));
}

static void on_kill_imminent(void *data, const char *unit, const char *cgroup, uint64_t usec) {
    freezing_signal_kill(((Manager *)data)->all.bus, unit, cgroup, usec);
}

static void on_leak_ahead(void *data) {
    memory_guard_wake(((Manager *)data)->memory);
}

static void on_oomd_killed(void *data, const char *cgroup) {
    recorder_note_oomd_kill(((Manager *)data)->all.recorder, cgroup);
}

static void on_incident(void *data, GVariant *incident, bool ended) {
    incidents_signal(((Manager *)data)->all.bus, incident, ended);
    notifier_note(((Manager *)data)->notifier, incident);
}

static void on_roster_changed(void *data) {
    Manager *manager = data;

    binder_catch_up(manager->binder);
    api_note_roster(manager->api);
    note_progress(data);
}

static void on_disk_planned(void *data, const Disk *disk, const DiskPlan *plan, Override *override) {
    Manager *manager = data;

    controller_steer(manager->controller, disk, plan, override);
    timer_no_later_than(manager->tick,
                        add_saturating(now_monotonic(), controller_glance_interval(manager->controller)));
}

static void on_disk_configured(void *data, const Disk *disk) {
    controller_restart_sample(((Manager *)data)->controller, disk);
}

static void on_disk_reported(void *data, const DiskStatus *status) {
    api_publish_disk(((Manager *)data)->api, status->disk->name, status);
    note_findings(data);
}

/* Whether a slice's weights do anything depends on the disks. */
static void on_weights_changed(void *data) {
    Manager *manager = data;
    Host *host = &manager->host;
    bool had_bfq = host->bfq_in_use, had_iocost = host->iocost_disks != NULL;

    disks_note_weights(manager->all.disks, host);
    idle_class_review(manager->all.idle);
    bool all_weights = had_bfq != host->bfq_in_use || had_iocost != (host->iocost_disks != NULL);
    units_mark_with_keys(manager->all.units,
                         KEY_BIT(KEY_IO_DEVICE_WEIGHT) | (all_weights ? KEY_BIT(KEY_IO_WEIGHT) : 0));
}

static void on_disk_gone(void *data, const Disk *disk) {
    Manager *manager = data;

    controller_forget(manager->controller, disk);
    policy_store_forget_disk(manager->all.store, disk);
    api_publish_disk(manager->api, disk->name, NULL);
    note_findings(data);
}

static void on_devices_changed(void *data) {
    paths_refresh_all_soon(((Manager *)data)->all.paths);
}

static void on_status_published(void *data, const ManagerStatus *status) {
    api_publish_manager(((Manager *)data)->api, status);
}

/* sd-event feeds the watchdog whenever the loop runs, and wakes up for that alone after half of its time. The tick
 * comes sooner, so one wake-up serves both. */
static uint64_t tick_interval(void) {
    uint64_t watchdog = NEVER;

    sd_watchdog_enabled(false, &watchdog);
    return MIN(TICK_INTERVAL, watchdog / 8 * 3);
}

static void review(Manager *manager) {
    const Subsystems *all = &manager->all;

    subsystems_follow_memory(all);
    units_mark_unwatched(all->units);
    follower_catch_up(all->follower);
    binder_size(manager->binder);
    idle_class_review(all->idle);
    ranks_review(manager->ranks);
    recorder_catch_up(all->recorder);
    growth_watch_survey(oom_guard_watch(manager->oom));
    api_tidy(manager->api);
    /* The placer may have a failed step to try again. */
    if (placer_is_busy(all->placer))
        note_progress(manager);
}

/* An idle host wakes up only for this. It catches what no event reports. */
static int on_tick(sd_event_source *source, uint64_t usec, void *data) {
    Manager *manager = data;
    const Subsystems *all = &manager->all;
    uint64_t glance = controller_glance_interval(manager->controller);

    manager->glances = glance < tick_interval() ? manager->glances + 1 : 0;
    controller_glance(manager->controller);
    if (manager->glances % GLANCES_PER_REVIEW == 0)
        review(manager);
    if (manager->glances % GLANCES_PER_RESCAN == 0) {
        disks_rescan(all->disks);
        paths_refresh_missing(all->paths);
        refresh_container_names(all);
    }
    timer_set(manager->tick, now_monotonic() + MIN(glance, tick_interval()));
    return 0;
}

Manager *manager_new(sd_event *event, sd_bus *bus) {
    static const PlacerCallbacks from_placer = {on_catalog_read, on_systemd_reloaded, on_placer_progressed};
    static const PolicyStoreCallbacks from_store = {on_policy_published, note_findings};
    static const SystemdCallbacks from_systemd = {on_systemd_reloaded, on_oomd_changed, on_job_queued, on_job_ended,
                                                  on_oomd_killed};
    static const RecorderCallbacks from_recorder = {on_incident, on_sighted};
    static const FollowerCallbacks from_follower = {on_resident_changed, on_resident_leaving, on_roster_changed};
    static const UnitCallbacks from_units = {on_unit_reported, on_target_touched, on_population_changed};
    static const DiskCallbacks from_disks = {on_disk_planned,    on_disk_configured, on_disk_reported,
                                             on_weights_changed, on_disk_gone,       on_devices_changed};
    Manager *manager = g_new0(Manager, 1);
    Subsystems *all = &manager->all;
    Host *host = &manager->host;

    host_probe(host);
    *all = (Subsystems){event, bus, host, inotify_new(event), workers_new(event, WORK_INDEPENDENT)};
    all->jobs = job_queue_new(bus, all->readers);
    manager->storage = storage_new(event);
    manager->systemd = systemd_client_new(bus, from_systemd, manager);

    all->paths = paths_new(event, all->readers, on_path_answered, manager);
    all->placer = placer_new(host, all->readers, manager->storage, all->jobs, from_placer, manager);
    all->store = policy_store_new(event, manager->storage,
                                  (CheckInput){host, paths_locations(all->paths), placer_catalog(all->placer)},
                                  from_store, manager);
    all->follower = follower_new(event, host, all->inotify, all->readers, from_follower, manager);
    all->bindings = bindings_new(host, follower_roster(all->follower), placer_catalog(all->placer));
    all->units =
        units_new(event, host, all->jobs, all->paths, all->inotify, all->placer, all->bindings, from_units, manager);
    manager->binder = binder_new(event, all->bindings, all->units);
    all->targets = targets_new(event, all->units, on_target_reported, manager);
    all->disks = disks_new(event, host, all->inotify, from_disks, manager);
    all->weights = weights_new(host);
    all->idle = idle_class_new(event, host, all->readers, all->units, all->weights);
    manager->ranks = ranks_new(host, all->jobs, all->bindings, all->idle);
    all->recorder = recorder_new(event, host, all->readers, all->bindings, manager->ranks, from_recorder, manager);
    all->courier = courier_new(event, all->jobs, note_findings, manager);
    manager->notifier =
        notifier_new(event, manager->storage, recorder_store(all->recorder), all->bindings, all->courier);
    manager->cache = cache_guard_new(event, host, all->bindings, manager->ranks, all->recorder);
    manager->cpus = cpu_guard_new(event, host, all->bindings, manager->binder, manager->ranks, all->recorder);
    all->freezer = freezer_new(event, host, all->jobs, follower_roster(all->follower));
    manager->enforcer =
        enforcer_new(event, host, all->jobs, all->bindings, all->freezer, all->recorder, on_kill_imminent, manager);
    manager->oom = oom_guard_new(event, host, all->bindings, follower_roster(all->follower), manager->ranks,
                                 all->recorder, manager->enforcer, on_leak_ahead, manager);
    manager->memory = memory_guard_new(event, host, all->bindings, manager->binder, manager->ranks, all->recorder,
                                       manager->cache, manager->oom);
    manager->controller =
        controller_new(event, host, all->disks, all->units, all->readers, manager->storage, all->weights, all->idle,
                       manager->ranks, all->recorder, manager->cache, all->bindings);
    all->status = status_new(event, host, all->inotify, all->store, all->units, all->targets, all->disks,
                             recorder_store(all->recorder), all->courier, on_status_published, manager);
    manager->api = api_new(all);

    manager->progress = timer_new(event, CLOCK_MONOTONIC, on_progress, manager);
    manager->tick = timer_new(event, CLOCK_MONOTONIC, on_tick, manager);
    return manager;
}

void manager_free(Manager *manager) {
    Subsystems *all = &manager->all;

    api_free(manager->api);
    status_free(all->status);
    controller_free(manager->controller);
    freezer_free(all->freezer);
    enforcer_free(manager->enforcer);
    memory_guard_free(manager->memory);
    oom_guard_free(manager->oom);
    cpu_guard_free(manager->cpus);
    cache_guard_free(manager->cache);
    recorder_free(all->recorder);
    notifier_free(manager->notifier);
    courier_free(all->courier);
    ranks_free(manager->ranks);
    idle_class_free(all->idle);
    weights_free(all->weights);
    disks_free(all->disks);
    targets_free(all->targets);
    binder_free(manager->binder);
    units_free(all->units);
    bindings_free(all->bindings);
    follower_free(all->follower);
    policy_store_free(all->store);
    placer_free(all->placer);
    paths_free(all->paths);
    systemd_client_free(manager->systemd);
    storage_free(manager->storage);
    job_queue_free(all->jobs);
    workers_free(all->readers);
    inotify_free(all->inotify);
    sd_event_source_disable_unref(manager->progress);
    sd_event_source_disable_unref(manager->tick);
    host_clear(&manager->host);
    g_free(manager);
}

int manager_start(Manager *manager) {
    const Subsystems *all = &manager->all;
    int r = api_register(manager->api);

    if (r >= 0)
        r = systemd_client_start(manager->systemd);
    if (r < 0) {
        log_error("Cannot set up the bus connection: %s", g_strerror(-r));
        return r;
    }
    r = disks_start(all->disks);
    if (r < 0) {
        log_error("Cannot follow udev: %s", g_strerror(-r));
        return r;
    }

    policy_store_load(all->store);
    units_prune_paths(all->units);
    status_flush(all->status);
    manager->announce_by = now_monotonic() + STARTUP_PATIENCE;
    timer_set(manager->tick, now_monotonic() + tick_interval());
    return 0;
}

void manager_reload(Manager *manager) {
    api_reload(manager->api);
}
