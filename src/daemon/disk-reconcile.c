/* Brings disks in line with their plans. The writes run in a child for each disk: a sick one stalls no other. */

#include "base/finding.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/controller.h"
#include "daemon/disks.h"
#include "daemon/units.h"
#include "disk/apply.h"
#include "disk/stats.h"

#define CHILD_PATIENCE (5 * USEC_PER_SEC)

static GVariant *read_in_child(const void *disk) {
    g_auto(DiskState) state = {0};
    Dict result = DICT_INIT;

    disk_observe(disk, &(CostTable){0}, &state);
    return dict_end(&result);
}

static void on_scouted(void *data, GVariant *result) {
    ManagedDisk *disk = data;

    disk->scout = NULL;
    disk->answers = true;
    disk_mark(disk, AT_ONCE);
}

/* Where reading the queue may hang, a child tries it first: on a disk in use, and at start-up, when the last daemon's
 * writer may still be stuck. An idle host is spared the fork. */
static void scout_if_in_doubt(ManagedDisk *disk) {
    bool inherited = !disk->manager->ready && !disk->object.report;

    if (!disk->scout && !disk->writer && !disk->answers && (inherited || disk_has_requests_in_flight(disk->disk))) {
        child_start(disk->manager->event, read_in_child, disk->disk, on_scouted, disk, &disk->scout);
        disk->child_deadline = now_monotonic() + CHILD_PATIENCE;
    }
    disk->answers = false;
}

typedef struct WriteOrder {
    const Host *host;
    const Disk *disk;
    const DiskPlan *plan;
} WriteOrder;

static GVariant *write_in_child(const void *input) {
    const WriteOrder *order = input;
    g_autofree char *error = NULL;
    Dict result = DICT_INIT;

    disk_write(order->host, order->disk, order->plan, &error);
    dict_put_string(&result, "error", error);
    return dict_end(&result);
}

static void note_failure(ManagedDisk *disk, const char *error) {
    replace_string(&disk->error, g_strdup(error));
    backoff_note_failure(&disk->backoff, now_monotonic());
}

static void on_written(void *data, GVariant *result) {
    ManagedDisk *disk = data;
    const char *error = result ? dict_string(result, "error") : "the process that sets up the disk died";

    disk->writer = NULL;
    disk->answers = true;
    if (*error)
        note_failure(disk, error);
    disk_mark(disk, AT_ONCE);
}

static void start_writing(ManagedDisk *disk, const DiskPlan *plan) {
    g_autofree char *error = NULL;
    const char *name = disk->disk->name;

    if (disk->reached)
        log_event(LOG_WARNING, MESSAGE_DRIFT_REPAIRED, name,
                  "%s: its settings were changed directly; setting them again.", name);
    disk->reached = false;
    replace_string(&disk->error, NULL);
    backoff_note_attempt(&disk->backoff, now_monotonic());

    int r = disk_prepare(disk->disk, &disk->state, plan, &error);
    if (r >= 0)
        r = child_start(disk->manager->event, write_in_child, &(WriteOrder){&disk->manager->host, disk->disk, plan},
                        on_written, disk, &disk->writer);
    if (r < 0)
        note_failure(disk, error ? error : g_strerror(-r));
    disk->child_deadline = now_monotonic() + CHILD_PATIENCE;
}

static void log_success(const ManagedDisk *disk, const DiskPlan *plan) {
    const char *name = disk->disk->name;

    if (plan->skip.reason)
        log_debug("%s is left alone: %s", name, plan->skip.message);
    else if (streq(plan->model_source, "learned")) /* It moves too often. */
        log_debug("%s: %s", name, plan->wanted.values[KNOB_MODEL]);
    else if (streq(plan->model_source, "class"))
        log_event(LOG_INFO, MESSAGE_DISK_CONFIGURED, name, "%s: IOCost is on, with the profile of the class %s.", name,
                  disk->disk->class);
    else
        log_event(LOG_INFO, MESSAGE_DISK_CONFIGURED, name, "%s: IOCost is on, with a model from the source \"%s\".",
                  name, plan->model_source);
}

static void act(ManagedDisk *disk, const DiskPlan *plan) {
    if (!knobs_equal(&disk->attempted, &plan->wanted)) {
        knobs_copy(&disk->attempted, &plan->wanted);
        disk->backoff = (Backoff){0};
        disk->reached = false;
    }

    if (knobs_empty(&plan->writes)) {
        replace_string(&disk->error, NULL);
        disk_prepare(disk->disk, &disk->state, plan, NULL);
        if (!disk->reached) {
            log_success(disk, plan);
            tuning_restart_sample(disk);
        }
        disk->reached = true;
        return;
    }
    if (backoff_allows(&disk->backoff, now_monotonic()))
        start_writing(disk, plan);
    else
        disk_prepare(disk->disk, &disk->state, plan, NULL);
    if (!disk->writer)
        disk_mark(disk, disk->backoff.not_before);
}

