#include <pwd.h>
#include <stdio.h>

#include "cli/incidents.h"

#include "base/dict.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/moment.h"
#include "cli/table.h"
#include "cli/top/history.h"
#include "monitor/incident-text.h"
#include "monitor/incident.h"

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

    printf("#%" PRIu64 " ", dict_number(incident, "id"));
    if (dict_number(incident, "end") == 0)
        printf(_("%s, and still going on: %s\n"), start, text);
    else if (duration >= USEC_PER_SEC)
        printf(_("%s, for %s: %s\n"), start, span, text);
    else
        printf("%s: %s\n", start, text);
}

/* Returns its width. */
static size_t draw_trace(GVariant *incident, const char *key, const char *title) {
    g_autoptr(GVariant) trace = g_variant_lookup_value(incident, key, G_VARIANT_TYPE("aq"));
    size_t count = 0;
    const uint16_t *percents = trace ? g_variant_get_fixed_array(trace, &count, sizeof *percents) : NULL;

    if (count == 0)
        return 0;

    size_t repeats = MAX(GRAPH_COLUMNS / count, 1);
    paragraph();
    puts(title);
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
        printf(_("Incidents in the last day: %u. Still going on: %u. See \"slicectl incidents --since=-1d\".\n"),
               incidents->len, open);
}
