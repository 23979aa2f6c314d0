#include "cli/coverage.h"

#include "base/state.h"
#include "base/text.h"
#include "cli/table.h"
#include "config/keys.h"
#include "config/names.h"
#include "host/swap.h"
#include "unit/hazard.h"

static Verdict judge_disk(GVariant *disk) {
    const char *control = dict_string(disk, "WeightControl");

    if (streq(control, "bfq") || (streq(control, "iocost") && streq(dict_string(disk, "Scheduler"), "bfq")))
        return verdict_new(REASON_NONE, "BFQ shares out the disk by the slices' weights.");
    if (!streq(control, "iocost") || !streq(dict_string(disk, "State"), "enforced"))
        return verdict_in_state(STATE_PENDING,
                                verdict_new(reason_from_token(dict_string(disk, "Reason")),
                                            "Weights do nothing there: %s.", dict_string(disk, "Message")));
    if (streq(dict_string(disk, "Activity"), "standing-back"))
        return verdict_new(REASON_STANDING_BACK, "A ceiling has not helped with the present load.");
    if (disk_report_is_tuned(disk))
        return verdict_new(REASON_NONE, "A flood is held back while it hurts other work.");
    if (!disk_report_has_only_profile(disk))
        return verdict_new(REASON_NONE, "A flood gets no more than its share.");
    return verdict_new(REASON_CLASS_PROFILE,
                       "Without AutoTune=yes or a cost model, a backup can slow down all else on a disk.");
}

static bool has_protection(GVariant *slice) {
    return dict_number(slice, "EffectiveMemoryLow") > 0 || dict_number(slice, "EffectiveMemoryMin") > 0;
}

/* A slice that only lies on the way to a protected unit does not count. */
static bool protects_memory(GVariant *target) {
    g_autoptr(GPtrArray) settings = dict_list(target, "Settings");

    FOREACH (GVariant, setting, settings) {
        const char *protects = dict_string(setting, "protects"), *name = dict_string(target, "Name");
        if (dict_number(setting, "effective") > 0 &&
            (!*protects || streq(protects, name) || streq(name, WORKLOAD_SLICE)))
            return true;
    }
    return false;
}

/* Services run in system.slice, which takes the key from the root slice unless it has its own. */
static bool shelters_by_itself(const Snapshot *snapshot) {
    bool allowed = true;

    FOREACH_STRING (name, STRINGS(ROOT_SLICE, "system.slice")) {
        GVariant *slice = reports_find(snapshot->slices, name);
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings");

        FOREACH (GVariant, setting, settings)
            if (streq(dict_string(setting, "key"), keys[KEY_AUTO_PROTECT].name))
                allowed = !streq(dict_string(setting, "wanted"), "no");
    }
    return allowed && dict_boolean(snapshot->manager, "PressureAvailable");
}

static Verdict judge_memory(const Snapshot *snapshot) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (!streq(dict_string(snapshot->manager, "MemoryController"), "v2"))
        return verdict_new(REASON_CGROUP_V1,
                           "That needs the memory controller on cgroup v2; see \"slicectl migrate\".");

    FOREACH (GVariant, slice, snapshot->slices) {
        const char *name = dict_string(slice, "Name");
        if (dict_boolean(slice, "Populated") && protects_memory(slice) &&
            !string_in(name, STRINGS(HOSTCRITICAL_SLICE, INIT_SCOPE, "user.slice")))
            g_ptr_array_add(names, (char *)name);
    }

    g_autofree char *list = text_join(names, ", ");
    if (names->len > 0)
        return verdict_new(REASON_NONE, "What runs in %s keeps its memory beside a leak.", list);
    if (!shelters_by_itself(snapshot))
        return verdict_new(REASON_WORKLOAD_EMPTY,
                           "None of your services is safe from a leak yet. Run \"slicectl protect NAME.service\".");
    Swap swap = swap_read();
    if (swap.zram_left > 0 && swap.disk_left == 0 && lru_is_generational())
        return verdict_new(REASON_NONE, "A service keeps its memory beside a leak, but not its page cache, because "
                                        "zram is the only swap.");
    return verdict_new(REASON_NONE, "A service that begins to lose its memory to a leak gets to keep it.");
}

