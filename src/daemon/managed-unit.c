#include "daemon/managed-unit.h"

#include "base/log.h"
#include "config/names.h"
#include "config/status.h"
#include "daemon/unit-watches.h"
#include "loop/timer.h"
#include "unit/apply.h"
#include "unit/attributes.h"
#include "unit/containers.h"
#include "unit/hazard.h"
#include "unit/members.h"
#include "unit/observe.h"
#include "unit/unit-files.h"

/* While a limit waits for the slice's use to fall, or for sshd to leave it. */
#define POLL_INTERVAL (10 * USEC_PER_SEC)
/* If systemd took longer than this to answer, the facts and the policy may both be out of date. */
#define STALE_AFTER USEC_PER_SEC
/* A container could pose as runc, so the wait for that has an end. */
#define RUNTIME_PATIENCE (10 * USEC_PER_SEC)
#define RUNTIME_POLL_INTERVAL (50 * USEC_PER_MSEC)

struct UnitRun {
    Job *job;
    bool awaited, asks_members;

    BoundUnit bound; /* without a policy if the values are not due */
    uint64_t began;
    bool repeated;
    Locations *locations; /* as they were for the plan, since the status has to be judged by the same */
    UnitInput input;
    UnitFacts facts;
    UnitPlan plan;
    UnitOutcome outcome;
};

ManagedUnit *managed_unit_new(const UnitContext *context, const char *name) {
    ManagedUnit *unit = g_new(ManagedUnit, 1);

    *unit =
        (ManagedUnit){context, g_strdup(name), .parts = {{.due = NEVER}, {.due = NEVER}}, .paths = string_set_new()};
    unit->first_seen = now_monotonic();
    unit->status.name = unit->name;
    return unit;
}

static void run_free(UnitRun *run) {
    job_cancel(&run->job);
    g_clear_pointer(&run->locations, g_hash_table_unref);
    unit_plan_clear(&run->plan);
    unit_facts_clear(&run->facts);
    bound_unit_clear(&run->bound);
    g_free(run);
}

void managed_unit_free(ManagedUnit *unit) {
    g_clear_pointer(&unit->run, run_free);
    for (UnitPart part = 0; part < N_PARTS; part++) {
        watch_set_free(unit->parts[part].watches);
        g_free(unit->parts[part].error);
    }
    watch_set_free(unit->etc_watches);
    unit_status_clear(&unit->status);
    g_hash_table_unref(unit->paths);
    g_clear_pointer(&unit->targets, g_ptr_array_unref);
    g_clear_pointer(&unit->settings, g_ptr_array_unref);
    g_free(unit->name);
    g_free(unit);
}

void managed_unit_mark(ManagedUnit *unit, UnitPart part, uint64_t when) {
    unit->parts[part].due = MIN(unit->parts[part].due, when);
    unit->context->became_due(unit->context->data, unit, when);
}

void managed_unit_start_over(ManagedUnit *unit) {
    unit->started = unit->newborn = false;
    for (UnitPart part = 0; part < N_PARTS; part++) {
        unit->parts[part].backoff = (Backoff){0};
        managed_unit_mark(unit, part, AT_ONCE);
    }
}

static void on_values_touched(void *unit) {
    managed_unit_mark(unit, PART_VALUES, now_monotonic() + SETTLE_DELAY);
}

static void on_members_touched(void *unit) {
    managed_unit_mark(unit, PART_MEMBERS, now_monotonic() + SETTLE_DELAY);
}

static void on_etc_touched(void *unit) {
    ((ManagedUnit *)unit)->etc_is_watched = false;
    on_values_touched(unit);
}

static void replace_watches(WatchSet **slot, WatchSet *watches) {
    watch_set_free(*slot);
    *slot = watches;
}

static void watch_values(ManagedUnit *unit, const UnitInput *input) {
    WatchSet *watches = watch_set_new(unit->context->inotify, on_values_touched, unit);

    watch_unit_values(watches, input);
    replace_watches(&unit->parts[PART_VALUES].watches, watches);
    /* A scope's values are never stored there. */
    if (unit->etc_is_watched || (input->passive && unit_type_of(unit->name) == UNIT_SCOPE))
        return;

    watches = watch_set_new(unit->context->inotify, on_etc_touched, unit);
    watch_unit_drop_ins(watches, PERSISTENT_CONTROL_DIR, unit->name);
    replace_watches(&unit->etc_watches, watches);
    unit->etc_is_watched = watch_set_is_complete(watches);
}

void managed_unit_mark_if_unwatched(ManagedUnit *unit) {
    for (UnitPart part = 0; part < N_PARTS; part++)
        if (!watch_set_is_complete(unit->parts[part].watches) || !watch_set_is_complete(unit->etc_watches))
            managed_unit_mark(unit, part, AT_ONCE);
}

