#include <pwd.h>
#include <stdio.h>

#include "cli/incidents.h"

#include "base/dict.h"
#include "base/log.h"
#include "base/moment.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/table.h"
#include "cli/top/history.h"
#include "cli/wrap.h"
#include "host/detect.h"
#include "monitor/episode-text.h"
#include "monitor/incident-log.h"
#include "monitor/incident-text.h"
#include "monitor/incident.h"
#include "policy/load.h"

#define GRAPH_ROWS 4
#define GRAPH_COLUMNS 48
#define OPEN_SHOWN 5

int incidents_fetch(sd_bus *bus, uint64_t since, GPtrArray **ret) {
    g_autoptr(GVariant) list = NULL;

    int r = client_call(bus, "ListIncidentsSince", g_variant_new("(t)", since), &list);
    if (r < 0)
        return r;
    *ret = dict_list_from(list);
    return 0;
}

bool period_parse(const Invocation *invocation, uint64_t length, Period *ret) {
    uint64_t now = (uint64_t)g_get_real_time();
    g_autofree char *error = NULL;

    ret->until = NEVER;
    if (invocation->until && moment_parse(invocation->until, now, &ret->until, &error) < 0) {
        log_error("--until: %s", error);
        return false;
    }
    ret->since = MIN(ret->until, now) - MIN(MIN(ret->until, now), length);
    if (invocation->since && moment_parse(invocation->since, now, &ret->since, &error) < 0)
        log_error("--since: %s", error);
    else if (ret->since > ret->until)
        log_error("--since lies after --until.");
    else
        return true;
    return false;
}

bool period_holds(Period period, GVariant *incident) {
    uint64_t end = dict_number(incident, "end");

    return (end == 0 || end >= period.since) && dict_number(incident, "start") <= period.until;
}

static int fetch_findings(sd_bus *bus, GPtrArray *findings) {
    g_autoptr(GVariant) manager = NULL;

    int r = client_manager(bus, &manager);
    g_autoptr(GPtrArray) all = dict_list(manager, "Findings");
    FOREACH (GVariant, finding, all) {
        Reason reason = reason_from_token(dict_string(finding, "reason"));
        if (reason == REASON_INCIDENTS_DAMAGED || reason == REASON_INCIDENTS_UNREADABLE)
            findings_add(findings, reason, dict_string(finding, "subject"), "%s", dict_string(finding, "message"));
    }
    return r;
}

bool record_is_read_from_files(sd_bus **bus) {
    return geteuid() == 0 && !((*bus || sd_bus_open_system(bus) >= 0) && bus_name_has_owner(*bus, SLICED_BUS_NAME));
}

int incidents_load(sd_bus **bus, uint64_t since, GPtrArray *findings, GPtrArray **ret) {
    if (!record_is_read_from_files(bus)) {
        int r = !*bus && client_connect(bus) < 0 ? -ENOTCONN : incidents_fetch(*bus, since, ret);
        return r < 0 ? r : fetch_findings(*bus, findings);
    }

    g_autoptr(GPtrArray) stored = incident_log_load(INCIDENT_FILES, findings);
    *ret = dict_list_new();
    FOREACH (GVariant, incident, stored)
        g_ptr_array_add(*ret, incident_for_reader(incident, true));
    return 0;
}

GPtrArray *incidents_sum_up(const GPtrArray *incidents, bool observes) {
    GPtrArray *dicts = dict_list_new();
    g_auto(Host) host = {0};

    if (incidents->len == 0)
        return dicts;
    host_probe(&host);

    g_autoptr(GPtrArray) episodes = episodes_sum_up(incidents);
    g_autoptr(Policy) policy = policy_load_quietly(&host);
    g_autoptr(Bindings) bindings = bindings_take(&host, policy);
    FOREACH (const Episode, episode, episodes)
        g_ptr_array_add(dicts, episode_to_dict(episode, bindings, observes));
    return dicts;
}