/* Tuning starts from one plan, and may then change it. */
static void plan_with_tuning(ManagedDisk *disk, DiskPlan *plan) {
    const Policy *policy = manager_policy_in_force(disk->manager);

    knobs_clear(&disk->state.tuned);
    disk_plan(disk->disk, &disk->state, policy, &disk->manager->host, plan);
    tuning_follow_plan(disk, plan);
    if (knobs_empty(&disk->state.tuned))
        return;
    disk_plan_clear(plan);
    disk_plan(disk->disk, &disk->state, policy, &disk->manager->host, plan);
}

static void reconcile(ManagedDisk *disk, const CostTable *table) {
    Manager *manager = disk->manager;
    g_auto(DiskPlan) plan = {0};

    disk->due = NEVER;
    scout_if_in_doubt(disk);
    if (disk->scout && disk_busy(disk)) {
        disk_mark(disk, disk->child_deadline);
        return;
    }

    if (!disk->writer) {
        disk_state_clear(&disk->state);
        (disk->scout ? disk_observe_without_queue : disk_observe)(disk->disk, table, &disk->state);
    }
    plan_with_tuning(disk, &plan);
    if (!disk->scout && !disk->writer && !disk->loan)
        act(disk, &plan);
    if (disk_busy(disk))
        disk_mark(disk, disk->child_deadline);

    bool ours = !plan.skip.reason || disk->writer || !knobs_empty(&disk->state.before);
    DiskOutcome outcome = {
        .error = disk->error,
        .writing = disk->writer != NULL,
        .stuck = ours && disk_stuck(disk),
        .backing_off = !backoff_allows(&disk->backoff, now_monotonic()),
        .lent = disk->loan != NULL,
        .adjusting =
            disk->writer && disk_busy(disk) && !knobs_empty(&plan.untuned) && disk_state_has_iocost(&disk->state),
        .tuning = tuning_status(disk),
    };
    GVariant *report = disk_report(disk->disk, &disk->state, &plan, &outcome);
    g_ptr_array_set_size(disk->findings, 0);
    disk_report_check(report, disk->findings);
    bus_object_update(&disk->object, manager->bus, report);
    manager->disks_changed = true;
}

/* Whether a slice's weights do anything depends on the disks. */
static void tell_slices(Manager *manager) {
    Host *host = &manager->host;
    GArray *weighted = g_array_new(false, false, sizeof(dev_t));
    unsigned before = host->iocost_disks ? host->iocost_disks->len : 0;
    bool bfq = false, new_disk = false;

    FOREACH_VALUE (const ManagedDisk, disk, manager->disks) {
        const char *control = dict_string(disk->object.report, "WeightControl");
        bfq = bfq || disk_state_has_bfq(&disk->state);
        if (streq(control, "iocost")) {
            g_array_append_val(weighted, disk->disk->device);
            new_disk = new_disk || !host_has_iocost_on(host, disk->disk->device);
        }
    }

    if (new_disk || weighted->len != before)
        slices_mark_with_key(manager, KEY_IO_DEVICE_WEIGHT);
    if (bfq != host->bfq_in_use || (weighted->len == 0) != (before == 0))
        slices_mark_with_key(manager, KEY_IO_WEIGHT);
    g_clear_pointer(&host->iocost_disks, g_array_unref);
    host->iocost_disks = weighted;
    host->bfq_in_use = bfq;
}

/* "Enforced" must not be taken for "isolated". */
static void note_class_profiles(Manager *manager) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    g_ptr_array_set_size(manager->disk_notes, 0);
    FOREACH_VALUE (const ManagedDisk, disk, manager->disks)
        if (streq(dict_string(disk->object.report, "ModelSource"), "class") &&
            !streq(dict_string(disk->object.report, "AutoTune"), "yes"))
            g_ptr_array_add(names, disk->disk->name);
    if (names->len == 0)
        return;

    g_ptr_array_sort(names, compare_disk_names);
    g_autofree char *list = text_join(names, " ");
    findings_add(manager->disk_notes, SEVERITY_NOTE, "class-profile", NULL,
                 "A class profile rarely throttles, so weights do little on: %s. Use \"slicectl calibrate DIR\", or "
                 "AutoTune=yes.",
                 list);
}

void disks_reconcile(Manager *manager) {
    g_auto(CostTable) table = {0};
    uint64_t now = now_monotonic();
    bool have_table = false;

    FOREACH_VALUE (ManagedDisk, disk, manager->disks) {
        if (disk->due > now) {
            manager_schedule(manager, disk->due);
            continue;
        }
        if (!have_table)
            cost_table_read(&manager->host, &table);
        have_table = true;
        reconcile(disk, &table);
    }

    /* These read every disk's report, which a change to one slice should not pay for. */
    if (manager->disks_changed) {
        tell_slices(manager);
        note_class_profiles(manager);
    }
    manager->disks_changed = false;
}

bool disk_busy(const ManagedDisk *disk) {
    return disk->due == AT_ONCE || ((disk->scout || disk->writer) && !disk_stuck(disk));
}

bool disk_stuck(const ManagedDisk *disk) {
    return (disk->scout || disk->writer) && now_monotonic() >= disk->child_deadline;
}

bool disks_busy(const Manager *manager) {
    FOREACH_VALUE (const ManagedDisk, disk, manager->disks)
        if (disk_busy(disk))
            return true;
    return false;
}
