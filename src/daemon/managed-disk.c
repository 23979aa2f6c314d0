#include "daemon/managed-disk.h"

#include "base/finding.h"
#include "base/log.h"
#include "base/quantity.h"
#include "disk/hwdb.h"
#include "disk/inspect.h"
#include "loop/timer.h"

static void run_at(ManagedDisk *disk, uint64_t when) {
    disk->due = MIN(disk->due, when);
    timer_no_later_than(disk->context->timer, when);
}

void managed_disk_mark(ManagedDisk *disk, uint64_t when) {
    disk->must_read = disk->context->table_is_stale = true;
    run_at(disk, when);
}

void managed_disk_start_over(ManagedDisk *disk) {
    disk->backoff = (Backoff){0};
    managed_disk_mark(disk, AT_ONCE);
}

void managed_disk_steer(ManagedDisk *disk) {
    /* A first ceiling may lower the request size, and the record needs today's value. */
    if (knobs_empty(&disk->override.knobs))
        disk->must_read = true;
    run_at(disk, AT_ONCE);
}

static void on_queue_written(void *disk) {
    managed_disk_mark(disk, AT_ONCE);
}

ManagedDisk *managed_disk_new(DiskContext *context, Disk *facts) {
    ManagedDisk *disk = g_memdup2(&(ManagedDisk){context, .findings = findings_new()}, sizeof(ManagedDisk));

    disk->watch = watch_set_new(context->inotify, on_queue_written, disk);
    if (facts->kind != DISK_STACKED)
        watch_file(disk->watch, facts->sysfs, "queue/iostats");
    managed_disk_update(disk, facts);
    return disk;
}

void managed_disk_update(ManagedDisk *disk, Disk *facts) {
    /* What the hardware database had holds until it has been searched again. */
    while (disk->disk && facts->hwdb_names->len > 0 && disk->disk->solutions->len > 0)
        g_ptr_array_add(facts->solutions, g_ptr_array_steal_index(disk->disk->solutions, 0));
    if (disk->disk)
        facts->target_solution = g_steal_pointer(&disk->disk->target_solution);
    disk_free(disk->disk);
    disk->status.disk = disk->disk = facts;
    disk->plan.solution = NULL;
    disk->must_search = hwdb_needs_search(facts);
    managed_disk_mark(disk, AT_ONCE);
}

static void answer_borrower(ManagedDisk *disk, int fd, const char *error) {
    Borrower borrower = disk->borrower;

    disk->borrower = (Borrower){0};
    if (borrower.answer)
        borrower.answer(borrower.data, disk->disk, fd, error);
}

void managed_disk_free(ManagedDisk *disk) {
    answer_borrower(disk, -ENODEV, NULL);
    managed_disk_end_loan(disk);
    watch_set_free(disk->watch);
    work_cancel(&disk->work);
    work_cancel(&disk->search);
    disk_status_clear(&disk->status);
    disk_plan_clear(&disk->plan);
    disk_state_clear(&disk->state);
    knobs_clear(&disk->queue);
    knobs_clear(&disk->override.knobs);
    tuning_status_clear(&disk->override.tuning);
    knobs_clear(&disk->attempted);
    disk_free(disk->disk);
    g_ptr_array_unref(disk->findings);
    g_free(disk->error);
    g_free(disk);
}

static void note_failure(ManagedDisk *disk, const char *error) {
    replace_string(&disk->error, g_strdup(error));
    backoff_note_failure(&disk->backoff, now_monotonic());
}

static void on_inspected(void *data, GVariant *result) {
    ManagedDisk *disk = data;
    g_autofree char *error = result ? inspection_unpack(result, &disk->queue) : g_strdup(WORKER_FAILED);

    if (disk->writing)
        disk->context->table_is_stale = true;
    disk->writing = false;
    disk->queue_known = result != NULL;
    if (error)
        note_failure(disk, error);
    run_at(disk, AT_ONCE);
}

static void on_stuck(void *disk) {
    run_at(disk, AT_ONCE);
}

static const WorkType inspection = {inspection_run, on_inspected, on_stuck};

static void start_reading(ManagedDisk *disk) {
    work_submit(disk->context->workers, &inspection, inspection_order(disk->context->host, disk->disk, NULL), disk,
                &disk->work);
    disk->must_read = false;
}

