#include "daemon/disks.h"

#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "disk/inspect.h"
#include "disk/locate.h"
#include "disk/record.h"
#include "disk/udev.h"
#include "loop/timer.h"

struct Disks {
    DiskContext context;
    GHashTable *by_name; /* of ManagedDisk */
    CostTable table;

    WatchSet *cost_watches;
    sd_event_source *cost_timer;
    sd_device_monitor *monitor;
    Work *scan;
};

static const CostTable *cost_table(Disks *disks) {
    if (disks->context.table_is_stale) {
        cost_table_clear(&disks->table);
        cost_table_read(disks->context.host, &disks->table);
    }
    disks->context.table_is_stale = false;
    return &disks->table;
}

static int run_due_disks(sd_event_source *source, uint64_t usec, void *data) {
    Disks *disks = data;
    const CostTable *table = NULL;
    uint64_t now = now_monotonic(), next = NEVER;
    bool weights_changed = false;

    FOREACH_VALUE (ManagedDisk, disk, disks->by_name) {
        if (disk->due > now) {
            next = MIN(next, disk->due);
            continue;
        }

        WeightControl control = disk_weight_control(disk->disk, &disk->state);
        bool bfq = disk_state_has_bfq(&disk->state);
        table = table ? table : cost_table(disks);
        managed_disk_run(disk, table);
        weights_changed = weights_changed || control != disk_weight_control(disk->disk, &disk->state) ||
                          bfq != disk_state_has_bfq(&disk->state);
    }
    timer_no_later_than(disks->context.timer, next);
    if (weights_changed)
        disks->context.callbacks.weights_changed(disks->context.data);
    return 0;
}

/* Our own writes come back as events too, and leave nothing to do. */
static int mark_drifted(sd_event_source *source, uint64_t usec, void *data) {
    Disks *disks = data;
    const CostTable *table = cost_table(disks);

    FOREACH_VALUE (ManagedDisk, disk, disks->by_name)
        if (!disk->work && disk->due != AT_ONCE && cost_table_differs(table, disk->disk, &disk->state))
            managed_disk_mark(disk, AT_ONCE);
    return 0;
}

static void on_cost_written(void *data) {
    Disks *disks = data;

    disks->context.table_is_stale = true;
    timer_no_later_than(disks->cost_timer, now_monotonic() + SETTLE_DELAY);
}

Disks *disks_new(sd_event *event, const Host *host, Inotify *inotify, DiskCallbacks callbacks, void *data) {
    Disks *disks = g_new(Disks, 1);

    *disks = (Disks){
        .context = {event, host, inotify, workers_new(event, WORK_INDEPENDENT), callbacks, data,
                    .timer = timer_new(event, CLOCK_MONOTONIC, run_due_disks, disks)},
        .by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)managed_disk_free),
        .cost_timer = timer_new(event, CLOCK_MONOTONIC, mark_drifted, disks),
    };
    return disks;
}

void disks_free(Disks *disks) {
    sd_device_monitor_unref(disks->monitor);
    watch_set_free(disks->cost_watches);
    g_hash_table_unref(disks->by_name);
    workers_free(disks->context.workers);
    cost_table_clear(&disks->table);
    policy_unref(disks->context.policy);
    sd_event_source_disable_unref(disks->context.timer);
    sd_event_source_disable_unref(disks->cost_timer);
    g_free(disks);
}

/* The next disk with this name or number inherits nothing. */
static void forget(Disks *disks, const char *name) {
    const DiskContext *context = &disks->context;
    g_autofree char *key = NULL;
    ManagedDisk *disk;

    if (!g_hash_table_steal_extended(disks->by_name, name, (void **)&key, (void **)&disk))
        return;
    log_debug("%s has gone.", key);
    disk_record_remove(key);
    context->callbacks.gone(context->data, disk->disk);
    managed_disk_free(disk);
    context->callbacks.weights_changed(context->data);
    context->callbacks.devices_changed(context->data);
}

