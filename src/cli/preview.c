#include "cli/preview.h"

#include "base/bus-util.h"
#include "base/change.h"
#include "base/finding.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/plan-words.h"
#include "cli/show.h"
#include "config/status.h"
#include "config/target.h"
#include "disk/inspect.h"
#include "disk/status.h"
#include "disk/udev.h"
#include "policy/binding.h"
#include "unit/observe.h"
#include "unit/placement.h"
#include "unit/record.h"
#include "unit/status.h"

typedef struct Preview {
    const Policy *policy;
    Host *host;
    Locations *locations;
    GPtrArray *changes, *slices, *disks, *findings;
} Preview;

static int preview_disks(const Preview *p) {
    g_autoptr(GPtrArray) disks = NULL;

    int r = disk_list(&disks);
    if (r < 0) {
        log_error("Cannot list the disks: %s", g_strerror(-r));
        return r;
    }

    g_autoptr(GPtrArray) states = disks_inspect(p->host, disks);
    FOREACH (const Disk, disk, disks) {
        DiskState *state = states->pdata[disk_index];
        g_auto(DiskPlan) plan = {0};
        g_auto(DiskStatus) status = disk_predict(disk, state, p->policy, p->host, &plan);

        disk_plan_list_changes(disk, state, &plan, p->changes);
        disk_status_check(&status, p->findings);
        host_note_disk(p->host, disk, state);
        g_ptr_array_add(p->disks, disk_status_to_dict(&status));
    }
    return 0;
}

static int preview_slices(const Preview *p, sd_bus *bus) {
    g_autoptr(Bindings) bindings = bindings_take(p->host, p->policy);
    g_autoptr(GHashTable) units = string_set_new();
    g_autoptr(GPtrArray) recorded = unit_records_list();

    bindings_list_units(bindings, units);
    FOREACH (const char, name, recorded)
        string_set_add(units, name);

    g_autoptr(GPtrArray) names = sorted_keys(units);
    g_ptr_array_sort(names, compare_targets);
    FOREACH (const char, unit, names) {
        const char *name = roster_title(bindings_roster(bindings), unit);
        g_auto(BoundUnit) bound = bindings_bind(bindings, unit);
        UnitInput input = bound.input;
        g_auto(UnitFacts) facts = {0};
        g_autofree char *error = NULL;

        input.locations = p->locations;
        int r = unit_observe_now(bus, &input, p->locations, &facts, &error);
        if (r < 0) {
            log_error("%s", error);
            return r;
        }
        g_autoptr(GPtrArray) settings = unit_predict(&input, &facts, name, p->changes);
        Dict slice = DICT_INIT;
        dict_put_string(&slice, "Name", name);
        dict_put_statuses(&slice, "Settings", settings);
        g_ptr_array_add(p->slices, dict_end(&slice));
        unit_settings_check(name, settings, p->findings);
    }
    return 0;
}

static void preview_placement(const Preview *p) {
    g_autoptr(GHashTable) now = placement_generated(), services = string_set_new();
    g_autoptr(GPtrArray) placed = sorted_keys(now);

    sections_list_services(policy_slices(p->policy), services);
    FOREACH (const char, service, placed)
        string_set_add(services, service);

    g_autoptr(Catalog) catalog = catalog_read(services);
    g_autoptr(GHashTable) assignments = assignments_from_policy(p->policy, catalog, NULL);
    g_autoptr(GHashTable) then =
        policy_observes(p->policy) ? string_table_new() : placement_once_enabled(assignments, catalog);
    placement_list_changes(now, then, catalog, p->changes);
}

static void show_preview(const Preview *p, GVariant *result, bool in_full) {
    g_autoptr(GPtrArray) changes = dict_list(result, "Changes"), findings = dict_list(result, "Findings");
    g_autoptr(GString) chains = g_string_new(NULL);

    FOREACH (GVariant, slice, p->slices) {
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings");
        FOREACH (GVariant, setting, settings)
            describe_chain(chains, dict_string(slice, "Name"), setting);
    }
    if (in_full)
        show_changes(changes);
    else
        plan_show_in_words(changes, p->policy);
    show_text(chains);
    show_findings(findings);
}

int preview(const Invocation *invocation, const Policy *policy, Host *host, Locations *locations, GPtrArray *findings) {
    g_autoptr(GPtrArray) changes = changes_new(), slices = dict_list_new(), disks = dict_list_new();
    const Preview p = {policy, host, locations, changes, slices, disks, findings};
    g_autoptr(sd_bus) bus = NULL;

    if (client_connect(&bus) < 0)
        return EXIT_FAILURE;
    host->oomd_running = bus_name_has_owner(bus, OOMD_BUS_NAME);
    if (preview_disks(&p) < 0 || preview_slices(&p, bus) < 0)
        return EXIT_FAILURE;
    preview_placement(&p);

    Dict root = DICT_INIT;
    dict_put_string(&root, "Mode", keys[KEY_MODE].choices[policy_observes(policy)]);
    dict_put_changes(&root, "Changes", changes);
    dict_put_findings(&root, "Findings", findings);
    dict_put_list(&root, "Slices", slices);
    dict_put_list(&root, "Disks", disks);
    g_autoptr(GVariant) result = dict_end(&root);
    if (invocation->json)
        json_print(result);
    else
        show_preview(&p, result, invocation->full);
    return findings_first_error(findings) ? EXIT_FAILURE : EXIT_SUCCESS;
}
