#include <stdio.h>

#include "base/log.h"
#include "base/quantity.h"
#include "cli/client.h"
#include "cli/incidents.h"
#include "cli/json.h"
#include "cli/moment.h"
#include "cli/show.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "config/names.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "monitor/incident-log.h"
#include "monitor/incident-text.h"
#include "policy/background.h"
#include "unit/catalog.h"
#include "unit/unit-files.h"

typedef struct Filter {
    uint64_t since, until, id;
    const char *typed;
    char *target, *service; /* a bare name may mean a slice or a service */
} Filter;

static void filter_clear(Filter *filter) {
    g_free(filter->target);
    g_free(filter->service);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Filter, filter_clear)

static bool parse_filter(const Invocation *invocation, Filter *filter) {
    uint64_t now = (uint64_t)g_get_real_time();
    g_autofree char *error = NULL;

    *filter = (Filter){.until = NEVER, .typed = invocation->arguments[0]};
    if (invocation->since && moment_parse(invocation->since, now, &filter->since, &error) < 0)
        log_error("--since: %s", error);
    else if (invocation->until && moment_parse(invocation->until, now, &filter->until, &error) < 0)
        log_error("--until: %s", error);
    else if (invocation->id && parse_count(invocation->id + (*invocation->id == '#'), &filter->id, &error) < 0)
        log_error("--id: %s", error);
    else if (filter->typed && target_parse(filter->typed, &filter->target, &error) < 0)
        log_error("%s", error);
    else if (filter->since > filter->until)
        log_error("--since lies after --until.");
    else {
        if (filter->typed && target_parse_as(TARGET_UNIT, filter->typed, &filter->service, NULL) >= 0 &&
            target_is_service(filter->service)) {
            char *canonical = service_canonical_name(filter->service);
            replace_string(&filter->service, canonical);
        }
        return true;
    }
    return false;
}

static bool is_instance_of(const char *name, const char *service) {
    g_autofree char *instances =
        service && target_is_service(service) && (service_is_template(service) || !strchr(service, '@'))
            ? service_instance_glob(service)
            : NULL;

    return instances && target_glob_matches(instances, name);
}

static bool is_named(const Filter *filter, const char *name, const char *cgroup) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);
    g_autofree char *container = g_strconcat(CONTAINER_PREFIX, filter->typed, NULL),
                    *vm = g_strconcat(VM_PREFIX, filter->typed, NULL),
                    *in_pod = g_strconcat(filter->target, "/*", NULL);

    FOREACH (const char, level, lineage)
        if (streq(cgroup_unit(level), filter->target))
            return true;
    return string_in(name, STRINGS(filter->typed, container, vm, filter->target, filter->service)) ||
           (filter->service && background_scope_has_label(name, filter->service)) ||
           is_instance_of(name, filter->service) || target_glob_matches(filter->target, name) ||
           (target_kind(filter->target) == TARGET_CONTAINER && target_glob_matches(in_pod, name));
}

static bool involves_target(const Filter *filter, GVariant *incident) {
    g_autoptr(GPtrArray) others = dict_strings(incident, "other-culprits");

    FOREACH (const char, other, others)
        if (is_named(filter, other, ""))
            return true;
    return is_named(filter, dict_string(incident, "victim"), dict_string(incident, "victim-cgroup")) ||
           is_named(filter, dict_string(incident, "culprit"), dict_string(incident, "culprit-cgroup"));
}

static bool passes(const Invocation *invocation, const Filter *filter, GVariant *incident) {
    uint64_t end = dict_number(incident, "end");

    return (end == 0 || end >= filter->since) && dict_number(incident, "start") <= filter->until &&
           (!invocation->id || dict_number(incident, "id") == filter->id) &&
           (!filter->target || involves_target(filter, incident));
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

/* Root reads the stored log if the daemon is not running. */
static int load(const Filter *filter, GPtrArray *findings, GPtrArray **ret) {
    g_autoptr(sd_bus) bus = NULL;

    if (geteuid() != 0 || (sd_bus_open_system(&bus) >= 0 && bus_name_has_owner(bus, SLICED_BUS_NAME))) {
        int r = !bus && client_connect(&bus) < 0 ? -ENOTCONN : incidents_fetch(bus, filter->since, ret);
        return r < 0 ? r : fetch_findings(bus, findings);
    }

    g_autoptr(GPtrArray) stored = incident_log_load(INCIDENT_FILES, findings);
    *ret = dict_list_new();
    FOREACH (GVariant, incident, stored)
        g_ptr_array_add(*ret, incident_for_reader(incident, true));
    return 0;
}

int verb_incidents(const Invocation *invocation) {
    g_autoptr(GPtrArray) all = NULL, chosen = g_ptr_array_new(), findings = findings_new();
    g_auto(Filter) filter = {0};

    if (!parse_filter(invocation, &filter))
        return EXIT_USAGE;
    if (load(&filter, findings, &all) < 0)
        return EXIT_FAILURE;
    FOREACH (GVariant, incident, all)
        if (passes(invocation, &filter, incident))
            g_ptr_array_add(chosen, incident);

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
