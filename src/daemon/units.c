#include "daemon/units.h"

#include "base/finding.h"
#include "base/log.h"
#include "config/names.h"
#include "daemon/api/request.h"
#include "daemon/placer.h"
#include "unit/hazard.h"
#include "unit/observe.h"
#include "unit/placement.h"
#include "unit/record.h"
#include "unit/status.h"

/* After this long a pass lets the bus have its turn. */
#define PASS_BUDGET (20 * USEC_PER_MSEC)
/* While a limit waits for the slice's use to fall, or for sshd to leave it. */
#define USE_POLL_INTERVAL (10 * USEC_PER_SEC)

static ManagedSlice *slice_add(Manager *manager, const char *name) {
    ManagedSlice *slice = g_hash_table_lookup(manager->slices, name);
    if (slice)
        return slice;

    slice = g_new(ManagedSlice, 1);
    *slice = (ManagedSlice){
        .object = bus_object_new(SLICE_OBJECTS, name, SLICED_SLICE),
        .manager = manager,
        .name = g_strdup(name),
        .due = AT_ONCE,
        .members_due = AT_ONCE,
        .lookup = lookup_begin(manager->paths),
        .members = dict_list_new(),
        .findings = findings_new(),
    };
    g_hash_table_insert(manager->slices, slice->name, slice);
    return slice;
}

void slice_free(ManagedSlice *slice) {
    bus_object_clear(&slice->object);
    lookup_clear(&slice->lookup);
    watch_set_free(slice->watches);
    watch_set_free(slice->member_watches);
    g_clear_pointer(&slice->values, g_variant_unref);
    g_ptr_array_unref(slice->members);
    g_ptr_array_unref(slice->findings);
    g_free(slice->error);
    g_free(slice->name);
    g_free(slice);
}

void slice_mark(ManagedSlice *slice, uint64_t when) {
    slice->due = MIN(slice->due, when);
    manager_schedule(slice->manager, when);
}

void slice_mark_members(ManagedSlice *slice, uint64_t when) {
    slice->members_due = MIN(slice->members_due, when);
    manager_schedule(slice->manager, when);
}

void slice_start_over(ManagedSlice *slice) {
    slice->started = false;
    slice->backoff = (Backoff){0};
    slice_mark(slice, AT_ONCE);
    slice_mark_members(slice, AT_ONCE);
}

void slices_follow_policy(Manager *manager, const Policy *old) {
    FOREACH_VALUE (const Section, section, manager->policy->slices)
        slice_add(manager, section->name);
    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        if (!settings_equal(policy_slice_settings(old, slice->name),
                            policy_slice_settings(manager->policy, slice->name)))
            slice_start_over(slice);
}

void slices_add_recorded(Manager *manager) {
    g_autoptr(GPtrArray) names = unit_records_list();

    FOREACH (const char, name, names) {
        g_autofree char *valid = NULL;
        if (slice_name_parse(name, &valid, NULL) >= 0 && streq(valid, name))
            slice_add(manager, name);
    }
}

void slices_mark_all(Manager *manager, uint64_t when) {
    FOREACH_VALUE (ManagedSlice, slice, manager->slices) {
        slice_mark(slice, when);
        slice_mark_members(slice, when);
    }
}

void slices_mark_with_key(Manager *manager, KeyId key) {
    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        if (settings_find(policy_slice_settings(manager->policy, slice->name), key))
            slice_mark(slice, AT_ONCE);
}

void slices_mark_users_of(Manager *manager, const char *path) {
    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        if (g_hash_table_contains(slice->lookup.asked, path))
            slice_mark(slice, AT_ONCE);
}

void slices_mark_unwatched(Manager *manager) {
    FOREACH_VALUE (ManagedSlice, slice, manager->slices) {
        if (!watch_set_is_complete(slice->watches))
            slice_mark(slice, AT_ONCE);
        if (!watch_set_is_complete(slice->member_watches))
            slice_mark_members(slice, AT_ONCE);
    }
}

void slices_prune_paths(Manager *manager) {
    g_autoptr(GHashTable) used = policy_paths(manager->policy);

    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        FOREACH_VALUE (char, path, slice->lookup.asked)
            g_hash_table_add(used, path);
    paths_keep_only(manager->paths, used);
}

/* Returns whether repairs have to wait. */
static bool ration_repairs(ManagedSlice *slice, UnitPlan *plan) {
    if (!unit_plan_has(plan, ACTION_REPAIR))
        return false;

    bool allowed = backoff_allows(&slice->backoff, now_monotonic());
    if (allowed)
        backoff_note_attempt(&slice->backoff, now_monotonic());
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        if (plan->keys[key].action != ACTION_REPAIR)
            continue;
        if (allowed)
            log_event(LOG_WARNING, MESSAGE_DRIFT_REPAIRED, slice->name,
                      "%s: %s was changed directly; setting it again.", slice->name, keys[key].name);
        else
            plan->keys[key].action = ACTION_NONE;
    }
    return !allowed;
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