static void retry_later(ManagedUnit *unit, UnitPart part) {
    PartState *state = &unit->parts[part];

    if (state->error)
        backoff_note_failure(&state->backoff, now_monotonic());
    managed_unit_mark(unit, part, MAX(state->backoff.not_before, now_monotonic() + USEC_PER_SEC));
}

static void finish(ManagedUnit *unit) {
    if (unit->run->bound.policy && !unit->awaits_paths)
        unit->generation = unit->run->bound.policy->generation;
    g_clear_pointer(&unit->run, run_free);
    unit->context->finished(unit->context->data, unit);
}

static bool is_assigned_to(const ManagedUnit *unit) {
    return settings_find(policy_settings(unit->context->policy, unit->name), KEY_UNITS) != NULL;
}

/* After an error the members stay as they were last seen. */
static void on_members_known(void *data, const char *error) {
    ManagedUnit *unit = data;
    const UnitContext *context = unit->context;
    WatchSet *watches = NULL;

    if (context->host->unit_root && is_assigned_to(unit)) {
        watches = watch_set_new(context->inotify, on_members_touched, unit);
        watch_unit_members(watches, context->host, unit->name, unit->status.members);
    }
    replace_watches(&unit->parts[PART_MEMBERS].watches, watches);
    replace_string(&unit->parts[PART_MEMBERS].error, g_strdup(error));
    if (error)
        retry_later(unit, PART_MEMBERS);
    finish(unit);
}

static void ask_members(ManagedUnit *unit) {
    const UnitContext *context = unit->context;
    MembersInput input = {unit->name, placer_assignments(context->placer), placer_catalog(context->placer),
                          policy_restraint(context->policy, context->released)};

    /* The members become due again when the placer is done. */
    if (unit->run->asks_members && managed_unit_has_members(unit) && !placer_is_busy(context->placer))
        job_start(context->jobs, members_task(&input, &unit->status.members), on_members_known, unit, &unit->run->job);
    else
        finish(unit);
}

static bool waits_for_lifeline_to_leave(const UnitInput *input, Lifeline running) {
    FOREACH (const Setting, setting, running != LIFELINE_NONE ? input->settings : NULL) {
        g_autofree char *now = hazard_describe(input, setting, running),
                        *then = hazard_describe(input, setting, LIFELINE_NONE);
        if (now && !then)
            return true;
    }
    return false;
}

static void plan_retry(ManagedUnit *unit) {
    const UnitRun *run = unit->run;
    /* A repair that was put off need not show in any status, as when only the weight for BFQ differs. */
    bool faulty = run->outcome.error || run->outcome.backing_off;
    bool polls = !run->outcome.restraint && waits_for_lifeline_to_leave(&run->input, run->facts.lifeline);

    FOREACH (const SettingStatus, status, unit->status.settings) {
        Retry retry = reason_table[status->verdict.reason].retry;
        faulty = faulty || retry == RETRY_WITH_BACKOFF;
        polls = polls || retry == RETRY_BY_POLLING;
    }
    if (faulty)
        retry_later(unit, PART_VALUES);
    if (polls)
        managed_unit_mark(unit, PART_VALUES, now_monotonic() + POLL_INTERVAL);
}

static void read_back(void *data, const char *error) {
    ManagedUnit *unit = data;
    UnitRun *run = unit->run;
    PartState *values = &unit->parts[PART_VALUES];
    bool was_populated = run->facts.populated;

    replace_string(&values->error, g_strdup(error));
    run->outcome.error = values->error;
    /* A start over that was asked for meanwhile still gets to start it. */
    unit->started = unit->started || (!error && values->due != AT_ONCE);
    /* While the host is released, the status still lists the policy's settings. */
    run->input.settings = run->bound.settings;
    unit->forgotten = run->facts.forgotten;
    if (!error && !unit->awaits_paths && !unit->rebound)
        unit->newborn = run->input.passive && !run->facts.active;

    /* The watches come before the reading, so that no change slips in between. */
    watch_values(unit, &run->input);
    cgroup_observe(run->input.host, unit_place(&run->input), &run->facts);
    /* It has started during this run, before there was a watch to tell. */
    if (run->input.passive && !run->facts.active && run->facts.populated && !was_populated)
        on_values_touched(unit);

    unit_status_update(&unit->status, &run->facts,
                       unit_judge_settings(&run->input, &run->facts, &run->plan, &run->outcome));
    plan_retry(unit);
    ask_members(unit);
}

