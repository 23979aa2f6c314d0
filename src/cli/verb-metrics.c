#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/log.h"
#include "cli/client.h"
#include "cli/coverage.h"
#include "cli/json.h"
#include "cli/prometheus.h"
#include "cli/verbs.h"
#include "config/target.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "host/pressure.h"
#include "unit/containers.h"
#include "unit/roster.h"

static const Metric up = {"sliced_up", "Whether the daemon answers."};
static const Metric info = {"sliced_info", "The daemon's version and the host's cgroup mode."};
static const Metric state = {"sliced_state", "Whether the service is in this state."};
static const Metric protected = {"sliced_protected", "Whether a disk, the services' memory or logins are protected."};
static const Metric findings = {"sliced_findings", "How many findings the service has."};
static const Metric settings = {"sliced_settings", "How many of a slice's settings are in this state."};
static const Metric members = {"sliced_members", "How many of a slice's assigned services are in this state."};
static const Metric stalled = {"sliced_slice_stalled_seconds_total", "Time in which some or all tasks were stalled."};
static const Metric weight = {"sliced_slice_io_weight", "The slice's I/O weight in the kernel."};
static const Metric memory = {"sliced_slice_memory_bytes", "The slice's memory use."};
static const Metric protection = {"sliced_slice_memory_protected_bytes", "The effective MemoryLow or MemoryMin."};
static const Metric memory_max = {"sliced_slice_memory_max_bytes", "The slice's MemoryMax, if it has one."};
static const Metric requests = {"sliced_slice_io_requests_total", "Requests to a disk."};
static const Metric bytes = {"sliced_slice_io_bytes_total", "Bytes to or from a disk."};
static const Metric cost = {
    "sliced_slice_io_cost_seconds_total",
    "The slice's part of the time that IOCost allows a disk; all of it is one second a second."};
static const Metric unit_stalled = {"sliced_unit_stalled_seconds_total",
                                    "Time in which some or all tasks were stalled."};
static const Metric unit_memory = {"sliced_unit_memory_bytes", "The memory use of a service or container."};
static const Metric unit_requests = {"sliced_unit_io_requests_total", "Requests to a disk."};
static const Metric unit_bytes = {"sliced_unit_io_bytes_total", "Bytes to or from a disk."};
static const Metric disk_info = {"sliced_disk_info", "What the disk is, and where its cost model comes from."};
static const Metric enforced = {"sliced_disk_enforced", "Whether a managed disk has the settings of the policy."};
static const Metric disk_busy = {"sliced_disk_busy_seconds_total", "Time with a request in flight."};
static const Metric vrate = {"sliced_disk_vrate_ratio", "IOCost's rate, as a share of the model."};
static const Metric at_floor = {"sliced_disk_vrate_at_floor", "Whether that rate has fallen to the QoS's min."};
static const Metric activity = {"sliced_disk_activity", "Whether AutoTune= is doing this on the disk."};
static const Metric holds = {"sliced_disk_holds_total", "How often a flood has been held back."};
static const Metric held = {"sliced_disk_held_bytes_per_second", "What the flood that is held back gets."};

/* Whose counters they are, and under which names they go. */
typedef struct Account {
    const char *label, *name, *cgroup;
    const Metric *stalled, *memory, *requests, *bytes, *cost; /* the last may be NULL */
} Account;

