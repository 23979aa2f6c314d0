#include "cli/coverage.h"

#include "base/state.h"
#include "base/text.h"
#include "cli/gaps.h"
#include "cli/sheet.h"
#include "cli/table.h"
#include "config/keys.h"
#include "config/names.h"
#include "host/detect.h"
#include "host/swap.h"
#include "unit/hazard.h"

/* status names no more for one item. */
#define MOST_CAUSES_SHOWN 3
#define NAMES_SHOWN 4

static const char *const extent_names[] = {
    [EXTENT_FULL] = "full", [EXTENT_PARTIAL] = "partial", [EXTENT_NONE] = "none"};

static Verdict judge_disk(GVariant *disk) {
    const char *control = dict_string(disk, "WeightControl");
    Reason reason = reason_from_token(dict_string(disk, "Reason"));

    if (streq(control, "bfq") || (streq(control, "iocost") && streq(dict_string(disk, "Scheduler"), "bfq")))
        return verdict_new(REASON_NONE, "BFQ shares out the disk by the slices' weights.");
    if (disk_report_has_activity(disk, "standing-back"))
        return verdict_new(REASON_STANDING_BACK, "A ceiling has not helped with the present load.");
    if (disk_report_may_get_caps(disk) && !disk_report_has_activity(disk, "none"))
        return verdict_new(REASON_NONE, "A flood is capped while it hurts other work.");
    if (reason == REASON_IOCOST_MISSING)
        return verdict_new(reason, "This kernel has no IOCost, and sliced may not cap a flood in its place.");
    if (!streq(control, "iocost") || !streq(dict_string(disk, "State"), "enforced"))
        return verdict_in_state(STATE_PENDING,
                                verdict_new(reason, "Weights do nothing there: %s. See \"slicectl doctor\".",
                                            dict_string(disk, "Message")));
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

static Verdict judge_memory(const Snapshot *snapshot) {
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    bool firm = true;

    if (!streq(dict_string(snapshot->manager, "MemoryController"), "v2"))
        return verdict_new(REASON_CGROUP_V1,
                           "That needs the memory controller on cgroup v2; see \"slicectl migrate\".");

    FOREACH (GVariant, slice, snapshot->slices) {
        const char *name = dict_string(slice, "Name");
        if (!dict_boolean(slice, "Populated") || !protects_memory(slice) ||
            string_in(name, STRINGS(HOSTCRITICAL_SLICE, INIT_SCOPE, "user.slice")))
            continue;
        g_ptr_array_add(names, (char *)name);
        firm = firm && dict_number(slice, "EffectiveMemoryMin") > 0;
    }

    g_autofree char *list = text_list(names, NAMES_SHOWN);
    if (!firm && !snapshot_may_shelter(snapshot) && lru_is_generational())
        return verdict_new(REASON_MEMORY_LOW_WEAK,
                           "A leak can take the page cache of %s, because the kernel uses its multi-generational LRU. "
                           "Set MemoryMin= there, or AutoProtect=yes.",
                           list);
    if (names->len > 0)
        return verdict_new(REASON_NONE, "What runs in %s keeps its memory beside a leak.", list);
    if (!snapshot_may_shelter(snapshot))
        return verdict_new(REASON_WORKLOAD_EMPTY,
                           "None of your services is safe from a leak yet. Run \"slicectl protect NAME.service\".");
    return verdict_new(REASON_NONE, "A service that begins to lose its memory to a leak gets to keep it.");
}

static Verdict judge_login(const Snapshot *snapshot) {
    bool any = false, any_exposed = false, on_their_way = true;

    FOREACH (GVariant, slice, snapshot->slices) {
        g_autoptr(GPtrArray) members = dict_list(slice, "Members");
        FOREACH (GVariant, member, members) {
            const char *unit = dict_string(member, "unit"), *reason = dict_string(member, "reason");
            if (lifeline_of(unit) <= LIFELINE_SLICED || string_in(reason, STRINGS("not-running", "unit-not-found")))
                continue;

            any = true;
            if (streq(dict_string(member, "state"), "enforced") && has_protection(slice))
                continue;
            any_exposed = true;
            on_their_way = on_their_way && streq(reason, "restart-needed") && has_protection(slice);
        }
    }

    if (any && !any_exposed)
        return verdict_new(REASON_NONE, "SSH, the system bus and the journal keep their memory beside a leak.");
    if (any && on_their_way)
        return verdict_new(REASON_RESTART_NEEDED,
                           "SSH, the system bus and the journal get their own protection at the next reboot.");
    return verdict_new(
        REASON_NOT_PLACED,
        "SSH, the system bus or the journal is in no protected slice; see \"slicectl slices hostcritical\".");
}

/* One item of the list, while it is being judged. */
typedef struct Item {
    const char *resource, *subject;
    Extent extent;
    GPtrArray *causes; /* of dictionaries; the first is one of the worst */
} Item;

static void add_cause(Item *item, Extent extent, Reason reason, const char *message, const char *fix) {
    Dict cause = DICT_INIT;

    dict_put_string(&cause, "reason", reason_token(reason));
    dict_put_string(&cause, "message", message);
    dict_put_string(&cause, "fix", fix);
    g_ptr_array_insert(item->causes, extent > item->extent ? 0 : -1, dict_end(&cause));
    item->extent = MAX(item->extent, extent);
}

static Extent extent_beside(const Gap *gap, const Item *item) {
    return streq(item->resource, "io")       ? gap_on_disk(gap, item->subject)
           : streq(item->resource, "memory") ? gap->memory
                                             : gap->login;
}

/* Takes the verdict on what sliced has set, which holds as far as no gap defeats it. */
static GVariant *conclude(const Snapshot *snapshot, const GPtrArray *gaps, Item item, Verdict taken) {
    g_auto(Verdict) verdict = taken;
    g_autoptr(GPtrArray) causes = item.causes = dict_list_new();
    bool released = streq(dict_string(snapshot->manager, "State"), "released");
    Dict entry = DICT_INIT;

    if (released)
        add_cause(&item, EXTENT_NONE, REASON_RELEASED, _("sliced is released until \"slicectl reload\" or a reboot."),
                  NULL);
    else if (snapshot_observes(snapshot))
        add_cause(&item, EXTENT_NONE, REASON_OBSERVING, _("sliced only observes."), NULL);
    else if (verdict.reason || verdict.state != STATE_ENFORCED)
        add_cause(&item, verdict.reason == REASON_MEMORY_LOW_WEAK ? EXTENT_PARTIAL : EXTENT_NONE, verdict.reason,
                  verdict.message, NULL);
    FOREACH (const Gap, gap, released || snapshot_observes(snapshot) ? NULL : gaps)
        if (extent_beside(gap, &item) != EXTENT_FULL || (item.subject && gap_is_on_disk(gap, item.subject)))
            add_cause(&item, extent_beside(gap, &item), gap->reason, gap->message, gap->fix);

    GVariant *worst = array_at(causes, 0);
    dict_put_string(&entry, "resource", item.resource);
    dict_put_string(&entry, "subject", item.subject);
    dict_put_boolean(&entry, "protected", item.extent == EXTENT_FULL);
    dict_put_string(&entry, "extent", extent_names[item.extent]);
    dict_put_string(&entry, "reason", worst ? dict_string(worst, "reason") : NULL);
    dict_put_string(&entry, "message", worst ? dict_string(worst, "message") : verdict.message);
    dict_put_list(&entry, "causes", causes);
    return dict_end(&entry);
}

/* Leaves out devices that are empty, lie on other disks, or lie in memory. */
static bool holds_data(GVariant *disk) {
    const char *name = dict_string(disk, "Name");

    return dict_number(disk, "Size") > 0 &&
           !string_in(dict_string(disk, "Reason"), STRINGS("stacked", "multipath-member", "pseudo-disk")) &&
           (dict_boolean(disk, "Managed") || !text_matches_any(name, STRINGS("zram*", "loop*", "sr*", "dm-*", "md*")));
}

/* doctor has its own checks for these, with more evidence. */
static void add_cut_protections(GPtrArray *gaps, const Snapshot *snapshot) {
    bool workload_runs = dict_boolean(reports_find(snapshot->slices, WORKLOAD_SLICE), "Populated");
    g_autoptr(GPtrArray) findings = dict_list(snapshot->manager, "Findings");

    FOREACH (GVariant, finding, findings) {
        Reason reason = reason_from_token(dict_string(finding, "reason"));
        const char *subject = dict_string(finding, "subject");
        /* At the top, most of the sum is workload.slice's, and the kernel counts only what is used. */
        if (reason != REASON_LIMITED_BY_ANCESTOR &&
            (reason != REASON_PROTECTION_OVERCOMMITTED || (!*subject && !workload_runs)))
            continue;

        Gap *gap = gaps_add(gaps, reason, subject, "%s", dict_string(finding, "message"));
        gap->fix = g_strdup("slicectl doctor");
        *(g_str_has_prefix(subject, "hostcritical") ? &gap->login : &gap->memory) = EXTENT_PARTIAL;
    }
}

/* Any device counts if a faulty layer lies on it, as a loop device beneath dm-crypt. */
static bool is_listed(GVariant *disk, const GPtrArray *gaps) {
    FOREACH (const Gap, gap, gaps)
        if ((gap->reason == REASON_STACK_SHARES_QUEUE || gap->reason == REASON_STACK_LOSES_OWNER) &&
            gap_is_on_disk(gap, dict_string(disk, "Name")))
            return true;
    return holds_data(disk);
}

GPtrArray *coverage_list(const Snapshot *snapshot) {
    g_auto(Host) host = {0};
    host_probe(&host);

    g_autoptr(GPtrArray) gaps = gaps_find(&host, snapshot->disks, snapshot->manager);
    g_autoptr(GHashTable) diskless = string_set_new();
    GPtrArray *coverage = dict_list_new();

    add_cut_protections(gaps, snapshot);
    FOREACH (GVariant, disk, snapshot->disks)
        if (is_listed(disk, gaps))
            g_ptr_array_add(coverage,
                            conclude(snapshot, gaps, (Item){"io", dict_string(disk, "Name")}, judge_disk(disk)));
    FOREACH (const Gap, gap, gaps)
        if (gap->diskless && string_set_add(diskless, gap->diskless))
            g_ptr_array_add(coverage, conclude(snapshot, gaps, (Item){"io", gap->diskless}, VERDICT_ENFORCED));
    g_ptr_array_add(coverage, conclude(snapshot, gaps, (Item){"memory"}, judge_memory(snapshot)));
    g_ptr_array_add(coverage, conclude(snapshot, gaps, (Item){"login"}, judge_login(snapshot)));
    return coverage;
}

static bool reads_alike(GVariant *a, GVariant *b) {
    FOREACH_STRING (key, STRINGS("resource", "extent", "message", "causes")) {
        g_autoptr(GVariant) x = g_variant_lookup_value(a, key, NULL), y = g_variant_lookup_value(b, key, NULL);
        if (!g_variant_equal(x, y))
            return false;
    }
    return true;
}

const char *coverage_label(GVariant *entry) {
    const char *resource = dict_string(entry, "resource");

    /* TRANSLATORS: This label, "Memory:" and "Logins:" have 9 columns. */
    return streq(resource, "io") ? N_("Disks:") : streq(resource, "memory") ? N_("Memory:") : N_("Logins:");
}

static char *describe(GVariant *entry, const char *disks) {
    const char *message = dict_string(entry, "message");
    bool full = dict_boolean(entry, "protected"),
         partial = streq(dict_string(entry, "extent"), extent_names[EXTENT_PARTIAL]);

    if (*disks)
        return g_strdup_printf(full      ? _("Protected on %s. %s")
                               : partial ? _("PARTLY protected on %s. %s")
                                         : _("NOT protected on %s. %s"),
                               disks, message);
    return g_strdup_printf(full      ? _("Protected. %s")
                           : partial ? _("PARTLY protected. %s")
                                     : _("NOT protected. %s"),
                           message);
}

GPtrArray *coverage_sum_up(const GPtrArray *coverage, unsigned most_disks) {
    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    GPtrArray *summaries = dict_list_new();

    FOREACH (GVariant, entry, coverage) {
        if (g_hash_table_contains(shown, entry))
            continue;

        g_autoptr(GPtrArray) disks = g_ptr_array_new();
        FOREACH (GVariant, other, coverage)
            if (!g_hash_table_contains(shown, other) && reads_alike(entry, other) && g_hash_table_add(shown, other))
                g_ptr_array_add(disks, (char *)dict_string(other, "subject"));

        g_autofree char *list = text_list(disks, most_disks), *text = describe(entry, list);
        Dict summary = DICT_INIT;
        dict_put_all(&summary, entry);
        dict_put_string(&summary, "text", text);
        g_ptr_array_add(summaries, dict_end(&summary));
    }
    return summaries;
}

void coverage_show(const GPtrArray *coverage) {
    const Fields fields = {stdout, .width = LABEL_WIDTH};
    g_autoptr(GPtrArray) summaries = coverage_sum_up(coverage, UINT_MAX);

    FOREACH (GVariant, summary, summaries) {
        g_autoptr(GPtrArray) causes = dict_list(summary, "causes");

        print_field(fields, coverage_label(summary), "%s", dict_string(summary, "text"));
        FOREACH (GVariant, cause, causes) {
            if (cause_index == MOST_CAUSES_SHOWN) {
                print_field(fields, NULL, "\"slicectl doctor\" has the other causes.");
                break;
            }
            if (cause_index > 0)
                print_field(fields, NULL, "%s", dict_string(cause, "message"));
            if (*dict_string(cause, "fix"))
                print_field(fields, NULL, "Fix: %s", dict_string(cause, "fix"));
        }
    }
}
