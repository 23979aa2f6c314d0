#include <stdio.h>
#include <sys/stat.h>

#include "base/log.h"
#include "cli/client.h"
#include "cli/coverage.h"
#include "cli/incidents.h"
#include "cli/json.h"
#include "cli/prometheus.h"
#include "cli/unit-metrics.h"
#include "cli/verbs.h"
#include "config/target.h"
#include "disk/stats.h"
#include "host/detect.h"
#include "monitor/blame.h"
#include "monitor/kills.h"

static const Metric up = {"sliced_up", "Whether the daemon answers."};
static const Metric info = {"sliced_info", "The daemon's version and the host's cgroup mode."};
static const Metric state = {"sliced_state", "Whether the service is in this state."};
static const Metric mode = {"sliced_mode", "Whether the service is in this mode."};
static const Metric protected = {"sliced_protected",
                                 "Whether a disk, the services' memory or logins are fully protected."};
static const Metric findings = {"sliced_findings", "How many findings the service has."};
static const Metric settings = {"sliced_settings", "How many of a target's settings are in this state."};
static const Metric members = {"sliced_members", "How many of a slice's assigned services are in this state."};
static const Metric disk_info = {"sliced_disk_info", "What the disk is, and where its cost model comes from."};
static const Metric enforced = {"sliced_disk_enforced", "Whether a managed disk has the settings of the policy."};
static const Metric disk_busy = {"sliced_disk_busy_seconds_total", "Time with a request in flight."};
static const Metric vrate = {"sliced_disk_vrate_ratio", "IOCost's rate, as a share of the model."};
static const Metric at_floor = {"sliced_disk_vrate_at_floor", "Whether that rate has fallen to the QoS's min."};
static const Metric activity = {"sliced_disk_activity", "Whether AutoTune= is doing this on the disk."};
static const Metric holds = {"sliced_disk_holds_total", "How often a flood has been held back."};
static const Metric held = {"sliced_disk_held_bytes_per_second", "What the flood that is held back gets."};

static const Metric incidents = {"sliced_incidents_total", "Incidents that have ended."};
static const Metric open_incidents = {"sliced_incidents_open", "Incidents that go on."};
static const Metric exhaustion = {"sliced_memory_exhaustion_timestamp_seconds",
                                  "When a slow leak is expected to have used up the memory."};
static const Metric kills = {"sliced_oom_kills_total", "Kills for want of memory, by the kernel or by systemd-oomd."};

static void add_incidents(Metrics *out, sd_bus *bus) {
    g_autoptr(GPtrArray) open = NULL;
    g_autoptr(GVariant) counts = NULL;

    if (client_call(bus, "CountIncidents", NULL, &counts) < 0 || incidents_fetch(bus, NEVER, &open) < 0)
        return;
    for (size_t i = 0; i < g_variant_n_children(counts); i++) {
        g_autoptr(GVariant) entry = g_variant_get_child_value(counts, i);
        const char *cause = dict_string(entry, "cause");
        metrics_add(out, &incidents, (double)dict_number(entry, "count"),
                    STRINGS("resource", dict_string(entry, "resource"), "cause", cause));
        if (streq(cause, cause_name(CAUSE_OOMD_KILL)))
            metrics_add(out, &kills, (double)dict_number(entry, "count"), STRINGS("killer", "systemd-oomd"));
    }
    metrics_add(out, &kills, (double)kills_count(), STRINGS("killer", "kernel"));
    FOREACH (GVariant, incident, open)
        metrics_add(out, &open_incidents, 1,
                    STRINGS("resource", dict_string(incident, "resource"), "cause", dict_string(incident, "cause"),
                            "outcome", dict_string(incident, "outcome"), "victim", dict_string(incident, "victim"),
                            "culprit", dict_string(incident, "culprit"), "action", dict_string(incident, "action")));
    FOREACH (GVariant, incident, open)
        if (streq(dict_string(incident, "cause"), cause_name(CAUSE_FORECAST)))
            metrics_add(out, &exhaustion, (double)dict_number(incident, "exhaustion") / USEC_PER_SEC,
                        STRINGS("unit", dict_string(incident, "culprit")));
}

static void add_manager(Metrics *out, GVariant *manager) {
    g_autoptr(GPtrArray) list = dict_list(manager, "Findings");

    metrics_add(out, &info, 1,
                STRINGS("version", dict_string(manager, "Version"), "cgroup_mode", dict_string(manager, "CgroupMode")));
    FOREACH_STRING (name, STRINGS("active", "degraded", "released"))
        metrics_add(out, &state, streq(dict_string(manager, "State"), name), STRINGS("state", name));
    FOREACH_STRING (name, keys[KEY_MODE].choices)
        metrics_add(out, &mode, streq(dict_string(manager, "Mode"), name), STRINGS("mode", name));
    FOREACH (GVariant, finding, list)
        metrics_add(out, &findings, 1,
                    STRINGS("severity", dict_string(finding, "severity"), "reason", dict_string(finding, "reason")));
}

