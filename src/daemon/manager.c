#include "daemon/manager.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "base/finding.h"
#include "base/log.h"
#include "config/edit.h"
#include "daemon/api/api.h"
#include "daemon/api/polkit.h"
#include "daemon/api/pressure-watch.h"
#include "daemon/api/request.h"
#include "daemon/controller.h"
#include "daemon/disks.h"
#include "daemon/placer.h"
#include "daemon/status.h"
#include "daemon/units.h"
#include "host/detect.h"
#include "host/undo.h"
#include "loop/timer.h"
#include "policy/load.h"
#include "unit/enablement.h"
#include "unit/placement.h"

#define TICK_INTERVAL (90 * USEC_PER_SEC)
#define MESSAGES_PER_PASS 64

void manager_schedule(Manager *manager, uint64_t when) {
    /* Among timers the earliest goes first, so a time in the past would starve the others. */
    timer_no_later_than(manager->work_timer, when == NEVER ? NEVER : MAX(when, now_monotonic()));
}

bool manager_is_settled(const Manager *manager) {
    return !slices_busy(manager) && !disks_busy(manager) && !paths_busy(manager->paths, NULL) &&
           !systemd_link_busy(manager);
}

/* What arrives during a call to systemd is queued, and sd-bus's timer for that queue can lose to ours pass after pass.
 */
static void process_queued_messages(sd_bus *bus) {
    uint64_t queued = 0;

    sd_bus_get_n_queued_read(bus, &queued);
    for (uint64_t i = 0; i < MIN(queued, MESSAGES_PER_PASS); i++)
        sd_bus_process(bus, NULL);
}

static int on_work(sd_event_source *source, uint64_t usec, void *data) {
    Manager *manager = data;

    process_queued_messages(manager->bus);
    changes_prepare(manager);
    tuning_sample(manager);
    disks_reconcile(manager);
    slices_reconcile(manager);
    systemd_link_reconcile(manager);
    status_update(manager);
    changes_answer(manager);
    return 0;
}

static bool assigns_differently(GHashTable *old, GHashTable *new) {
    FOREACH_VALUE (const Assignment, assignment, new) {
        const Assignment *other = g_hash_table_lookup(old, assignment->service);
        if (!other || !streq(other->slice, assignment->slice))
            return true;
    }
    return g_hash_table_size(old) != g_hash_table_size(new);
}

static bool same_sections(const GPtrArray *a, const GPtrArray *b) {
    FOREACH (const Section, section, a) {
        const Section *other = array_at(b, section_index);
        if (!other || !settings_equal(section->settings, other->settings))
            return false;
    }
    return a->len == b->len;
}

void manager_adopt_checked(Manager *manager, Config *config, Policy *policy, GPtrArray *findings) {
    g_autoptr(Policy) old = manager->policy;
    g_autoptr(GHashTable) old_assignments = g_steal_pointer(&manager->assignments);

    config_free(manager->config);
    manager->config = config;
    manager->policy = policy;
    g_clear_pointer(&manager->policy_findings, g_ptr_array_unref);
    manager->policy_findings = findings;
    systemd_link_update_assignments(manager);

    slices_follow_policy(manager, old);
    if (!old || !same_sections(old->disks, manager->policy->disks))
        disks_mark_all(manager, AT_ONCE);
    if (!old || assigns_differently(old_assignments, manager->assignments))
        manager->generator = MAX(manager->generator, GENERATOR_CHECK);

    timer_set(manager->expiry_timer, config_next_expiry(config));
    manager_schedule(manager, AT_ONCE);
}

void manager_adopt(Manager *manager, Config *config) {
    manager_adopt_checked(manager, config, policy_merge(config), NULL);
}

void manager_start_over(Manager *manager) {
    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        slice_start_over(slice);
    FOREACH_VALUE (ManagedDisk, disk, manager->disks)
        disk_start_over(disk);
    manager_schedule(manager, AT_ONCE);
}

static int on_expiry(sd_event_source *source, uint64_t usec, void *data) {
    Manager *manager = data;
    Config *config = config_copy(manager->config);

    config_expire(config);
    manager_adopt(manager, config);
    return 0;
}

static void on_path_answered(void *data, const char *path, bool changed) {
    Manager *manager = data;

    if (changed) {
        g_clear_pointer(&manager->policy_findings, g_ptr_array_unref);
        slices_mark_users_of(manager, path);
    }
    manager_schedule(manager, AT_ONCE);
}

static void schedule_tick(Manager *manager) {
    uint64_t watchdog = NEVER, glance = tuning_glance_interval(manager), interval = MIN(TICK_INTERVAL, glance);

    sd_watchdog_enabled(false, &watchdog);
    timer_set(manager->tick_timer, now_monotonic() + MIN(interval, watchdog / 2));
}

