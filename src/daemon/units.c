#include "daemon/units.h"

#include "base/finding.h"
#include "config/names.h"
#include "config/target.h"
#include "daemon/managed-unit.h"
#include "host/cgroup-tree.h"
#include "host/undo.h"
#include "loop/timer.h"
#include "unit/containers.h"
#include "unit/hazard.h"
#include "unit/record.h"

/* Enough to keep systemd busy. A caller's unit waits for one of them at most. */
#define RUNS_MAX 8
#define SPLIT_LIFE (5 * USEC_PER_MINUTE)

typedef struct Entry {
    ManagedUnit *unit;
    GList link; /* in the queue, if its data is set */
    bool goes_first, populated;
    GPtrArray *findings;
} Entry;

struct Units {
    UnitContext context;
    UnitCallbacks callbacks;
    void *data;

    GHashTable *entries; /* name -> Entry */
    GHashTable *busy;    /* a set of ManagedUnit, so that asking for all of them is cheap */
    GQueue queue;        /* of Entry: those that are due */
    unsigned running;
    sd_event_source *due_timer, *start_timer, *split_timer;
};

static void entry_free(void *data) {
    Entry *entry = data;

    managed_unit_free(entry->unit);
    g_ptr_array_unref(entry->findings);
    g_free(entry);
}

static ManagedUnit *find(const Units *units, const char *name) {
    const Entry *entry = g_hash_table_lookup(units->entries, name);

    return entry ? entry->unit : NULL;
}

static uint64_t due_time(const ManagedUnit *unit) {
    return MIN(unit->parts[PART_VALUES].due, unit->parts[PART_MEMBERS].due);
}

static void on_became_due(void *data, ManagedUnit *unit, uint64_t when) {
    Units *units = data;

    if (when == AT_ONCE)
        g_hash_table_add(units->busy, unit);
    timer_no_later_than(units->due_timer, when);
}

static int compare_entries(const void *a, const void *b) {
    return compare_targets(&(*(const Entry *const *)a)->unit->name, &(*(const Entry *const *)b)->unit->name);
}

static int queue_due_units(sd_event_source *source, uint64_t usec, void *data) {
    Units *units = data;
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    uint64_t now = now_monotonic(), next = NEVER;

    FOREACH_VALUE (Entry, entry, units->entries) {
        if (entry->unit->run || entry->link.data)
            continue;
        if (due_time(entry->unit) <= now)
            g_ptr_array_add(due, entry);
        else
            next = MIN(next, due_time(entry->unit));
    }

    /* Parents come first, because a child's memory protection is worth nothing without theirs. */
    g_ptr_array_sort(due, compare_entries);
    FOREACH (Entry, entry, due) {
        entry->link.data = entry;
        if (entry->goes_first)
            g_queue_push_head_link(&units->queue, &entry->link);
        else
            g_queue_push_tail_link(&units->queue, &entry->link);
    }
    timer_no_later_than(units->due_timer, next);
    timer_no_later_than(units->start_timer, AT_ONCE);
    return 0;
}

static void take_from_queue(Units *units, Entry *entry) {
    if (entry->link.data)
        g_queue_unlink(&units->queue, &entry->link);
    entry->link.data = NULL;
}

static bool an_ancestor_runs(const Units *units, const char *name) {
    const Resident *resident = roster_find(bindings_roster(units->context.bindings), name);
    g_autofree char *parent = place_parent(resident ? resident->cgroup : name);
    const ManagedUnit *unit = parent ? find(units, parent) : NULL;

    return parent && ((unit && unit->run) || an_ancestor_runs(units, parent));
}

static Entry *find_startable(const Units *units) {
    for (const GList *link = units->queue.head; link; link = link->next)
        if (!an_ancestor_runs(units, ((const Entry *)link->data)->unit->name))
            return link->data;
    return NULL;
}

/* One unit in each turn of the loop, so that the bus is served in between. */
static int start_next(sd_event_source *source, uint64_t usec, void *data) {
    Units *units = data;
    Entry *entry = units->running < RUNS_MAX ? find_startable(units) : NULL;

    if (!entry)
        return 0;
    take_from_queue(units, entry);
    entry->goes_first = false;
    units->running++;
    if (!g_queue_is_empty(&units->queue))
        timer_no_later_than(units->start_timer, AT_ONCE);
    managed_unit_run(entry->unit);
    return 0;
}

/* Returns whether they have changed. */
static bool update_findings(Entry *entry, bool listed, bool kept) {
    const ManagedUnit *unit = entry->unit;
    const char *error = managed_unit_error(unit);
    g_autoptr(GPtrArray) old = entry->findings;

    entry->findings = findings_new();
    if (listed)
        unit_status_check(&unit->status, entry->findings);
    if (kept && error && !findings_first_error(entry->findings))
        finding_about(findings_add(entry->findings, REASON_SETTING_FAILED, unit->name, "%s: %s", unit->name, error), 0,
                      error);
    return !findings_read_alike(old, entry->findings);
}

static void touch_targets(const Units *units, const ManagedUnit *unit) {
    FOREACH (const char, target, unit->targets)
        units->callbacks.target_touched(units->data, target);
}

