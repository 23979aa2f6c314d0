#include "cli/overview.h"

#include "base/dict.h"
#include "base/text.h"
#include "cli/coverage.h"
#include "cli/frozen.h"
#include "cli/sheet.h"
#include "cli/wrap.h"
#include "monitor/episode-text.h"

#define DISKS_NAMED 6

static bool has_state(const Overview *overview, const char *state) {
    return streq(dict_string(overview->snapshot->manager, "State"), state);
}

static bool is_open(GVariant *episode) {
    return dict_number(episode, "end") == 0;
}

static unsigned count_episodes(const Overview *overview, bool only_open) {
    unsigned count = 0;

    FOREACH (GVariant, episode, overview->episodes)
        count += !dict_boolean(episode, "minor") && (!only_open || is_open(episode));
    return count;
}

static void add_verdicts(Sheet *sheet, const Overview *overview) {
    g_autoptr(GPtrArray) summaries = coverage_sum_up(overview->coverage, DISKS_NAMED);

    if (has_state(overview, "released"))
        sheet_add(sheet, ESSENTIAL, NULL, "%s",
                  _("NOT protected. sliced is released until \"slicectl reload\" or a reboot."));
    else if (snapshot_observes(overview->snapshot))
        sheet_add(sheet, ESSENTIAL, NULL, "%s",
                  _("This is a trial. sliced protects nothing, and only records what it would have done."));
    else
        FOREACH (GVariant, summary, summaries)
            sheet_add(sheet,
                      *dict_string(summary, "subject") && dict_boolean(summary, "protected") ? WORTH_SOME : WORTH_MUCH,
                      _(coverage_label(summary)), "%s", dict_string(summary, "text"));
}

static void add_present(Sheet *sheet, const Overview *overview) {
    /* TRANSLATORS: This label, "Last day:", "Error:", "Warning:" and "Next:" have 9 columns. */
    const char *label = _("Now:");
    unsigned before = sheet->entries->len;

    FOREACH (GVariant, episode, overview->episodes) {
        g_autofree char *times = is_open(episode) ? episode_describe_times(episode, (uint64_t)g_get_real_time()) : NULL;
        if (times)
            sheet_add(sheet, sheet->entries->len == before ? WORTH_MUCH : WORTH_LITTLE, label, _("%s: %s"), times,
                      dict_string(episode, "message"));
    }
    FOREACH (GVariant, disk, overview->snapshot->disks)
        if (*dict_string(disk, "ActivityMessage"))
            sheet_add(sheet, WORTH_SOME, label, "%s: %s.", dict_string(disk, "Name"),
                      dict_string(disk, "ActivityMessage"));
    FOREACH (GVariant, entry, overview->frozen) {
        g_autofree char *text = frozen_describe(entry);
        sheet_add(sheet, WORTH_SOME, label, "%s", text);
    }
    if (sheet->entries->len == before && !has_state(overview, "released"))
        sheet_add(sheet, ESSENTIAL, label, "%s", _("sliced sees no unit that hurts another."));
}

static void add_last_day(Sheet *sheet, const Overview *overview) {
    unsigned count = count_episodes(overview, false);

    if (count > 0)
        sheet_add(sheet, ESSENTIAL, _("Last day:"), _("Episodes: %u. \"slicectl report\" sums them up."), count);
    else
        sheet_add(sheet, ESSENTIAL, _("Last day:"), "%s", _("No episode of note is on record."));
}

/* Returns whether there is any. */
static bool add_findings(Sheet *sheet, const Overview *overview) {
    g_autoptr(GPtrArray) findings = dict_list(overview->snapshot->manager, "Findings");
    unsigned count = 0;

    FOREACH (GVariant, finding, findings) {
        bool is_error = streq(dict_string(finding, "severity"), "error");
        if (is_error || streq(dict_string(finding, "severity"), "warning"))
            sheet_add(sheet, count++ == 0 && is_error ? WORTH_MUCH : WORTH_LITTLE,
                      is_error ? _("Error:") : _("Warning:"), "%s", dict_string(finding, "message"));
    }
    return count > 0;
}