static void on_searched(void *data, GVariant *answer) {
    ManagedDisk *disk = data;

    disk->plan.solution = NULL;
    if (answer)
        hwdb_take_answer(disk->disk, answer);
    else
        log_warning("%s: cannot search the hardware database: %s", disk->disk->name, WORKER_FAILED);
    run_at(disk, AT_ONCE);
}

static void start_searching(ManagedDisk *disk) {
    static const WorkType searching = {hwdb_search, on_searched, on_stuck};

    work_submit(disk->context->workers, &searching, hwdb_query(disk->disk), disk, &disk->search);
    disk->must_search = false;
}

static void start_writing(ManagedDisk *disk) {
    const char *name = disk->disk->name;
    g_autofree char *error = NULL;

    if (disk->reached)
        log_event(LOG_WARNING, MESSAGE_DRIFT_REPAIRED, name,
                  "%s: its settings were changed directly; setting them again.", name);
    disk->reached = false;
    replace_string(&disk->error, NULL);
    backoff_note_attempt(&disk->backoff, now_monotonic());

    if (disk_prepare(disk->disk, &disk->state, &disk->plan, &error) < 0) {
        note_failure(disk, error);
        return;
    }
    disk->writing = true;
    work_submit(disk->context->workers, &inspection, inspection_order(disk->context->host, disk->disk, &disk->plan),
                disk, &disk->work);
}

static void log_success(const Disk *disk, const DiskPlan *plan, bool had_ceiling) {
    const char *name = disk->name;

    if (plan->skip.reason)
        log_debug("%s is left alone: %s", name, plan->skip.message);
    else if (!knobs_empty(&plan->untuned) || had_ceiling) /* The controller says what it does. */
        log_debug("%s: %s", name, plan->wanted.values[KNOB_MODEL]);
    else if (plan->model_source == MODEL_CLASS)
        log_event(LOG_INFO, MESSAGE_DISK_CONFIGURED, name, "%s: IOCost is on, with the profile of the class %s.", name,
                  disk->class);
    else
        log_event(LOG_INFO, MESSAGE_DISK_CONFIGURED, name, "%s: IOCost is on, with a model from the source \"%s\".",
                  name, model_source_name(plan->model_source));
}

static void apply(ManagedDisk *disk) {
    const DiskPlan *plan = &disk->plan;

    if (!knobs_equal(&disk->attempted, &plan->wanted)) {
        knobs_copy(&disk->attempted, &plan->wanted);
        disk->backoff = (Backoff){0};
        disk->reached = false;
    }

    if (knobs_empty(&plan->writes)) {
        replace_string(&disk->error, NULL);
        disk_prepare(disk->disk, &disk->state, plan, NULL);
        if (!disk->reached) {
            log_success(disk->disk, plan, disk->has_ceiling);
            disk->has_ceiling = !knobs_empty(&plan->untuned);
            disk->context->callbacks.configured(disk->context->data, disk->disk);
        }
        disk->reached = true;
        return;
    }

    if (backoff_allows(&disk->backoff, now_monotonic()))
        start_writing(disk);
    else
        disk_prepare(disk->disk, &disk->state, plan, NULL);
    if (!disk->writing)
        managed_disk_mark(disk, disk->backoff.not_before);
}

static void make_plan(ManagedDisk *disk) {
    const DiskContext *context = disk->context;

    disk_plan_clear(&disk->plan);
    knobs_copy(&disk->state.tuned, &disk->override.knobs);
    disk_plan(disk->disk, &disk->state, context->released ? NULL : context->policy, context->host, &disk->plan);
}