/* Takes the facts. */
static void take_in(Disks *disks, Disk *facts) {
    ManagedDisk *disk = g_hash_table_lookup(disks->by_name, facts->name);

    if (disk && disk->disk->instance == facts->instance) {
        managed_disk_update(disk, facts);
        return;
    }
    forget(disks, facts->name);
    g_hash_table_insert(disks->by_name, g_strdup(facts->name), managed_disk_new(&disks->context, facts));
    disks->context.callbacks.devices_changed(disks->context.data);
}

static int on_udev_event(sd_device_monitor *monitor, sd_device *device, void *data) {
    Disks *disks = data;
    const char *name;
    sd_device_action_t action;

    disks->context.callbacks.devices_changed(disks->context.data);
    if (sd_device_get_sysname(device, &name) < 0 || sd_device_get_action(device, &action) < 0)
        return 0;

    Disk *facts = action == SD_DEVICE_REMOVE ? NULL : disk_describe(device);
    const ManagedDisk *known = disks_get(disks, name);
    if (facts)
        take_in(disks, facts);
    else if (known && disk_instance(known->disk->sysfs) != known->disk->instance) /* the event may be an old one */
        forget(disks, name);
    return 0;
}

static void enumerate(Disks *disks, bool only_changed) {
    g_autoptr(GPtrArray) found = NULL, gone = g_ptr_array_new_with_free_func(g_free);
    int r = disk_list(&found);
    if (r < 0) {
        log_warning("Cannot list the disks: %s", g_strerror(-r));
        return;
    }

    g_ptr_array_set_free_func(found, NULL);
    FOREACH (Disk, facts, found) {
        const ManagedDisk *known = disks_get(disks, facts->name);
        if (only_changed && known && disk_equal(known->disk, facts))
            disk_free(facts);
        else
            take_in(disks, facts);
    }

    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        if (disk_instance(disk->disk->sysfs) != disk->disk->instance)
            g_ptr_array_add(gone, g_strdup(disk->disk->name));
    FOREACH (const char, name, gone)
        forget(disks, name);
}

int disks_start(Disks *disks) {
    const Host *host = disks->context.host;
    int r = sd_device_monitor_new(&disks->monitor);

    if (r >= 0)
        r = sd_device_monitor_filter_add_match_subsystem_devtype(disks->monitor, "block", NULL);
    if (r >= 0)
        r = sd_device_monitor_attach_event(disks->monitor, disks->context.event);
    if (r >= 0)
        r = sd_device_monitor_start(disks->monitor, on_udev_event, disks);
    if (r < 0)
        return r;

    if (host->iocost) {
        disks->cost_watches = watch_set_new(disks->context.inotify, on_cost_written, disks);
        watch_file(disks->cost_watches, host->cgroup_root, knob_names[KNOB_MODEL]);
        watch_file(disks->cost_watches, host->cgroup_root, knob_names[KNOB_QOS]);
    }
    enumerate(disks, false);
    return 0;
}

static void mark_all(void *disks) {
    FOREACH_VALUE (ManagedDisk, disk, ((Disks *)disks)->by_name)
        managed_disk_mark(disk, AT_ONCE);
}

static bool same_sections(const GPtrArray *a, const GPtrArray *b) {
    FOREACH (const Section, section, a) {
        const Section *other = array_at(b, section_index);
        if (!other || !settings_equal(section->settings, other->settings))
            return false;
    }
    return a->len == b->len;
}

void disks_set_policy(Disks *disks, const Policy *policy, bool released, bool afresh) {
    g_autoptr(Policy) old = disks->context.policy;

    disks->context.policy = policy_ref(policy);
    disks->context.released = released;
    if (!old || !same_sections(old->disks, policy->disks))
        mark_all(disks);
    if (!afresh)
        return;

    FOREACH_VALUE (ManagedDisk, disk, disks->by_name) {
        if (released || policy_observes(policy) != policy_observes(old))
            managed_disk_end_loan(disk);
        managed_disk_start_over(disk);
    }
}