void manager_follow_memory(Manager *manager) {
    if (host_probe_memory(&manager->host)) {
        g_clear_pointer(&manager->policy_findings, g_ptr_array_unref);
        slices_mark_all(manager, AT_ONCE);
    }
}

/* The only wake-up of an idle host. It catches what no event reports, and talks to no other process. */
static int on_tick(sd_event_source *source, uint64_t usec, void *data) {
    Manager *manager = data;

    sd_notify(false, "WATCHDOG=1");
    manager_follow_memory(manager);
    disks_rescan(manager);
    tuning_glance(manager);
    slices_mark_unwatched(manager);
    pressure_watches_retry(manager->pressure_watches);
    if (manager->changes->len == 0)
        slices_prune_paths(manager);
    paths_refresh_missing(manager->paths);
    schedule_tick(manager);
    return 0;
}

Manager *manager_new(sd_event *event, sd_bus *bus) {
    Manager *manager = g_new(Manager, 1);
    *manager = (Manager){
        .event = event,
        .bus = bus,
        .object = {.path = g_strdup(SLICED_PATH), .interface = SLICED_MANAGER},
        .config_findings = findings_new(),
        .disk_notes = findings_new(),
        .logged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .slices = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)slice_free),
        .disks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)managed_disk_free),
        .paths = paths_new(event, on_path_answered, manager),
        .watcher = inotify_new(event),
        .changes = g_ptr_array_new_with_free_func((GDestroyNotify)change_free),
        .callers = callers_new(),
        .pressure_watches = pressure_watches_new(manager),
        .work_timer = timer_new(event, CLOCK_MONOTONIC, on_work, manager),
        .expiry_timer = timer_new(event, CLOCK_BOOTTIME, on_expiry, manager),
        .tick_timer = timer_new(event, CLOCK_MONOTONIC, on_tick, manager),
    };
    return manager;
}

void manager_free(Manager *manager) {
    if (!manager)
        return;

    sd_device_monitor_unref(manager->monitor);
    sd_event_source_disable_unref(manager->io_pressure);
    sd_bus_slot_unref(manager->daemon_reload);
    pressure_watches_free(manager->pressure_watches);
    callers_free(manager->callers);
    g_ptr_array_unref(manager->changes);
    g_hash_table_unref(manager->slices);
    g_hash_table_unref(manager->disks);
    g_ptr_array_unref(manager->disk_notes);
    watch_set_free(manager->cost_watches);
    watch_set_free(manager->reboot_watch);
    inotify_free(manager->watcher);
    paths_free(manager->paths);
    sd_event_source_disable_unref(manager->work_timer);
    sd_event_source_disable_unref(manager->expiry_timer);
    sd_event_source_disable_unref(manager->tick_timer);

    g_clear_pointer(&manager->assignments, g_hash_table_unref);
    g_clear_pointer(&manager->policy_findings, g_ptr_array_unref);
    g_ptr_array_unref(manager->config_findings);
    g_hash_table_unref(manager->logged);
    policy_free(manager->policy);
    config_free(manager->config);
    host_clear(&manager->host);
    bus_object_clear(&manager->object);
    g_free(manager);
}

static void load_config(Manager *manager) {
    Config *config = config_load_for_startup(&manager->host, manager->config_findings);

    if (!findings_first_error(manager->config_findings))
        config_keep_as_last_good(config);
    manager_adopt(manager, config);
}

static void on_reboot_flag(void *manager) {
    manager_schedule(manager, AT_ONCE);
}

int manager_start(Manager *manager) {
    host_probe(&manager->host);
    manager->released = released_flag_is_set();
    manager->reboot_watch = watch_set_new(manager->watcher, on_reboot_flag, manager);
    watch_existence(manager->reboot_watch, REBOOT_FLAG);

    int r = bus_api_register(manager);
    if (r >= 0)
        r = systemd_link_start(manager);
    if (r < 0) {
        log_error("Cannot set up the bus connection: %s", g_strerror(-r));
        return r;
    }
    r = disks_start(manager);
    if (r < 0) {
        log_error("Cannot follow udev: %s", g_strerror(-r));
        return r;
    }

    load_config(manager);
    slices_add_recorded(manager);
    slices_prune_paths(manager);
    status_update(manager);
    change_submit(manager, change_new(CHANGE_STARTUP, NULL));
    schedule_tick(manager);
    return 0;
}

void manager_announce(Manager *manager) {
    int r = sd_bus_request_name(manager->bus, SLICED_BUS_NAME, 0);
    if (r < 0) {
        log_error("Cannot own %s on the bus: %s", SLICED_BUS_NAME, g_strerror(-r));
        sd_event_exit(manager->event, EXIT_FAILURE);
        return;
    }

    manager->ready = true;
    sd_notify(false, "READY=1");
}
