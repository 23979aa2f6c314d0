#include "daemon/units.h"

#include "base/finding.h"
#include "config/names.h"
#include "config/section.h"
#include "daemon/managed-unit.h"
#include "loop/timer.h"
#include "unit/hazard.h"
#include "unit/record.h"

/* Enough to keep systemd busy. A caller's unit waits for one of them at most. */
#define RUNS_MAX 8
#define SPLIT_LIFE (5 * USEC_PER_MINUTE)

typedef struct Entry {
    ManagedUnit *unit;
    GList link; /* in the queue, if its data is set */
    bool goes_first;
    GPtrArray *findings;
} Entry;

struct Units {
    UnitContext context;
    UnitRan ran;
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
    return compare_slice_names(&(*(const Entry *const *)a)->unit->name, &(*(const Entry *const *)b)->unit->name);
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
    g_autofree char *parent = slice_parent(name);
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
static bool update_findings(Entry *entry, bool listed) {
    const ManagedUnit *unit = entry->unit;
    const char *error = managed_unit_error(unit);
    g_autoptr(GPtrArray) old = entry->findings;

    entry->findings = findings_new();
    if (listed)
        unit_status_check(&unit->status, entry->findings);
    if (listed && error && !findings_first_error(entry->findings))
        finding_about(findings_add(entry->findings, REASON_SETTING_FAILED, unit->name, "%s: %s", unit->name, error), 0,
                      error);
    return !findings_read_alike(old, entry->findings);
}

static void on_finished(void *data, ManagedUnit *unit) {
    Units *units = data;
    Entry *entry = g_hash_table_lookup(units->entries, unit->name);
    bool busy = managed_unit_is_busy(unit);
    /* If the policy has changed during the run, the next run decides whether the unit goes. */
    bool listed = unit->parts[PART_VALUES].error || policy_slice_settings(units->context.policy, unit->name) ||
                  array_at(unit->status.settings, 0);

    units->running--;
    if (!busy)
        g_hash_table_remove(units->busy, unit);
    timer_no_later_than(units->due_timer, due_time(unit));
    if (!g_queue_is_empty(&units->queue))
        timer_no_later_than(units->start_timer, AT_ONCE);

    units->ran(units->data, unit->name, listed ? &unit->status : NULL, update_findings(entry, listed));
    if (!listed && !busy && !unit->awaits_thaw && !unit->split)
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
                 const Placer *placer, UnitRan ran, void *data) {
    Units *units = g_new(Units, 1);

    *units = (Units){
        .context = {host, jobs, paths, inotify, placer, .became_due = on_became_due, .finished = on_finished,
                    .data = units},
        .ran = ran,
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
    return slice_name_parse(name, &valid, NULL) >= 0 && streq(valid, name);
}

/* Some may have left the policy while the daemon was down. */
static void add_recorded(Units *units) {
    g_autoptr(GPtrArray) names = unit_records_list();

    FOREACH (const char, name, names)
        if (is_manageable(name))
            add(units, name);
}

void units_split(Units *units, const char *slice) {
    if (!is_manageable(slice))
        return;

    add(units, slice);
    ManagedUnit *unit = find(units, slice);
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

    units->context.policy = policy_ref(policy);
    units->context.released = released;
    if (!old)
        add_recorded(units);
    FOREACH (const Section, section, policy_slices(policy))
        add(units, section->name);
    FOREACH_VALUE (Entry, entry, units->entries) {
        const char *name = entry->unit->name;
        if (afresh || !settings_equal(policy_slice_settings(old, name), policy_slice_settings(policy, name)))
            managed_unit_start_over(entry->unit);
    }
}

void units_refresh(Units *units, const char *name) {
    Entry *entry = g_hash_table_lookup(units->entries, name);
    if (!entry)
        return;

    take_from_queue(units, entry);
    entry->goes_first = true;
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
        FOREACH (const Setting, setting, policy_slice_settings(units->context.policy, entry->unit->name))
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

    sections_list_paths(policy_slices(units->context.policy), units->context.host, used);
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

void units_list_findings(const Units *units, GPtrArray *findings) {
    FOREACH_VALUE (const Entry, entry, units->entries)
        FOREACH (const Finding, finding, entry->findings)
            if (!units->context.released || finding->severity == SEVERITY_ERROR)
                findings_add_copy(findings, finding);
}