static Verdict judge_login(const Snapshot *snapshot) {
    g_autoptr(GPtrArray) exposed = g_ptr_array_new_with_free_func(g_free);
    bool any = false, on_their_way = true;

    FOREACH (GVariant, slice, snapshot->slices) {
        g_autoptr(GPtrArray) members = dict_list(slice, "Members");
        FOREACH (GVariant, member, members) {
            const char *unit = dict_string(member, "unit"), *reason = dict_string(member, "reason");
            if (lifeline_of(unit) <= LIFELINE_SLICED || string_in(reason, STRINGS("not-running", "unit-not-found")))
                continue;

            any = true;
            if (streq(dict_string(member, "state"), "enforced") && has_protection(slice))
                continue;
            g_ptr_array_add(exposed, g_strdup(unit));
            on_their_way = on_their_way && streq(reason, "restart-needed") && has_protection(slice);
        }
    }

    g_autofree char *list = text_join(exposed, ", ");
    if (any && exposed->len == 0)
        return verdict_new(REASON_NONE, "SSH, the system bus and the journal keep their memory beside a leak.");
    if (any && on_their_way)
        return verdict_new(REASON_RESTART_NEEDED, "It begins at the next reboot for %s.", list);
    return verdict_new(
        REASON_NOT_PLACED,
        "SSH, the system bus or the journal is in no protected slice; see \"slicectl slices hostcritical\".");
}

static void add(GPtrArray *coverage, const Snapshot *snapshot, const char *resource, const char *subject,
                Verdict verdict) {
    Dict entry = DICT_INIT;

    if (streq(dict_string(snapshot->manager, "State"), "released")) {
        verdict_clear(&verdict);
        verdict = verdict_new(REASON_RELEASED, "sliced is released until \"slicectl reload\" or a reboot.");
    }
    dict_put_string(&entry, "resource", resource);
    dict_put_string(&entry, "subject", subject);
    dict_put_boolean(&entry, "protected", verdict.state == STATE_ENFORCED);
    dict_put_string(&entry, "reason", reason_token(verdict.reason));
    dict_put_string(&entry, "message", verdict.message);
    g_ptr_array_add(coverage, dict_end(&entry));
    verdict_clear(&verdict);
}

/* Leaves out devices that are empty, lie on other disks, or lie in memory. */
static bool holds_data(GVariant *disk) {
    const char *name = dict_string(disk, "Name");

    return dict_number(disk, "Size") > 0 &&
           !string_in(dict_string(disk, "Reason"), STRINGS("stacked", "multipath-member", "pseudo-disk")) &&
           (dict_boolean(disk, "Managed") || !text_matches_any(name, STRINGS("zram*", "loop*", "sr*", "dm-*", "md*")));
}

GPtrArray *coverage_list(const Snapshot *snapshot) {
    GPtrArray *coverage = dict_list_new();

    FOREACH (GVariant, disk, snapshot->disks)
        if (holds_data(disk))
            add(coverage, snapshot, "io", dict_string(disk, "Name"), judge_disk(disk));
    add(coverage, snapshot, "memory", NULL, judge_memory(snapshot));
    add(coverage, snapshot, "login", NULL, judge_login(snapshot));
    return coverage;
}

static bool reads_alike(GVariant *a, GVariant *b) {
    return streq(dict_string(a, "resource"), dict_string(b, "resource")) &&
           streq(dict_string(a, "message"), dict_string(b, "message"));
}

void coverage_show(const GPtrArray *coverage) {
    const Fields fields = {stdout, .width = 10};
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);

    FOREACH (GVariant, entry, coverage) {
        g_autoptr(GPtrArray) disks = g_ptr_array_new();
        const char *resource = dict_string(entry, "resource"), *message = dict_string(entry, "message");
        bool safe = dict_boolean(entry, "protected");

        FOREACH (GVariant, other, coverage)
            if (reads_alike(entry, other) && g_hash_table_add(shown, other))
                g_ptr_array_add(disks, (char *)dict_string(other, "subject"));
        if (disks->len == 0)
            continue;

        g_autofree char *list = text_join(disks, ", ");
        /* TRANSLATORS: This label, "Memory:" and "Logins:" have 9 columns. */
        const char *label = streq(resource, "io")       ? N_("Disks:")
                            : streq(resource, "memory") ? N_("Memory:")
                                                        : N_("Logins:");
        if (*list)
            print_field(fields, label, safe ? N_("Protected on %s. %s") : N_("NOT protected on %s. %s"), list, message);
        else
            print_field(fields, label, safe ? N_("Protected. %s") : N_("NOT protected. %s"), message);
    }
}
