#include "cli/preview.h"

#include "base/finding.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/show.h"
#include "disk/apply.h"
#include "disk/status.h"
#include "disk/udev.h"
#include "unit/observe.h"
#include "unit/placement.h"
#include "unit/record.h"
#include "unit/status.h"
#include "unit/systemd.h"

typedef struct Preview {
    const Policy *policy;
    Host *host;
    const Resolver *resolver;
    GPtrArray *changes, *slices, *disks, *findings;
} Preview;

static int preview_disks(const Preview *p) {
    g_autoptr(GPtrArray) disks = NULL;
    g_auto(CostTable) table = {0};

    int r = disk_list(&disks);
    if (r < 0) {
        log_error("Cannot list the disks: %s", g_strerror(-r));
        return r;
    }

    cost_table_read(p->host, &table);
    FOREACH (const Disk, disk, disks) {
        GVariant *report = disk_predict(disk, &table, p->policy, p->host, p->changes);
        disk_report_check(report, p->findings);
        host_note_disk(p->host, disk->device, report);
        g_ptr_array_add(p->disks, report);
    }
    return 0;
}

static int preview_slices(const Preview *p, sd_bus *bus) {
    g_autoptr(GPtrArray) names = g_ptr_array_new(), recorded = unit_records_list();

    FOREACH (const Section, slice, policy_slices(p->policy))
        g_ptr_array_add(names, slice->name);
    FOREACH (char, name, recorded)
        if (!policy_slice_settings(p->policy, name))
            g_ptr_array_add(names, name);

    FOREACH (const char, name, names) {
        UnitInput input = {name, policy_slice_settings(p->policy, name), p->host, p->resolver, p->policy};
        g_autoptr(GPtrArray) settings = NULL;
        g_autofree char *error = NULL;

        int r = unit_predict(bus, &input, p->changes, &settings, &error);
        if (r < 0) {
            log_error("%s", error);
            return r;
        }
        Dict slice = DICT_INIT;
        dict_put_string(&slice, "Name", name);
        dict_put_list(&slice, "Settings", settings);
        g_ptr_array_add(p->slices, dict_end(&slice));
        slice_settings_check(name, settings, p->findings);
    }
    return 0;
}

static void preview_placement(const Preview *p) {
    g_autoptr(GHashTable) assignments = assignments_from_policy(p->policy, NULL);
    g_autoptr(GHashTable) now = placement_generated(), then = placement_once_enabled(assignments);
    placement_compare(now, then, p->changes);
}

static void show_preview(const Preview *p, GVariant *result) {
    g_autoptr(GPtrArray) findings = dict_list(result, "Findings");
    g_autoptr(GString) chains = g_string_new(NULL);

    FOREACH (GVariant, slice, p->slices) {
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings");
        FOREACH (GVariant, setting, settings)
            describe_chain(chains, dict_string(slice, "Name"), setting);
    }
    show_changes(p->changes);
    show_text(chains);
    show_findings(findings);
}

int preview(const Invocation *invocation, const Policy *policy, Host *host, const Resolver *resolver,
            GPtrArray *findings) {
    g_autoptr(GPtrArray) changes = dict_list_new(), slices = dict_list_new(), disks = dict_list_new();
    const Preview p = {policy, host, resolver, changes, slices, disks, findings};
    g_autoptr(sd_bus) bus = NULL;

    if (client_connect(&bus) < 0)
        return EXIT_FAILURE;
    host->oomd_running = bus_name_has_owner(bus, OOMD_BUS_NAME);
    if (preview_disks(&p) < 0 || preview_slices(&p, bus) < 0)
        return EXIT_FAILURE;
    preview_placement(&p);

    Dict root = DICT_INIT;
    dict_put_list(&root, "Changes", changes);
    dict_put_findings(&root, "Findings", findings);
    dict_put_list(&root, "Slices", slices);
    dict_put_list(&root, "Disks", disks);
    g_autoptr(GVariant) result = dict_end(&root);
    if (invocation->json)
        json_print(result);
    else
        show_preview(&p, result);
    return findings_first_error(findings) ? EXIT_FAILURE : EXIT_SUCCESS;
}