static void on_scanned(void *data, GVariant *changed) {
    g_autofree const char **names = changed ? g_variant_get_strv(changed, NULL) : NULL;

    FOREACH_STRING (name, names) {
        ManagedDisk *disk = g_hash_table_lookup(((Disks *)data)->by_name, name);
        if (disk)
            managed_disk_mark(disk, AT_ONCE);
    }
}

void disks_rescan(Disks *disks) {
    /* One piece of work for all disks costs an idle host one wake-up. If it hangs, each disk is read by itself, which
     * shows the one that is stuck. */
    static const WorkType scanning = {scan_run, on_scanned, mark_all};
    g_autoptr(GVariantBuilder) order = scan_order_new();

    enumerate(disks, true);
    disks->context.table_is_stale = true;
    mark_drifted(NULL, 0, disks);

    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        if (!disk->work && disk->due != AT_ONCE)
            scan_order_add(order, disk->disk, &disk->queue);
    work_cancel(&disks->scan);
    work_submit(disks->context.workers, &scanning, g_variant_builder_end(order), disks, &disks->scan);
}

void disks_reread(Disks *disks) {
    enumerate(disks, false);
}

void disks_refresh(Disks *disks, const char *name) {
    ManagedDisk *disk = g_hash_table_lookup(disks->by_name, name);

    if (disk)
        managed_disk_start_over(disk);
}

const ManagedDisk *disks_get(const Disks *disks, const char *name) {
    return g_hash_table_lookup(disks->by_name, name);
}

const ManagedDisk *disks_find(const Disks *disks, const char *name) {
    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        if (disk_is_called(disk->disk, name))
            return disk;
    return NULL;
}

GPtrArray *disks_list_layers_on(const Disks *disks, dev_t device) {
    GPtrArray *layers = g_ptr_array_new();

    FOREACH_VALUE (ManagedDisk, disk, disks->by_name) {
        g_autoptr(Location) beneath = disk->disk->kind == DISK_STACKED ? locate_device(disk->disk->device) : NULL;
        if (beneath && location_includes(beneath, device))
            g_ptr_array_add(layers, disk);
    }
    return layers;
}

bool disks_are_settled(const Disks *disks) {
    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        if (managed_disk_is_busy(disk))
            return false;
    return true;
}

GPtrArray *disks_list_busy(const Disks *disks) {
    GPtrArray *names = g_ptr_array_new();

    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        if (managed_disk_is_busy(disk))
            g_ptr_array_add(names, disk->disk->name);
    return names;
}

void disks_note_weights(const Disks *disks, Host *host) {
    g_clear_pointer(&host->iocost_disks, g_array_unref);
    host->bfq_in_use = false;
    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        host_note_disk(host, disk->disk, &disk->state);
}

void disks_list_findings(const Disks *disks, GPtrArray *findings) {
    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        findings_extend(findings, disk->findings);
}

void disks_check_profiles(const Disks *disks, GPtrArray *findings) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    FOREACH_VALUE (const ManagedDisk, disk, disks->by_name)
        if (disk->generation > 0 && disk->plan.model_source == MODEL_CLASS && disk->plan.auto_tune != AUTO_TUNE_YES)
            g_ptr_array_add(names, disk->disk->name);
    if (names->len == 0)
        return;

    g_ptr_array_sort(names, compare_disk_names);
    g_autofree char *list = text_join(names, " ");
    Finding *finding = findings_add(findings, REASON_CLASS_PROFILE, NULL,
                                    "A class profile rarely throttles, so weights do little on: %s. Use AutoTune=yes, "
                                    "or \"slicectl calibrate DIR\".",
                                    list);
    finding_about(finding, 0, list);
}

void disks_lend(Disks *disks, const char *name, Borrower borrower) {
    managed_disk_lend(g_hash_table_lookup(disks->by_name, name), borrower);
}

void disks_steer(Disks *disks, const char *name) {
    managed_disk_steer(g_hash_table_lookup(disks->by_name, name));
}

void disks_keep_worker(Disks *disks, bool keep) {
    workers_keep_one(disks->context.workers, keep);
}
