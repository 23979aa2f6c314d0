#include <stdio.h>

#include "base/finding.h"
#include "base/json-text.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cli/client.h"
#include "cli/incidents.h"
#include "cli/json.h"
#include "cli/show.h"
#include "monitor/party-filter.h"
#include "unit/catalog.h"
#include "unit/unit-files.h"

/* As journalctl does, --follow begins with the last few. */
#define SHOWN_BEFORE_FOLLOWING 10

typedef struct Filter {
    const Invocation *invocation;
    Period period;
    uint64_t id;
    PartyFilter party;
} Filter;

static void filter_clear(Filter *filter) {
    party_filter_clear(&filter->party);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

static bool parse_filter(const Invocation *invocation, Filter *filter) {
    const char *typed = invocation->arguments[0];
    g_autofree char *error = NULL;

    *filter = (Filter){invocation};
    if (!period_parse(invocation, NEVER, &filter->period))
        return false;
    if (invocation->id && parse_count(invocation->id + (*invocation->id == '#'), &filter->id, &error) < 0)
        log_error("--id: %s", error);
    else if (typed && party_filter_parse(typed, &filter->party, &error) < 0)
        log_error("%s", error);
    else if (invocation->follow && (invocation->id || invocation->until))
        log_error("--follow goes with neither --id nor --until.");
    else {
        if (filter->party.service && target_is_service(filter->party.service))
            replace_string(&filter->party.service, service_canonical_name(filter->party.service));
        return true;
    }
    return false;
}

static bool involves(const PartyFilter *party, GVariant *incident) {
    g_autoptr(GPtrArray) others = dict_strings(incident, "other-culprits");

    FOREACH (const char, other, others)
        if (party_filter_matches(party, other, ""))
            return true;
    return party_filter_matches(party, dict_string(incident, "victim"), dict_string(incident, "victim-cgroup")) ||
           party_filter_matches(party, dict_string(incident, "culprit"), dict_string(incident, "culprit-cgroup"));
}

static bool passes(const Filter *filter, GVariant *incident) {
    return period_holds(filter->period, incident) &&
           (!filter->invocation->id || dict_number(incident, "id") == filter->id) &&
           (!filter->party.target || involves(&filter->party, incident));
}

static void show_followed(const Filter *filter, GVariant *incident) {
    g_autofree char *json = filter->invocation->json ? json_format(incident, TWO_DECIMALS, JSON_ONE_LINE) : NULL;

    if (json)
        puts(json);
    else
        incident_show(incident);
}

/* A signal goes to everyone, and so names no process. Root asks for those. */
static void add_private_fields(sd_bus *bus, GVariant **incident) {
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
    g_autoptr(GVariant) list = NULL;

    client_try(bus, "ListIncidentsSince", g_variant_new("(t)", dict_number(*incident, "start")), &list, &error);
    g_autoptr(GPtrArray) recent = dict_list_from(list);
    FOREACH (GVariant, other, recent)
        if (dict_number(other, "id") == dict_number(*incident, "id") &&
            !dict_number(other, "end") == !dict_number(*incident, "end")) {
            g_variant_unref(*incident);
            *incident = g_variant_ref(other);
        }
}

static int on_signal(sd_bus_message *signal, void *filter, sd_bus_error *error) {
    g_autoptr(GVariant) incident = NULL;

    if (!bus_signal_is_broadcast(signal) || !sd_bus_message_has_signature(signal, "a{sv}") ||
        bus_read_value(signal, &incident) <= 0)
        return 0;
    /* A kill begins and ends at once. */
    if (!passes(filter, incident) ||
        (sd_bus_message_is_signal(signal, NULL, "IncidentBegan") && dict_number(incident, "end") > 0))
        return 0;
    add_private_fields(sd_bus_message_get_bus(signal), &incident);
    show_followed(filter, incident);
    return 0;
}

static int subscribe(Filter *filter, sd_bus **bus) {
    int r = client_connect(bus);

    FOREACH_STRING (member, r >= 0 ? STRINGS("IncidentBegan", "IncidentEnded") : NULL)
        if ((r = sd_bus_match_signal(*bus, NULL, SLICED_BUS_NAME, SLICED_PATH, SLICED_MANAGER, member, on_signal,
                                     filter)) < 0) {
            log_error("Cannot listen to sliced: %s", g_strerror(-r));
            break;
        }
    return r;
}

static int follow(sd_bus *bus, const Filter *filter, const GPtrArray *earlier) {
    int r = 0;

    FOREACH (GVariant, incident, earlier)
        if (filter->invocation->since || incident_index + SHOWN_BEFORE_FOLLOWING >= earlier->len)
            show_followed(filter, incident);
    if (!bus_name_has_owner(bus, SLICED_BUS_NAME))
        log_warning("sliced is not running, so nothing follows until it starts.");
    while ((r >= 0 || r == -EINTR) && fflush(stdout) == 0)
        if ((r = sd_bus_process(bus, NULL)) == 0)
            r = sd_bus_wait(bus, NEVER);
    if (r < 0)
        log_error("Cannot listen to sliced: %s", g_strerror(-r));
    return EXIT_FAILURE;
}

int verb_incidents(const Invocation *invocation) {
    g_autoptr(GPtrArray) all = NULL, chosen = g_ptr_array_new(), findings = findings_new();
    g_auto(Filter) filter = {0};
    g_autoptr(sd_bus) bus = NULL;

    if (!parse_filter(invocation, &filter))
        return EXIT_USAGE;
    if ((invocation->follow && subscribe(&filter, &bus) < 0) ||
        incidents_load(&bus, filter.period.since, findings, &all) < 0)
        return EXIT_FAILURE;
    FOREACH (GVariant, incident, all)
        if (passes(&filter, incident))
            g_ptr_array_add(chosen, incident);

    if (invocation->follow) {
        complain_of(findings);
        return follow(bus, &filter, chosen);
    }
    if (invocation->id && chosen->len == 0) {
        complain_of(findings);
        log_error("There is no incident %" PRIu64 ".", filter.id);
        return EXIT_FAILURE;
    }
    if (invocation->json) {
        Dict root = DICT_INIT;
        dict_put_list(&root, "Incidents", chosen);
        dict_put_findings(&root, "Findings", findings);
        g_autoptr(GVariant) value = dict_end(&root);
        json_print(value);
        return EXIT_SUCCESS;
    }

    paragraph();
    FOREACH (GVariant, incident, chosen)
        incident_show(incident);
    if (chosen->len == 1)
        incident_draw(chosen->pdata[0]);
    if (chosen->len == 0)
        puts(findings->len > 0 ? _("No incident is in the part of the record that could be read.")
                               : _("No incident is on record."));
    /* Last, so that a long list does not push them off the screen. */
    complain_of(findings);
    return EXIT_SUCCESS;
}