static void add_manager(Metrics *out, GVariant *manager) {
    g_autoptr(GPtrArray) list = dict_list(manager, "Findings");

    metrics_add(out, &info, 1,
                STRINGS("version", dict_string(manager, "Version"), "cgroup_mode", dict_string(manager, "CgroupMode")));
    FOREACH_STRING (name, STRINGS("active", "degraded", "released"))
        metrics_add(out, &state, streq(dict_string(manager, "State"), name), STRINGS("state", name));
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

static void add_pressure(Metrics *out, const Host *host, const Account *account) {
    FOREACH_STRING (resource, pressure_resources) {
        g_autofree char *file = pressure_file(host, streq(account->cgroup, "/") ? NULL : account->cgroup, resource);
        Pressure figures;
        if (!file || pressure_read(file, &figures) < 0)
            continue;

        metrics_add(out, account->stalled, (double)figures.some.total / USEC_PER_SEC,
                    STRINGS(account->label, account->name, "resource", resource, "kind", "some"));
        metrics_add(out, account->stalled, (double)figures.full.total / USEC_PER_SEC,
                    STRINGS(account->label, account->name, "resource", resource, "kind", "full"));
    }
}

static void add_number(Metrics *out, const Metric *metric, const Account *account, uint64_t number) {
    if (number != UNLIMITED)
        metrics_add(out, metric, (double)number, STRINGS(account->label, account->name));
}

/* Only for the disks that it has used, or there would be one series for each pair. */
static void add_traffic(Metrics *out, const Account *account, const char *directory, const GPtrArray *disks) {
    g_autofree char *text = attribute_read(directory, "io.stat");

    FOREACH (GVariant, disk, disks) {
        CgroupIo io = cgroup_io_parse(text, disk_report_device(disk));
        const char *name = dict_string(disk, "Name");
        if (io.requests[READS] + io.requests[WRITES] == 0)
            continue;

        for (Direction d = READS; d < N_DIRECTIONS; d++) {
            const char *const *labels =
                STRINGS(account->label, account->name, "disk", name, "direction", d == READS ? "read" : "write");
            metrics_add(out, account->requests, io.requests[d], labels);
            metrics_add(out, account->bytes, io.bytes[d], labels);
        }
        if (account->cost && streq(dict_string(disk, "WeightControl"), "iocost"))
            metrics_add(out, account->cost, io.cost, STRINGS(account->label, account->name, "disk", name));
    }
}

static void add_counters(Metrics *out, const Host *host, const Account *account, const GPtrArray *disks) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, account->cgroup, NULL);

    add_pressure(out, host, account);
    add_number(out, account->memory, account, attribute_number(directory, "memory.current", UNLIMITED));
    add_traffic(out, account, directory, disks);
}

static void add_target(Metrics *out, const Host *host, GVariant *target, const GPtrArray *disks) {
    const Account account = {
        "slice", dict_string(target, "Name"), dict_string(target, "ControlGroup"), &stalled, &memory, &requests, &bytes,
        &cost};

    add_states(out, account.name, target);
    if (!*account.cgroup || !host->cgroup_root || !target_is_slice(account.name))
        return;

    add_counters(out, host, &account, disks);
    add_number(out, &weight, &account, dict_number(target, "IOWeight"));
    add_number(
        out, &protection, &account,
        MIN(MAX(dict_number(target, "EffectiveMemoryLow"), dict_number(target, "EffectiveMemoryMin")), host->ram));
    add_number(out, &memory_max, &account, dict_number(target, "MemoryMax"));
}

/* Containers, and the services that the policy names. A pod stands for its containers. */
static void add_units(Metrics *out, const Host *host, const Snapshot *snapshot) {
    g_autoptr(Roster) roster = roster_scan(host);
    g_autoptr(GHashTable) named = string_set_new();

    FOREACH (GVariant, target, snapshot->slices)
        if (!target_is_slice(dict_string(target, "Name")))
            string_set_add(named, dict_string(target, "Unit"));
    FOREACH_VALUE (const Resident, resident, roster) {
        g_autofree char *parent = place_parent(resident->cgroup);
        if (g_hash_table_contains(named, resident->unit) || (resident->container && !unit_is_container(parent)))
            add_counters(out, host,
                         &(Account){"unit", roster_title(roster, resident->unit), resident->cgroup, &unit_stalled,
                                    &unit_memory, &unit_requests, &unit_bytes},
                         snapshot->disks);
    }
}

static void add_activity(Metrics *out, const char *name, GVariant *disk) {
    FOREACH_STRING (token, STRINGS("watching", "holding", "standing-back"))
        metrics_add(out, &activity, streq(dict_string(disk, "Activity"), token),
                    STRINGS("disk", name, "activity", token));
    metrics_add(out, &holds, (double)dict_number(disk, "Holds"), STRINGS("disk", name));
    if (streq(dict_string(disk, "Activity"), "holding"))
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
    if (dict_boolean(disk, "Managed")) {
        metrics_add(out, &enforced, streq(dict_string(disk, "State"), "enforced"), labels);
        add_activity(out, name, disk);
    }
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
    FOREACH (GVariant, slice, snapshot.slices)
        add_target(out, &host, slice, snapshot.disks);
    if (host.cgroup_root)
        add_units(out, &host, &snapshot);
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