static void add_states(Metrics *out, const char *name, GVariant *slice) {
    g_autoptr(GPtrArray) setting_list = dict_list(slice, "Settings"), member_list = dict_list(slice, "Members");

    FOREACH (GVariant, setting, setting_list)
        metrics_add(out, &settings, 1,
                    STRINGS("slice", name, "key", dict_string(setting, "key"), "state", dict_string(setting, "state"),
                            "reason", dict_string(setting, "reason")));
    FOREACH (GVariant, member, member_list)
        metrics_add(
            out, &members, 1,
            STRINGS("slice", name, "state", dict_string(member, "state"), "reason", dict_string(member, "reason")));
}

static void add_activity(Metrics *out, const char *name, GVariant *disk) {
    FOREACH_STRING (token, STRINGS("watching", "holding", "standing-back"))
        metrics_add(out, &activity, disk_report_has_activity(disk, token), STRINGS("disk", name, "activity", token));
    metrics_add(out, &holds, (double)dict_number(disk, "Holds"), STRINGS("disk", name));
    if (disk_report_has_activity(disk, "holding"))
        metrics_add(out, &held, (double)dict_number(disk, "HeldBandwidth"),
                    STRINGS("disk", name, "unit", dict_string(disk, "HeldUnit"), "for_unit",
                            dict_string(disk, "ProtectedUnit")));
}

static void add_disk(Metrics *out, const Host *host, GVariant *disk) {
    const char *name = dict_string(disk, "Name"), *const *labels = STRINGS("disk", name);
    g_autofree char *sysfs = g_strconcat("/sys/dev/block/", dict_string(disk, "DeviceNumber"), NULL);
    uint64_t rate = disk_cost(host, disk_report_device(disk)).vrate;
    CostQos qos;

    metrics_add(out, &disk_info, 1,
                STRINGS("disk", name, "model", dict_string(disk, "Model"), "class", dict_string(disk, "Class"),
                        "model_source", dict_string(disk, "ModelSource"), "weight_control",
                        dict_string(disk, "WeightControl")));
    metrics_add(out, &disk_busy, disk_traffic(&(Disk){.sysfs = sysfs}).busy, labels);
    if (dict_boolean(disk, "Managed"))
        metrics_add(out, &enforced, streq(dict_string(disk, "State"), "enforced"), labels);
    if (dict_boolean(disk, "Managed") || !disk_report_has_activity(disk, "none"))
        add_activity(out, name, disk);
    if (rate == 0)
        return;
    metrics_add(out, &vrate, (double)rate / HUNDRED_PERCENT, labels);
    if (cost_qos_parse(dict_string(disk, "CostQoS"), &qos, NULL) >= 0)
        metrics_add(out, &at_floor, !disk_report_is_tuned(disk) && cost_qos_is_at_floor(&qos, rate), labels);
}

/* A daemon that is down is a result too, and the one that a fleet most needs. */
static void collect(Metrics *out) {
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Snapshot) snapshot = {0};
    g_auto(Host) host = {0};

    bool answers = client_connect(&bus) >= 0 && client_snapshot(bus, &snapshot) >= 0;
    metrics_add(out, &up, answers, NULL);
    if (!answers)
        return;

    host_probe(&host);
    add_manager(out, snapshot.manager);

    g_autoptr(GPtrArray) coverage = coverage_list(&snapshot);
    FOREACH (GVariant, entry, coverage)
        metrics_add(out, &protected, dict_boolean(entry, "protected"),
                    STRINGS("resource", dict_string(entry, "resource"), "disk", dict_string(entry, "subject")));
    FOREACH (GVariant, target, snapshot.slices) {
        add_states(out, dict_string(target, "Name"), target);
        if (host.cgroup_root && *dict_string(target, "ControlGroup") && target_is_slice(dict_string(target, "Name")))
            metrics_add_slice(out, &host, target, snapshot.disks);
    }
    add_incidents(out, bus);
    if (host.cgroup_root)
        metrics_add_units(out, &host, &snapshot);
    FOREACH (GVariant, disk, snapshot.disks)
        if (dict_number(disk, "Size") > 0)
            add_disk(out, &host, disk);
}

static int replace_file(const char *path, const char *text) {
    g_autoptr(GError) error = NULL;
    struct stat status;

    /* Renaming would put a plain file in the place of /dev/null or /dev/stdout. */
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        log_error("%s is not a regular file.", path);
        return EXIT_FAILURE;
    }
    if (!g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error)) {
        log_error("%s", error->message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

int verb_metrics(const Invocation *invocation) {
    g_autoptr(Metrics) out = metrics_new();

    if (invocation->json && invocation->output) {
        log_error("--output does not go with --json.");
        return EXIT_USAGE;
    }
    collect(out);
    if (invocation->json) {
        g_autoptr(GVariant) report = metrics_report(out);
        json_print_with_format(report, METRIC_FORMAT);
        return EXIT_SUCCESS;
    }

    g_autofree char *text = metrics_text(out);
    if (invocation->output)
        return replace_file(invocation->output, text);
    fputs(text, stdout);
    return EXIT_SUCCESS;
}