/* One that only a pattern matches is dropped once systemd has dropped it. */
static bool is_of_interest(const Units *units, const ManagedUnit *unit) {
    const Bindings *bindings = units->context.bindings;

    if (unit->parts[PART_VALUES].error || unit->rebound)
        return true;
    return (unit->settings || array_at(unit->targets, 0)) &&
           (!unit->forgotten || bindings_name_unit(bindings, unit->name) ||
            roster_find(bindings_roster(bindings), unit->name));
}

/* The others are reported through their targets. */
static bool has_object(const Units *units, const ManagedUnit *unit) {
    if (!target_is_slice(unit->name))
        return false;
    /* If the policy has changed during the run, the next run decides whether the object goes. */
    return policy_settings(units->context.policy, unit->name) ||
           (!unit_is_container(unit->name) &&
            (unit->settings || unit->parts[PART_VALUES].error || array_at(unit->status.settings, 0)));
}

static void on_finished(void *data, ManagedUnit *unit) {
    Units *units = data;
    Entry *entry = g_hash_table_lookup(units->entries, unit->name);
    bool busy = managed_unit_is_busy(unit);
    bool listed = has_object(units, unit), kept = listed || is_of_interest(units, unit);

    units->running--;
    if (!busy)
        g_hash_table_remove(units->busy, unit);
    timer_no_later_than(units->due_timer, due_time(unit));
    if (!g_queue_is_empty(&units->queue))
        timer_no_later_than(units->start_timer, AT_ONCE);

    touch_targets(units, unit);
    units->callbacks.ran(units->data, unit->name, listed ? &unit->status : NULL, update_findings(entry, listed, kept));
    if (entry->populated != unit->status.populated && settings_ask_for_protection(unit->settings))
        units->callbacks.population_changed(units->data);
    entry->populated = unit->status.populated;
    if (!kept && !unit->rebound && !busy && !unit->awaits_thaw && !unit->split)
        g_hash_table_remove(units->entries, unit->name);
}

static int end_splits(sd_event_source *source, uint64_t usec, void *data) {
    FOREACH_VALUE (Entry, entry, ((Units *)data)->entries)
        if (entry->unit->split) {
            entry->unit->split = false;
            managed_unit_mark(entry->unit, PART_VALUES, AT_ONCE);
        }
    return 0;
}

Units *units_new(sd_event *event, const Host *host, JobQueue *jobs, Paths *paths, Inotify *inotify,
                 const Placer *placer, const Bindings *bindings, UnitCallbacks callbacks, void *data) {
    Units *units = g_new(Units, 1);

    *units = (Units){
        .context = {host, jobs, paths, inotify, placer, bindings, .became_due = on_became_due, .finished = on_finished,
                    .data = units},
        .callbacks = callbacks,
        .data = data,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free),
        .busy = g_hash_table_new(NULL, NULL),
        .due_timer = timer_new(event, CLOCK_MONOTONIC, queue_due_units, units),
        .start_timer = timer_new(event, CLOCK_MONOTONIC, start_next, units),
        .split_timer = timer_new(event, CLOCK_MONOTONIC, end_splits, units),
    };
    return units;
}

void units_free(Units *units) {
    g_hash_table_unref(units->entries);
    g_hash_table_unref(units->busy);
    policy_unref(units->context.policy);
    sd_event_source_disable_unref(units->due_timer);
    sd_event_source_disable_unref(units->start_timer);
    sd_event_source_disable_unref(units->split_timer);
    g_free(units);
}

static void add(Units *units, const char *name) {
    if (find(units, name))
        return;

    Entry entry = {managed_unit_new(&units->context, name), .findings = findings_new()};
    g_hash_table_insert(units->entries, entry.unit->name, g_memdup2(&entry, sizeof entry));
}

static bool is_manageable(const char *name) {
    g_autofree char *valid = NULL;

    return unit_is_lxc(name) ||
           (target_parse(name, &valid, NULL) >= 0 && streq(valid, name) && target_names_a_unit(name));
}

/* Returns whether its settings have changed. */
static bool rebind(const Units *units, ManagedUnit *unit) {
    g_autoptr(GPtrArray) old = unit->settings, targets = bindings_targets_of(units->context.bindings, unit->name);

    if (!unit->targets || !strings_equal(unit->targets, targets)) {
        touch_targets(units, unit);
        g_clear_pointer(&unit->targets, g_ptr_array_unref);
        unit->targets = g_steal_pointer(&targets);
        touch_targets(units, unit);
    }
    unit->settings = bindings_settings(units->context.bindings, unit->name);
    return !settings_equal(old, unit->settings);
}

/* Nobody waits for these runs, or a host whose units keep starting would never settle. */
void units_follow(Units *units, const char *name, bool is_new) {
    g_autoptr(GPtrArray) settings = bindings_settings(units->context.bindings, name);

    if (settings && is_manageable(name))
        add(units, name);

    ManagedUnit *unit = find(units, name);
    if (!unit)
        return;
    rebind(units, unit);
    unit->rebound = true;
    if (is_new && !target_is_slice(name)) {
        unit->newborn = true;
        unit->parts[PART_VALUES].backoff = (Backoff){0};
    }
    managed_unit_mark(unit, PART_VALUES, now_monotonic());
}