static void report(ManagedDisk *disk) {
    const DiskPlan *plan = &disk->plan;
    bool stuck = work_is_overdue(disk->work);
    bool ours = !plan->skip.reason || disk->writing || !knobs_empty(&disk->state.before);
    DiskOutcome outcome = {
        .error = disk->error,
        .writing = disk->work != NULL,
        .stuck = ours && stuck,
        .backing_off = !backoff_allows(&disk->backoff, now_monotonic()),
        .lent = disk->loan != NULL,
        .adjusting = disk->writing && !stuck &&
                     (!knobs_empty(&plan->untuned) || (disk->has_ceiling && plan->auto_tune == AUTO_TUNE_YES)) &&
                     disk_state_has_iocost(&disk->state),
        .tuning = disk->override.tuning,
    };

    disk_status_clear(&disk->status);
    disk->status = disk_status(disk->disk, &disk->state, plan, &outcome);
    g_ptr_array_set_size(disk->findings, 0);
    disk_status_check(&disk->status, disk->findings);
    if (!disk->work || stuck)
        disk->generation = disk->context->policy->generation;
    disk->context->callbacks.reported(disk->context->data, &disk->status);
}

void managed_disk_end_loan(ManagedDisk *disk) {
    answer_borrower(disk, -EBUSY, "being set up");
    if (!disk->loan)
        return;
    g_clear_pointer(&disk->loan, loan_free);
    disk->reached = false; /* what the borrower changed is no drift */
}

static void on_loan_ended(void *data, bool overdue) {
    ManagedDisk *disk = data;

    log_info("%s: the loan %s; its settings return.", disk->disk->name, overdue ? "has run out" : "has ended");
    managed_disk_end_loan(disk);
    managed_disk_start_over(disk);
}

/* Returns the borrower's descriptor. */
static int start_loan(ManagedDisk *disk, char **error) {
    if (disk->work || !disk->queue_known)
        return fail(error, -EBUSY, "being set up");

    int r = disk_prepare_loan(disk->disk, &disk->state, error);
    if (r < 0)
        return r;
    int fd = loan_start(disk->context->event, disk->borrower.usec, on_loan_ended, disk, &disk->loan);
    if (fd < 0)
        return fail(error, fd, "%s", g_strerror(-fd));

    g_autofree char *span = format_timespan(disk->borrower.usec);
    log_info("%s is lent for at most %s.", disk->disk->name, span);
    return fd;
}

void managed_disk_lend(ManagedDisk *disk, Borrower borrower) {
    if (disk->loan || disk->borrower.answer)
        borrower.answer(borrower.data, disk->disk, -EBUSY, "already lent");
    else if ((disk->writing && !disk->has_ceiling) || work_is_overdue(disk->work))
        borrower.answer(borrower.data, disk->disk, -EBUSY, "being set up");
    else {
        disk->borrower = borrower;
        managed_disk_mark(disk, AT_ONCE);
    }
}

void managed_disk_run(ManagedDisk *disk, const CostTable *table) {
    const DiskContext *context = disk->context;
    g_autofree char *refusal = NULL;

    disk->due = NEVER;
    if (disk->must_read && !disk->work)
        start_reading(disk);
    if (disk->must_search && !disk->search)
        start_searching(disk);

    /* The last status holds until the facts are in. A new disk has none, and needs one for its bus object. */
    bool reading = disk->work && !disk->writing, stuck = work_is_overdue(disk->work);
    if (((reading && !stuck) || work_is_awaited(disk->search)) && disk->status.settings)
        return;

    if (!disk->writing) {
        disk_state_clear(&disk->state);
        disk_observe(disk->disk, table, disk->queue_known && !reading ? &disk->queue : NULL, &disk->state);
    }
    make_plan(disk);
    if (!reading || stuck)
        context->callbacks.steer(context->data, disk->disk, &disk->plan, &disk->override);
    if (!knobs_equal(&disk->override.knobs, &disk->state.tuned))
        make_plan(disk);

    /* A borrower has to measure the disk without a ceiling's small requests. */
    bool lifts = disk->has_ceiling && !knobs_empty(&disk->plan.writes) && !disk->error;
    bool lends = disk->borrower.answer && ((!disk->work && !lifts) || stuck);
    auto_close int fd = lends ? start_loan(disk, &refusal) : -1;

    if (!disk->work && !disk->queue_known)
        managed_disk_mark(disk, disk->backoff.not_before);
    else if (!disk->work && !disk->loan)
        apply(disk);
    report(disk);
    if (lends)
        answer_borrower(disk, fd, refusal);
}

bool managed_disk_is_busy(const ManagedDisk *disk) {
    return disk->due == AT_ONCE || work_is_awaited(disk->work) || work_is_awaited(disk->search);
}
