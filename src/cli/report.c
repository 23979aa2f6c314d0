#include "cli/report.h"

#include "base/moment.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/sheet.h"
#include "cli/wrap.h"
#include "host/detect.h"
#include "monitor/episode-text.h"
#include "monitor/fullness.h"
#include "monitor/incident-log.h"
#include "monitor/incident-text.h"
#include "policy/load.h"

#define DISKS_NAMED 6
/* A restart or a reboot takes less than this share of a day. */
#define NOTABLE_GAP 0.02

static GPtrArray *read_resources(Period period, GPtrArray *findings) {
    g_autofree char *text = NULL;
    size_t size = 0;

    int r = file_read(FULLNESS_FILE, &text, &size);
    if (r < 0 && r != -ENOENT)
        findings_add(findings, REASON_INCIDENTS_UNREADABLE, FULLNESS_FILE, "%s: cannot be read: %s", FULLNESS_FILE,
                     g_strerror(-r));

    g_autoptr(Fullness) history = fullness_parse(text, size);
    return fullness_sum(history, period.since, period.until);
}

static int load_resources(sd_bus **bus, Period period, GPtrArray *findings, GPtrArray **ret, bool *ret_observes) {
    g_autoptr(GVariant) list = NULL;
    g_auto(Snapshot) snapshot = {0};
    g_auto(Host) host = {0};

    if (record_is_read_from_files(bus)) {
        host_probe_memory(&host);
        g_autoptr(Policy) policy = policy_load_quietly(&host);
        *ret_observes = policy_observes(policy);
        *ret = read_resources(period, findings);
        return 0;
    }

    int r = client_manager(*bus, &snapshot.manager);
    if (r >= 0)
        r = client_call(*bus, "GetFullness", g_variant_new("(tt)", period.since, period.until), &list);
    *ret_observes = snapshot_observes(&snapshot);
    *ret = dict_list_from(list);
    return r;
}

static GVariant *fit_to_period(GVariant *incident, Period period, bool is_public) {
    g_autoptr(GVariant) shown = incident_as_seen(incident, !is_public);
    uint64_t start = dict_number(incident, "start"), end = start + dict_number(incident, "duration-usec");
    uint64_t outside = period.since - MIN(start, period.since) + end - MIN(end, period.until);

    return outside > 0 ? dict_with(shown, USEC_OUTSIDE, g_variant_new_uint64(outside)) : g_steal_pointer(&shown);
}

GVariant *report_make(sd_bus **bus, Period period, bool is_public) {
    g_autoptr(GPtrArray) all = NULL, chosen = dict_list_new(), resources = NULL, findings = findings_new();
    uint64_t now = (uint64_t)g_get_real_time();
    Dict root = DICT_INIT;
    bool observes;

    if (incidents_load(bus, period.since, findings, &all) < 0 ||
        load_resources(bus, period, findings, &resources, &observes) < 0)
        return NULL;
    FOREACH (GVariant, incident, all)
        if (period_holds(period, incident))
            g_ptr_array_add(chosen, fit_to_period(incident, period, is_public));

    g_autoptr(GPtrArray) episodes = incidents_sum_up(chosen, observes);
    dict_put_string(&root, "Host", g_get_host_name());
    dict_put_string(&root, "Mode", keys[KEY_MODE].choices[observes]);
    dict_put_number(&root, "Since", MIN(period.since, now));
    dict_put_number(&root, "Until", MIN(period.until, now));
    dict_put_boolean(&root, "Complete",
                     all->len < INCIDENTS_MAX || dict_number(all->pdata[0], "start") <= period.since);
    dict_put_list(&root, "Episodes", episodes);
    dict_put_list(&root, "Resources", resources);
    dict_put_findings(&root, "Findings", findings);
    return dict_end(&root);
}

static uint64_t longest_watch(const GPtrArray *resources) {
    uint64_t longest = 0;

    FOREACH (GVariant, resource, resources)
        longest = MAX(longest, dict_number(resource, "watched-usec"));
    return longest;
}

static void add_heading(Sheet *sheet, GVariant *report, uint64_t watched) {
    uint64_t since = dict_number(report, "Since"), until = dict_number(report, "Until");
    g_autofree char *from = moment_format(since, "%Y-%m-%d %H:%M"), *to = moment_format(until, "%Y-%m-%d %H:%M"),
                    *span = format_rough_timespan(watched);
    g_autoptr(GString) text = g_string_new(NULL);

    g_string_printf(text, _("%s, from %s to %s."), dict_string(report, "Host"), from, to);
    if (watched > 0 && (double)watched < (1 - NOTABLE_GAP) * (double)(until - since))
        g_string_append_printf(text, _(" sliced watched %s of that."), span);
    if (streq(dict_string(report, "Mode"), keys[KEY_MODE].choices[MODE_OBSERVE]))
        g_string_append(text, _(" sliced is on trial now, and protects nothing."));
    if (!dict_boolean(report, "Complete"))
        g_string_append_printf(text, _(" Only the last %d incidents are on record."), INCIDENTS_MAX);
    sheet_add(sheet, ESSENTIAL, NULL, "%s", text->str);
}

/* A command stays on its line, so that it can be pasted. */
static char *format_episode(GVariant *episode, uint64_t now, unsigned width) {
    g_autofree char *times = episode_describe_times(episode, now);
    g_autofree char *text = g_strdup_printf(_("%s: %s"), times, dict_string(episode, "message")),
                    *lines = wrap("", text, HANG, width);

    if (!*dict_string(episode, "next"))
        return g_steal_pointer(&lines);
    return g_strdup_printf("%s%*s%s %s\n", lines, HANG, "", _("Next:"), dict_string(episode, "next"));
}