/* No event tells when these get better. */
static void plan_retry(ManagedSlice *slice, const GPtrArray *settings) {
    bool faulty = slice->error != NULL;
    FOREACH (GVariant, setting, settings) {
        const char *reason = dict_string(setting, "reason");
        faulty = faulty || string_in(reason, STRINGS("read-back-differs", "second-writer", "controller-disabled"));
        if (streq(reason, "below-current-use"))
            slice_mark(slice, now_monotonic() + USE_POLL_INTERVAL);
    }

    if (slice->error)
        backoff_note_failure(&slice->backoff, now_monotonic());
    if (faulty)
        slice_mark(slice, MAX(slice->backoff.not_before, now_monotonic() + USEC_PER_SEC));
}

static void reconcile_values(ManagedSlice *slice) {
    Manager *manager = slice->manager;
    slice->due = NEVER;
    replace_string(&slice->error, NULL);
    lookup_clear(&slice->lookup);
    slice->lookup = lookup_begin(manager->paths);

    Resolver resolver = lookup_resolver(&slice->lookup);
    UnitInput input = {slice->name, policy_slice_settings(manager_policy_in_force(manager), slice->name),
                       &manager->host, &resolver, manager->policy};
    UnitOutcome outcome = {.released = manager->released};
    g_auto(UnitFacts) facts = {0};
    g_auto(UnitPlan) plan = {0};

    int r = unit_observe(manager->bus, &input, &facts, &slice->error);
    unit_plan(&input, &facts, !slice->started, &plan);
    slice->awaits_thaw = plan.awaits_thaw;
    if (r >= 0) {
        outcome.backing_off = ration_repairs(slice, &plan);
        slice->started = unit_apply(manager->bus, &input, &facts, &plan, &slice->error) >= 0 || slice->started;
    }

    /* Watching comes first, so that nothing slips in between. */
    input.settings = policy_slice_settings(manager->policy, slice->name);
    slice_watch_values(slice, input.settings);
    unit_read_back(manager->bus, &input, &facts);

    outcome.error = slice->error;
    g_autoptr(GPtrArray) settings = slice_report_settings(&input, &facts, &plan, &outcome);
    g_clear_pointer(&slice->values, g_variant_unref);
    slice->values = slice_report(slice->name, &facts, settings);
    plan_retry(slice, settings);
    if (!manager->released && waits_for_lifeline_to_leave(&input, facts.lifeline))
        slice_mark(slice, now_monotonic() + USE_POLL_INTERVAL);
}

static void reconcile_members(ManagedSlice *slice) {
    slice->members_due = NEVER;
    g_ptr_array_unref(slice->members);
    slice->members = members_report(slice->manager->bus, slice->name, slice->manager->assignments);
    slice_watch_members(slice);
}

static void publish(ManagedSlice *slice) {
    GVariant *report = slice_report_with_members(slice->values, slice->members);

    g_ptr_array_set_size(slice->findings, 0);
    slice_report_check(report, slice->findings);
    if (slice->error && !findings_first_error(slice->findings))
        findings_add(slice->findings, SEVERITY_ERROR, "setting-failed", slice->name, "%s: %s", slice->name,
                     slice->error);
    bus_object_update(&slice->object, slice->manager->bus, report);
}

/* While systemd has yet to read new assignments, it would only give the old answer. */
static uint64_t members_due(const ManagedSlice *slice) {
    return systemd_link_busy(slice->manager) ? NEVER : slice->members_due;
}

static void reconcile(ManagedSlice *slice, uint64_t now) {
    Manager *manager = slice->manager;

    if (slice->due <= now)
        reconcile_values(slice);
    if (members_due(slice) <= now)
        reconcile_members(slice);

    if (slice->error || policy_slice_settings(manager->policy, slice->name))
        publish(slice);
    else {
        bus_object_withdraw(&slice->object, manager->bus);
        if (!slice->awaits_thaw)
            g_hash_table_remove(manager->slices, slice->name);
    }
}

/* A caller must not wait behind a reload of a thousand others. */
static void put_awaited_first(const Manager *manager, GPtrArray *names) {
    int placed = 0;
    unsigned position;

    FOREACH (const Change, change, manager->changes)
        if (change->subject && g_ptr_array_find_with_equal_func(names, change->subject, g_str_equal, &position) &&
            (int)position >= placed)
            g_ptr_array_insert(names, placed++, g_ptr_array_steal_index(names, position));
}

void slices_reconcile(Manager *manager) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    uint64_t now = now_monotonic();

    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        if (MIN(slice->due, members_due(slice)) <= now)
            g_ptr_array_add(names, slice->name);

    /* Parents first: a child's protection is worth nothing before theirs. */
    g_ptr_array_sort(names, compare_slice_names);
    put_awaited_first(manager, names);
    FOREACH (const char, name, names) {
        reconcile(g_hash_table_lookup(manager->slices, name), now);
        if (now_monotonic() > now + PASS_BUDGET)
            break;
    }

    uint64_t next = NEVER;
    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        next = MIN(next, MIN(slice->due, members_due(slice)));
    manager_schedule(manager, next);
}

bool slice_busy(const ManagedSlice *slice) {
    return slice->due == AT_ONCE || members_due(slice) == AT_ONCE || slice->lookup.incomplete;
}

bool slices_busy(const Manager *manager) {
    FOREACH_VALUE (const ManagedSlice, slice, manager->slices)
        if (slice_busy(slice))
            return true;
    return false;
}