/* The daemon asks no directory service, and so has only the numbers of such users. */
static char *describe_with_user(GVariant *incident) {
    g_autoptr(GVariant) shown = g_variant_ref(incident);
    guint64 uid;
    const struct passwd *user = g_ascii_string_to_unsigned(dict_string(incident, "user"), 10, 0, UINT32_MAX, &uid, NULL)
                                    ? getpwuid((uid_t)uid)
                                    : NULL;

    if (user)
        incident_change(&shown, "user", g_variant_new_take_string(text_printable(user->pw_name)));
    return incident_describe(shown);
}

void incident_show(GVariant *incident) {
    uint64_t duration = dict_number(incident, "duration-usec");
    g_autofree char *start = moment_format(dict_number(incident, "start"), "%Y-%m-%d %H:%M:%S");
    g_autofree char *span = format_rough_timespan(duration), *text = describe_with_user(incident);

    g_autofree char *line = dict_number(incident, "end") == 0
                                ? g_strdup_printf(_("%s, and still going on: %s"), start, text)
                            : duration >= USEC_PER_SEC ? g_strdup_printf(_("%s, for %s: %s"), start, span, text)
                                                       : g_strdup_printf("%s: %s", start, text);

    print_prose(HANG, "#%" PRIu64 " %s", dict_number(incident, "id"), line);
}

/* Returns its width. */
static size_t draw_trace(GVariant *incident, const char *key, const char *title) {
    g_autoptr(GVariant) trace = dict_value(incident, key, "aq");
    size_t count = 0;
    const uint16_t *percents = trace ? g_variant_get_fixed_array(trace, &count, sizeof *percents) : NULL;

    if (count == 0)
        return 0;

    size_t repeats = MAX(GRAPH_COLUMNS / count, 1);
    paragraph();
    print_prose(0, "%s", title);
    for (int row = GRAPH_ROWS; row-- > 0;) {
        printf("%4s |", row == GRAPH_ROWS - 1 ? "100%" : row == 0 ? "0%" : "");
        for (size_t column = 0; column < count * repeats; column++) {
            size_t point = column / repeats;
            fputs(graph_block(percents[point] / 100.0 * GRAPH_ROWS - row), stdout);
        }
        putchar('\n');
    }
    return count * repeats;
}

void incident_draw(GVariant *incident) {
    const char *resource = dict_string(incident, "resource"), *culprit = dict_string(incident, "culprit");
    g_autoptr(GPtrArray) culprits = dict_strings(incident, "other-culprits");

    g_ptr_array_insert(culprits, 0, g_strdup(culprit));
    g_autofree char *names = text_join(culprits, ", ");
    g_autofree char *waiting = g_strdup_printf(_("The time in which %s waited:"), dict_string(incident, "victim"));
    g_autofree char *taking = g_strdup_printf(streq(resource, "io")    ? _("The share of %s in the disk's work:")
                                              : streq(resource, "cpu") ? _("The share of %s in the CPU time used:")
                                                                       : _("The share of %s in the RAM:"),
                                              names);
    g_autofree char *start = moment_format(dict_number(incident, "start"), "%H:%M:%S");
    g_autofree char *end =
        moment_format(dict_number(incident, "start") + dict_number(incident, "duration-usec"), "%H:%M:%S");

    size_t width = draw_trace(incident, "victim-trace", waiting);
    if (*culprit)
        draw_trace(incident, "culprit-trace", taking);
    if (width > 0)
        printf("      %s%*s\n", start, (int)(width - strlen(start)), end);
}

void incidents_show_recent(const GPtrArray *incidents) {
    unsigned open = 0;

    if (incidents->len > 0)
        paragraph();
    FOREACH (GVariant, incident, incidents)
        if (dict_number(incident, "end") == 0 && open++ < OPEN_SHOWN)
            incident_show(incident);
    if (incidents->len > 0)
        print_prose(0, _("Incidents in the last day: %u. Still going on: %u. See \"slicectl report\"."), incidents->len,
                    open);
}