static unsigned count_of_note(const GPtrArray *episodes) {
    unsigned count = 0;

    FOREACH (GVariant, episode, episodes)
        count += !dict_boolean(episode, "minor");
    return count;
}

static void add_episodes(Sheet *sheet, GVariant *report, bool in_full) {
    g_autoptr(GPtrArray) episodes = dict_list(report, "Episodes");
    unsigned shown = in_full ? episodes->len : count_of_note(episodes);

    FOREACH (GVariant, episode, episodes)
        if (episode_index < shown)
            sheet_take(sheet,
                       episode_index == 0  ? ESSENTIAL
                       : episode_index < 3 ? WORTH_SOME
                                           : WORTH_LITTLE,
                       format_episode(episode, (uint64_t)g_get_real_time(), sheet->width));
    if (shown == 0)
        sheet_add(sheet, ESSENTIAL, NULL, "%s", _("No episode of note is on record."));
    if (shown < episodes->len)
        sheet_add(sheet, ESSENTIAL, NULL, _("Left out, as they were brief or hit only idle helpers: %u."),
                  episodes->len - shown);
}

static double percent(uint64_t part, uint64_t whole) {
    return whole > 0 ? 100.0 * (double)part / (double)whole : 0;
}

static void describe_fillers(GString *text, GVariant *resource) {
    static const char *const fillers[][2] = {{"jobs-usec", N_("with jobs at work")},
                                             {"culprits-usec", N_("through a service that hurt others")},
                                             {"services-usec", N_("through the services alone")},
                                             {"unknown-usec", N_("through swapping or for no known cause")}};
    const char *separator = _(": ");

    for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++) {
        double share = percent(dict_number(resource, fillers[i][0]), dict_number(resource, "full-usec"));
        if (share < 0.5)
            continue;
        g_string_append_printf(text, "%s%.0f%% %s", separator, share, _(fillers[i][1]));
        separator = _(", ");
    }
}

static char *describe_resource(GVariant *resource) {
    static const char *const verdicts[][2] = {{"room", N_("Large enough.")},
                                              {"neighbour", N_("A neighbour.")},
                                              {"too-small", N_("Too small.")},
                                              {"both", N_("Too small, and a neighbour too.")},
                                              {"unclear", N_("Unclear.")}};
    uint64_t full = dict_number(resource, "full-usec");
    double share = percent(full, dict_number(resource, "watched-usec"));
    g_autofree char *span = format_rough_timespan(full);
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++)
        if (streq(dict_string(resource, "verdict"), verdicts[i][0]))
            g_string_append(text, _(verdicts[i][1]));
    g_string_append_printf(text, _(" Full for %s (%.*f%% of the time)"), span, share < 1, share);
    describe_fillers(text, resource);
    if (*dict_string(resource, "unit"))
        g_string_append_printf(text, _(". Mostly %s"), dict_string(resource, "unit"));
    return g_string_free(g_string_append(text, _(".")), false);
}

static void add_resources(Sheet *sheet, const GPtrArray *resources) {
    g_autoptr(GPtrArray) disks = g_ptr_array_new(), calm = g_ptr_array_new();

    sheet_add(sheet, ESSENTIAL, NULL, "%s", _("Too small, or a neighbour?"));
    FOREACH (GVariant, resource, resources) {
        const char *disk = dict_string(resource, "disk");
        const char *name = *disk ? disk : streq(dict_string(resource, "resource"), "cpu") ? _("CPUs") : _("RAM");
        g_autofree char *label = g_strconcat(name, ":", NULL), *text = describe_resource(resource);

        if (dict_number(resource, "full-usec") < USEC_PER_SEC)
            g_ptr_array_add(*disk ? disks : calm, (char *)name);
        else
            sheet_add(sheet, streq(dict_string(resource, "verdict"), "room") ? WORTH_LITTLE : WORTH_MUCH, label, "%s",
                      text);
    }

    g_autofree char *some_disks = text_list(disks, DISKS_NAMED);
    if (disks->len > 0)
        g_ptr_array_add(calm, some_disks);
    g_autofree char *list = text_join(calm, ", ");
    if (calm->len > 0)
        sheet_add(sheet, ESSENTIAL, NULL, _("Never seen full: %s."), list);
    if (resources->len == 0)
        sheet_add(sheet, ESSENTIAL, NULL, "%s", _("sliced cannot tell, as it has no history of this period."));
}

char *report_format(GVariant *report, unsigned width, bool in_full) {
    g_autoptr(GPtrArray) resources = dict_list(report, "Resources"), findings = dict_list(report, "Findings"),
                         episodes = dict_list(report, "Episodes");
    g_autofree char *hint = g_strdup_printf(_("Episodes in all: %u. \"slicectl report --full\" leaves nothing out."),
                                            count_of_note(episodes));
    g_auto(Sheet) sheet = sheet_new(width);

    add_heading(&sheet, report, longest_watch(resources));
    sheet_add_gap(&sheet);
    add_episodes(&sheet, report, in_full);
    sheet_add_gap(&sheet);
    add_resources(&sheet, resources);
    FOREACH (GVariant, finding, findings)
        sheet_add(&sheet, WORTH_MUCH, _("Warning:"), "%s", dict_string(finding, "message"));
    return sheet_format(&sheet, in_full ? NULL : hint);
}

char *report_headline(GVariant *report) {
    g_autoptr(GPtrArray) episodes = dict_list(report, "Episodes");

    return g_strdup_printf(_("%s: The report of the last day. Episodes: %u."), dict_string(report, "Host"),
                           count_of_note(episodes));
}
