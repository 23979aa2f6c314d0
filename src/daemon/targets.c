#include "daemon/targets.h"

#include "base/finding.h"
#include "config/section.h"
#include "config/target.h"
#include "daemon/managed-unit.h"
#include "loop/timer.h"
#include "unit/summary.h"

/* A report looks at every unit, so it must not follow each of them that starts or ends. */
#define REPORT_DELAY (500 * USEC_PER_MSEC)

typedef struct Target {
    char *name;
    UnitStatus status;
    GPtrArray *findings;
} Target;

struct Targets {
    const Units *units;
    TargetReported reported;
    void *data;
    Policy *policy;
    bool released;
    GHashTable *all;    /* name -> Target */
    GHashTable *marked; /* name -> the statuses of its units, which a report fills in */
    sd_event_source *timer;
};

static void target_free(void *data) {
    Target *target = data;

    unit_status_clear(&target->status);
    g_ptr_array_unref(target->findings);
    g_free(target->name);
    g_free(target);
}

static void report(Targets *targets, const char *name, const GPtrArray *statuses) {
    const GPtrArray *settings = policy_settings(targets->policy, name);
    Target *target = g_hash_table_lookup(targets->all, name);

    if (!settings) {
        if (g_hash_table_remove(targets->all, name))
            targets->reported(targets->data, name, NULL, true);
        return;
    }
    if (!target) {
        target = g_memdup2(&(Target){g_strdup(name), .findings = findings_new()}, sizeof(Target));
        g_hash_table_insert(targets->all, target->name, target);
    }

    g_autoptr(GPtrArray) old = target->findings;
    unit_status_clear(&target->status);
    target->status =
        target_summarize(target->name, settings, statuses, policy_restraint(targets->policy, targets->released));
    target->findings = findings_new();
    unit_settings_check(name, target->status.settings, target->findings);
    targets->reported(targets->data, name, &target->status, !findings_read_alike(old, target->findings));
}

void targets_flush(Targets *targets) {
    if (g_hash_table_size(targets->marked) == 0)
        return;

    g_autoptr(GPtrArray) units = units_list(targets->units), names = sorted_keys(targets->marked);
    FOREACH (ManagedUnit, unit, units)
        FOREACH (const char, name, unit->targets) {
            GPtrArray *statuses = g_hash_table_lookup(targets->marked, name);
            if (statuses && unit->status.settings)
                g_ptr_array_add(statuses, &unit->status);
        }
    FOREACH (const char, name, names)
        report(targets, name, g_hash_table_lookup(targets->marked, name));
    g_hash_table_remove_all(targets->marked);
    timer_set(targets->timer, NEVER);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *targets) {
    targets_flush(targets);
    return 0;
}

void targets_mark(Targets *targets, const char *name) {
    if (target_is_slice(name) || g_hash_table_contains(targets->marked, name))
        return;
    g_hash_table_insert(targets->marked, g_strdup(name), g_ptr_array_new());
    timer_no_later_than(targets->timer, now_monotonic() + REPORT_DELAY);
}

void targets_set_policy(Targets *targets, const Policy *policy, bool released, bool afresh) {
    g_autoptr(Policy) old = targets->policy;

    targets->policy = policy_ref(policy);
    targets->released = released;
    FOREACH_VALUE (const Target, target, targets->all)
        if (!policy_settings(policy, target->name))
            targets_mark(targets, target->name);
    FOREACH (const Section, section, policy_targets(policy))
        if (afresh || !settings_equal(policy_settings(old, section->name), section->settings))
            targets_mark(targets, section->name);
}

Targets *targets_new(sd_event *event, const Units *units, TargetReported reported, void *data) {
    Targets *targets = g_new(Targets, 1);

    *targets =
        (Targets){units,
                  reported,
                  data,
                  .all = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, target_free),
                  .marked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
                  .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, targets)};
    return targets;
}

void targets_free(Targets *targets) {
    sd_event_source_disable_unref(targets->timer);
    g_hash_table_unref(targets->all);
    g_hash_table_unref(targets->marked);
    policy_unref(targets->policy);
    g_free(targets);
}

const UnitStatus *targets_status(const Targets *targets, const char *name) {
    const Target *target = g_hash_table_lookup(targets->all, name);

    return target ? &target->status : NULL;
}

void targets_list_findings(const Targets *targets, GPtrArray *findings) {
    if (policy_restraint(targets->policy, targets->released))
        return;
    FOREACH_VALUE (const Target, target, targets->all)
        findings_extend(findings, target->findings);
}
