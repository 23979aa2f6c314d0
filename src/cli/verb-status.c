#include <stdio.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/coverage.h"
#include "cli/frozen.h"
#include "cli/incidents.h"
#include "cli/json.h"
#include "cli/overview.h"
#include "cli/sheet.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "host/undo.h"

static void show_slices(const GPtrArray *slices) {
    g_autoptr(Table) table = table_new(
        STRINGS(N_("TARGET"), N_RIGHT("IO WEIGHT"), N_RIGHT("MEMORY LOW"), N_RIGHT("EFFECTIVE"), N_("STATE")));

    FOREACH (GVariant, slice, slices) {
        uint64_t weight = dict_number(slice, "IOWeight"), low = dict_number(slice, "MemoryLow");
        g_autofree char *weight_text = weight == UNLIMITED ? g_strdup("") : format_number(weight);
        g_autofree char *low_text = format_size(low, SIZE_BINARY);
        g_autofree char *effective = format_size(dict_number(slice, "EffectiveMemoryLow"), SIZE_BINARY);
        table_add(table, STRINGS(dict_string(slice, "Name"), weight_text, low > 0 ? low_text : "",
                                 low > 0 ? effective : "", dict_string(slice, "State")));
    }
    table_print(table);
}

static void show_in_full(const Snapshot *snapshot, const GPtrArray *coverage, const GPtrArray *incidents,
                         const GPtrArray *frozen) {
    const Fields fields = {stdout, .width = LABEL_WIDTH};
    GVariant *manager = snapshot->manager;
    g_autoptr(GPtrArray) reasons = dict_strings(manager, "Reasons"), findings = dict_list(manager, "Findings");
    g_autofree char *state = coloured(dict_string(manager, "State")), *list = text_join(reasons, ", ");

    paragraph();
    coverage_show(coverage);
    show_activity(snapshot->disks);
    frozen_show(frozen);
    incidents_show_recent(incidents);
    paragraph();
    /* TRANSLATORS: This label and "Cgroups:" have 9 columns. */
    print_field(fields, N_("State:"), *list ? "%s (%s)" : "%s%s", state, list);
    print_field(fields, N_("Mode:"), "%s", dict_string(manager, "Mode"));
    print_field(fields, N_("Cgroups:"), "%s (io: %s, memory: %s)", dict_string(manager, "CgroupMode"),
                dict_string(manager, "IOController"), dict_string(manager, "MemoryController"));
    show_slices(snapshot->slices);
    show_disks(snapshot->disks, false);
    show_findings(findings);
}

/* A host in trouble must not drop out of a loop over hosts. */
static int print_line_of_failure(const Invocation *invocation, Absence absence) {
    if (invocation->brief)
        overview_print_brief_absence(absence);
    return EXIT_FAILURE;
}

int verb_status(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Snapshot) snapshot = {0};

    if (invocation->json + invocation->brief + invocation->full > 1) {
        log_error("Give only one of --json, --brief and --full.");
        return EXIT_USAGE;
    }
    if (client_connect(&bus) < 0)
        return print_line_of_failure(invocation, ABSENCE_NO_ANSWER);
    if (invocation->brief && !bus_name_has_owner(bus, SLICED_BUS_NAME))
        return print_line_of_failure(invocation, ABSENCE_NOT_RUNNING);
    if (client_snapshot(bus, &snapshot) < 0) {
        if (records_exist())
            log_error("What it has set stays in force. \"slicectl release\" puts everything back as it was found.");
        return print_line_of_failure(invocation, ABSENCE_NO_ANSWER);
    }

    g_autoptr(GPtrArray) coverage = coverage_list(&snapshot), frozen = frozen_fetch(bus), incidents = NULL;
    if (incidents_fetch(bus, (uint64_t)g_get_real_time() - USEC_PER_DAY, &incidents) < 0)
        return print_line_of_failure(invocation, ABSENCE_NO_ANSWER);

    g_autoptr(GPtrArray) episodes = invocation->full ? NULL : incidents_sum_up(incidents, snapshot_observes(&snapshot));
    const Overview overview = {&snapshot, coverage, episodes, frozen};
    if (invocation->json) {
        Dict root = DICT_INIT;
        dict_put_all(&root, snapshot.manager);
        dict_put_list(&root, "Protection", coverage);
        dict_put_list(&root, "Incidents", incidents);
        dict_put_list(&root, "Episodes", episodes);
        dict_put_list(&root, "Frozen", frozen);
        dict_put_list(&root, "Slices", snapshot.slices);
        dict_put_list(&root, "Disks", snapshot.disks);
        g_autoptr(GVariant) value = dict_end(&root);
        json_print(value);
    } else if (invocation->full)
        show_in_full(&snapshot, coverage, incidents, frozen);
    else if (invocation->brief)
        overview_print_brief(&overview);
    else
        overview_print(&overview);
    return streq(dict_string(snapshot.manager, "State"), "active") ? EXIT_SUCCESS : EXIT_FAILURE;
}
