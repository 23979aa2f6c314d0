#include <stdio.h>

#include "base/finding.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/show.h"
#include "cli/verbs.h"
#include "config/cost.h"
#include "disk/stats.h"
#include "host/detect.h"

static GPtrArray *choose(const Invocation *invocation, GPtrArray *disks) {
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    FOREACH_STRING (argument, invocation->arguments) {
        g_autofree char *name = disk_argument(argument);
        if (!reports_find(disks, name)) {
            log_error("There is no whole disk \"%s\".", argument);
            return NULL;
        }
        g_ptr_array_add(chosen, reports_find(disks, name));
    }
    return g_ptr_array_ref(invocation->count > 0 ? chosen : disks);
}

/* The labels are those of the Match keys, for writing a section. */
static void show_details(GVariant *disk) {
    const Fields fields = {stdout, .indent = 2, .width = 11};
    paragraph();
    printf("%s (%s)\n", dict_string(disk, "Node"), dict_string(disk, "DeviceNumber"));
    FOREACH_STRING (name, STRINGS("Model", "Firmware", "Serial", "WWID", "Path", "Class", "Solution", "CostModel",
                                  "CostQoS", "Scheduler"))
        if (!isempty(dict_string(disk, name)))
            print_field(fields, name, "%s", dict_string(disk, name));
    print_field(fields, N_("WBT"), "%s", dict_boolean(disk, "WritebackThrottling") ? _("on") : _("off"));
    if (!isempty(dict_string(disk, "LearnedModel")))
        print_field(fields, N_("Learned"), "%s", dict_string(disk, "LearnedModel"));

    g_auto(Listing) listing = listing_new(N_("DISK"));
    g_autoptr(GPtrArray) settings = dict_list(disk, "Settings");
    listing_add_settings(&listing, dict_string(disk, "Name"), settings);
    listing_print(&listing);
}

static void show_tuning(const GPtrArray *disks) {
    g_autoptr(Table) table =
        table_new(STRINGS(N_("DISK"), N_("AUTOTUNE"), N_RIGHT("READ IOPS"), N_RIGHT("WRITE IOPS"), N_RIGHT("READ"),
                          N_RIGHT("WRITE"), N_("CONFIDENCE"), N_("LAST ADJUSTMENT")));

    FOREACH (GVariant, disk, disks) {
        CostModel model;
        if (cost_model_parse(dict_string(disk, "LearnedModel"), &model, NULL) < 0)
            continue;

        uint64_t now = (uint64_t)g_get_real_time(), then = MIN(dict_number(disk, "LastAdjustmentUSec"), now);
        g_autofree char *age = format_rough_timespan(MAX(now - then, USEC_PER_SEC));
        g_autofree char *adjustment = g_strdup_printf(_("%s, %s ago"), dict_string(disk, "LastAdjustment"), age);
        g_autofree char *reads = format_number(model.rrandiops), *writes = format_number(model.wrandiops);
        g_autofree char *read = format_rate((double)model.rbps);
        g_autofree char *write = format_rate((double)model.wbps);
        table_add(table, STRINGS(dict_string(disk, "Name"), dict_string(disk, "AutoTune"), reads, writes, read, write,
                                 dict_string(disk, "LearnedConfidence"), adjustment));
    }
    table_print(table);
}

/* The rate changes all the time, so it is no property of the daemon's. */
static void check_vrate(const Host *host, GVariant *disk, GPtrArray *findings) {
    uint64_t vrate = disk_cost(host, disk_report_device(disk)).vrate;
    const char *name = dict_string(disk, "Name");
    CostQos qos;

    if (vrate == 0 || disk_report_is_tuned(disk) || string_in(dict_string(disk, "ModelSource"), STRINGS("", "class")) ||
        cost_qos_parse(dict_string(disk, "CostQoS"), &qos, NULL) < 0)
        return;
    if (cost_qos_is_at_floor(&qos, vrate))
        findings_add(findings, REASON_VRATE_AT_FLOOR, name,
                     "%s: the rate is at its floor, %.0f%%. If it stays there, the model promises more than the disk "
                     "delivers or the latency target is too tight, and weights may not hold.",
                     name, (double)vrate / ONE_PERCENT);
}

int verb_disks(const Invocation *invocation) {
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Snapshot) snapshot = {0};
    if (client_connect(&bus) < 0 || client_snapshot(bus, &snapshot) < 0)
        return EXIT_FAILURE;

    g_autoptr(GPtrArray) disks = choose(invocation, snapshot.disks);
    if (!disks)
        return EXIT_FAILURE;
    if (invocation->json) {
        json_print_list("Disks", disks);
        return EXIT_SUCCESS;
    }

    show_disks(disks, invocation->all || invocation->count > 0);
    show_activity(disks);
    show_tuning(disks);
    FOREACH (GVariant, disk, invocation->count > 0 ? disks : NULL)
        show_details(disk);

    g_auto(Host) host = {0};
    g_autoptr(GPtrArray) findings = findings_new();
    host_probe(&host);
    FOREACH (GVariant, disk, disks)
        check_vrate(&host, disk, findings);
    complain_of(findings);
    return EXIT_SUCCESS;
}