/* Some may have left the policy while the daemon was down. */
static void add_recorded(Units *units) {
    g_autoptr(GPtrArray) names = unit_records_list();

    FOREACH (const char, name, names)
        if (is_manageable(name))
            add(units, name);
}

void units_split(Units *units, const char *slice) {
    if (!is_manageable(slice) || !target_is_slice(slice))
        return;

    add(units, slice);
    ManagedUnit *unit = find(units, slice);
    if (!unit->split && file_update(TRANSIENT_MARK, "") < 0)
        return;
    if (!unit->split)
        managed_unit_mark(unit, PART_VALUES, AT_ONCE);
    unit->split = true;
    timer_set(units->split_timer, now_monotonic() + SPLIT_LIFE);
}

void units_keep_splits(Units *units) {
    if (sd_event_source_get_enabled(units->split_timer, NULL) > 0)
        timer_set(units->split_timer, now_monotonic() + SPLIT_LIFE);
}

void units_set_policy(Units *units, const Policy *policy, bool released, bool afresh) {
    g_autoptr(Policy) old = units->context.policy;
    g_autoptr(GHashTable) bound = string_set_new();

    units->context.policy = policy_ref(policy);
    units->context.released = released;
    if (!old)
        add_recorded(units);
    bindings_list_units(units->context.bindings, bound);
    FOREACH_VALUE (const char, name, bound)
        if (!find(units, name) && is_manageable(name))
            add(units, name);

    FOREACH_VALUE (Entry, entry, units->entries)
        if (rebind(units, entry->unit) || afresh) {
            entry->unit->rebound = true;
            managed_unit_start_over(entry->unit);
        }
}

void units_refresh(Units *units, const char *name) {
    Entry *entry = name ? g_hash_table_lookup(units->entries, name) : NULL;

    if (!entry)
        return;

    take_from_queue(units, entry);
    /* A protection reads back as void until the slices above have theirs. */
    entry->goes_first = !settings_ask_for_protection(entry->unit->settings) && !unit_is_lxc(name);
    managed_unit_start_over(entry->unit);
}

void units_mark_all(Units *units) {
    FOREACH_VALUE (Entry, entry, units->entries)
        managed_unit_mark(entry->unit, PART_VALUES, AT_ONCE);
}

void units_mark_members(Units *units) {
    FOREACH_VALUE (Entry, entry, units->entries)
        if (managed_unit_has_members(entry->unit))
            managed_unit_mark(entry->unit, PART_MEMBERS, AT_ONCE);
}

void units_mark_with_keys(Units *units, uint64_t key_mask) {
    FOREACH_VALUE (Entry, entry, units->entries)
        FOREACH (const Setting, setting, entry->unit->settings)
            if (key_mask & KEY_BIT(setting->key))
                managed_unit_mark(entry->unit, PART_VALUES, AT_ONCE);
}

void units_mark_users_of(Units *units, const char *path) {
    FOREACH_VALUE (Entry, entry, units->entries)
        if (g_hash_table_contains(entry->unit->paths, path))
            managed_unit_mark(entry->unit, PART_VALUES, AT_ONCE);
}

void units_mark_unwatched(Units *units) {
    FOREACH_VALUE (Entry, entry, units->entries)
        managed_unit_mark_if_unwatched(entry->unit);
}

void units_prune_paths(Units *units) {
    g_autoptr(GHashTable) used = string_set_new();

    sections_list_paths(policy_targets(units->context.policy), units->context.host, used);
    FOREACH_VALUE (const Entry, entry, units->entries)
        FOREACH_VALUE (const char, path, entry->unit->paths)
            string_set_add(used, path);
    paths_keep_only(units->context.paths, used);
}

bool units_have_reached(const Units *units, const char *name, uint64_t generation) {
    const ManagedUnit *unit = find(units, name);

    return !unit || unit->generation >= generation;
}

bool units_are_settled(const Units *units, const char *name) {
    return name ? !g_hash_table_contains(units->busy, find(units, name)) : g_hash_table_size(units->busy) == 0;
}

const UnitStatus *units_status(const Units *units, const char *name) {
    const ManagedUnit *unit = find(units, name);

    return unit ? &unit->status : NULL;
}

const char *units_error(const Units *units, const char *name) {
    const ManagedUnit *unit = find(units, name);

    return unit ? managed_unit_error(unit) : NULL;
}

GPtrArray *units_list(const Units *units) {
    GPtrArray *list = g_ptr_array_sized_new(g_hash_table_size(units->entries));

    FOREACH_VALUE (const Entry, entry, units->entries)
        g_ptr_array_add(list, entry->unit);
    return list;
}

void units_list_findings(const Units *units, GPtrArray *findings) {
    FOREACH_VALUE (const Entry, entry, units->entries)
        FOREACH (const Finding, finding, entry->findings)
            if (!policy_restraint(units->context.policy, units->context.released) ||
                finding->severity == SEVERITY_ERROR)
                findings_add_copy(findings, finding);
}