/* Takes the repairs out of the plan if they have been too frequent, and returns whether it did. */
static bool ration_repairs(ManagedUnit *unit, UnitPlan *plan) {
    Backoff *backoff = &unit->parts[PART_VALUES].backoff;
    if (!unit_plan_has(plan, ACTION_REPAIR))
        return false;

    bool allowed = backoff_allows(backoff, now_monotonic());
    if (allowed)
        backoff_note_attempt(backoff, now_monotonic());

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        if (plan->keys[key].action != ACTION_REPAIR)
            continue;
        if (allowed)
            log_event(LOG_WARNING, MESSAGE_DRIFT_REPAIRED, unit->name, "%s: %s was changed directly; setting it again.",
                      unit->name, keys[key].name);
        else
            plan->keys[key].action = ACTION_NONE;
    }
    return !allowed;
}

static void observe(ManagedUnit *unit);

static void plan_and_apply(void *data, const char *error) {
    ManagedUnit *unit = data;
    UnitRun *run = unit->run;

    if (!error && !run->repeated && now_monotonic() > run->began + STALE_AFTER) {
        run->repeated = true;
        observe(unit);
        return;
    }

    /* A key whose path has no answer yet is left as it is, and the answer makes the unit due. */
    g_hash_table_remove_all(unit->paths);
    unit_list_paths(&run->input, &run->facts, unit->paths);
    unit->awaits_paths = !paths_want(unit->context->paths, unit->paths);
    run->input.locations = run->locations = locations_select(paths_locations(unit->context->paths), unit->paths);
    unit_facts_locate(&run->input, &run->facts);

    unit_plan(&run->input, &run->facts, !unit->started, &run->plan);
    unit->awaits_thaw = run->plan.awaits_thaw;
    if (error) {
        read_back(unit, error);
        return;
    }
    run->outcome.backing_off = ration_repairs(unit, &run->plan);
    job_start(unit->context->jobs, unit_apply_task(&run->input, &run->facts, &run->plan), read_back, unit, &run->job);
}

static void observe(ManagedUnit *unit) {
    const UnitContext *context = unit->context;
    UnitRun *run = unit->run;

    bound_unit_clear(&run->bound);
    unit_facts_clear(&run->facts);
    run->bound = bindings_bind(context->bindings, unit->name);
    unit->rebound = false;
    run->began = now_monotonic();
    run->outcome.restraint = policy_restraint(run->bound.policy, context->released);
    run->input = run->bound.input;
    run->input.settings = context->released ? NULL : run->bound.settings;
    run->input.split = unit->split && !context->released;
    run->input.newborn = unit->newborn;
    job_start(context->jobs, unit_observe_task(&run->input, &run->facts), plan_and_apply, unit, &run->job);
}

static bool take_if_due(ManagedUnit *unit, UnitPart part) {
    uint64_t *due = &unit->parts[part].due;
    if (*due > now_monotonic())
        return false;

    unit->run->awaited = unit->run->awaited || *due == AT_ONCE;
    *due = NEVER;
    return true;
}

/* Any new value makes systemd replace the scope's device filter. If runc is just doing the same, the container fails to
 * start. */
static bool awaits_runtime(const ManagedUnit *unit) {
    if (unit->generation > 0 || now_monotonic() > unit->first_seen + RUNTIME_PATIENCE || !unit_is_container(unit->name))
        return false;

    g_auto(BoundUnit) bound = bindings_bind(unit->context->bindings, unit->name);
    g_autofree char *directory = bound.cgroup ? g_strconcat(unit->context->host->unit_root, bound.cgroup, NULL) : NULL;
    return directory && container_is_being_created(directory);
}

void managed_unit_run(ManagedUnit *unit) {
    unit->run = g_new0(UnitRun, 1);
    unit->run->asks_members = take_if_due(unit, PART_MEMBERS);
    bool due = take_if_due(unit, PART_VALUES), waits = due && awaits_runtime(unit);
    if (waits)
        managed_unit_mark(unit, PART_VALUES, now_monotonic() + RUNTIME_POLL_INTERVAL);
    if (due && !waits)
        observe(unit);
    else
        ask_members(unit);
}

bool managed_unit_has_members(const ManagedUnit *unit) {
    const PartState *part = &unit->parts[PART_MEMBERS];

    return is_assigned_to(unit) || array_at(unit->status.members, 0) || part->watches || part->error;
}

bool managed_unit_is_busy(const ManagedUnit *unit) {
    return unit->parts[PART_VALUES].due == AT_ONCE || unit->parts[PART_MEMBERS].due == AT_ONCE || unit->awaits_paths ||
           (unit->run && unit->run->awaited);
}

const char *managed_unit_error(const ManagedUnit *unit) {
    return unit->parts[PART_VALUES].error ? unit->parts[PART_VALUES].error : unit->parts[PART_MEMBERS].error;
}