/* A note is about what an operator may well have chosen, such as to have no swap. */
static GVariant *find_fixable_cause(const Overview *overview) {
    FOREACH (GVariant, entry, overview->coverage) {
        g_autoptr(GPtrArray) causes = dict_boolean(entry, "protected") ? NULL : dict_list(entry, "causes");
        FOREACH (GVariant, cause, causes)
            if (*dict_string(cause, "fix") &&
                reason_table[reason_from_token(dict_string(cause, "reason"))].severity != SEVERITY_NOTE)
                return g_variant_ref(cause);
    }
    return NULL;
}

static const char *find_advice(const Overview *overview, bool only_open) {
    FOREACH (GVariant, episode, overview->episodes)
        if (*dict_string(episode, "next") && (!only_open || is_open(episode)))
            return dict_string(episode, "next");
    return NULL;
}

static char *choose_next_step(const Overview *overview, bool has_findings) {
    g_autoptr(GVariant) cause = find_fixable_cause(overview);

    if (has_state(overview, "released"))
        return g_strdup("slicectl reload");
    if (has_state(overview, "degraded"))
        return g_strdup("slicectl doctor");
    if (find_advice(overview, true))
        return g_strdup(find_advice(overview, true));
    if (find_advice(overview, false))
        return g_strdup("slicectl report");
    if (snapshot_observes(overview->snapshot))
        return g_strdup(_(
            "Let it watch a backup or a busy day, and read \"slicectl report\". Then run \"slicectl mode protect\"."));
    if (cause)
        return g_strdup(dict_string(cause, "fix"));
    if (has_findings)
        return g_strdup(_("Mend what the warning names."));
    FOREACH (GVariant, entry, overview->coverage)
        if (!dict_boolean(entry, "protected") && !streq(dict_string(entry, "reason"), "restart-needed"))
            return g_strdup(_("Nothing is urgent. \"slicectl doctor\" says how to close the gap."));
    FOREACH (GVariant, entry, overview->coverage)
        if (!dict_boolean(entry, "protected"))
            return g_strdup(_("Nothing but a reboot, whenever it suits you."));
    return g_strdup(_("Nothing to do."));
}

void overview_print(const Overview *overview) {
    g_auto(Sheet) sheet = sheet_new(page_width());

    add_verdicts(&sheet, overview);
    sheet_add_gap(&sheet);
    add_present(&sheet, overview);
    add_last_day(&sheet, overview);

    g_autofree char *next = choose_next_step(overview, add_findings(&sheet, overview));
    sheet_add_gap(&sheet);
    sheet_add(&sheet, ESSENTIAL, _("Next:"), "%s", next);

    g_autofree char *text = sheet_format(&sheet, _("There is more in \"slicectl status --full\"."));
    fputs(text, stdout);
}

static const char *sum_up_protection(const Overview *overview) {
    bool all = true, any = false;

    FOREACH (GVariant, entry, overview->coverage) {
        all = all && dict_boolean(entry, "protected");
        any = any || !streq(dict_string(entry, "extent"), "none");
    }
    return snapshot_observes(overview->snapshot) ? "observing"
           : all                                 ? "protected"
           : any                                 ? "partly-protected"
                                                 : "unprotected";
}

/* Scripts read it, so it is not translated. */
static void print_brief_line(const char *words) {
    g_autofree char *host = text_printable(g_get_host_name());

    printf("%s %s\n", host, words);
}

void overview_print_brief(const Overview *overview) {
    g_autofree char *words =
        g_strdup_printf("%s %s now=%u last-day=%u", dict_string(overview->snapshot->manager, "State"),
                        sum_up_protection(overview), count_episodes(overview, true), count_episodes(overview, false));

    print_brief_line(words);
}

void overview_print_brief_absence(Absence absence) {
    print_brief_line(absence == ABSENCE_NOT_RUNNING ? "not-running unprotected" : "no-answer unknown");
}
