#include <math.h>

#include "cli/unit-metrics.h"

#include "base/text.h"
#include "config/names.h"
#include "config/target.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"
#include "unit/containers.h"
#include "unit/limits.h"
#include "unit/roster.h"

/* Each unit has at most 12 series, and 6 for each disk. */
#define UNITS_MAX 200
#define DISKS_PER_UNIT 4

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
static const Metric unit_memory_max = {"sliced_unit_memory_max_bytes",
                                       "The lower of its MemoryHigh and MemoryMax, if it has one."};
static const Metric unit_limit_events = {"sliced_unit_memory_limit_events_total",
                                         "How often it has run into a memory limit."};
static const Metric unit_kills = {"sliced_unit_oom_kills_total",
                                  "Its processes that the kernel has killed for want of memory."};
static const Metric unit_cpu = {"sliced_unit_cpu_seconds_total", "The CPU time that it has used."};
static const Metric unit_throttled = {"sliced_unit_cpu_throttled_seconds_total",
                                      "Time in which its CPU quota has stopped it."};
static const Metric unit_cap = {"sliced_unit_io_max_bytes_per_second", "Its tightest cap on bandwidth, if it has one."};
static const Metric omitted = {"sliced_units_omitted",
                               "How many services and containers have no metrics, as there are too many."};

/* Whose counters they are, and under which names they go. */
typedef struct Account {
    const char *label, *name, *cgroup;
    const Metric *stalled, *memory, *requests, *bytes, *cost; /* the last may be NULL */
} Account;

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

void metrics_add_slice(Metrics *out, const Host *host, GVariant *slice, const GPtrArray *disks) {
    const Account account = {
        "slice", dict_string(slice, "Name"), dict_string(slice, "ControlGroup"), &stalled, &memory, &requests, &bytes,
        &cost};

    add_counters(out, host, &account, disks);
    add_number(out, &weight, &account, dict_number(slice, "IOWeight"));
    add_number(out, &protection, &account,
               MIN(MAX(dict_number(slice, "EffectiveMemoryLow"), dict_number(slice, "EffectiveMemoryMin")), host->ram));
    add_number(out, &memory_max, &account, dict_number(slice, "MemoryMax"));
}

/* For choosing those that matter most. */
typedef struct Ranked {
    void *item;
    const char *name;
    double rank;
} Ranked;

static int compare_ranks(const void *a, const void *b) {
    const Ranked *x = a, *y = b;

    return x->rank != y->rank ? (x->rank < y->rank) - (x->rank > y->rank) : strcmp(x->name, y->name);
}

static GPtrArray *take_first(GArray *ranking, size_t most) {
    GPtrArray *items = g_ptr_array_new();

    g_array_sort(ranking, compare_ranks);
    for (size_t i = 0; i < MIN(ranking->len, most); i++)
        g_ptr_array_add(items, g_array_index(ranking, Ranked, i).item);
    return items;
}

static GPtrArray *choose_disks(const char *directory, const GPtrArray *disks) {
    g_autoptr(GArray) ranking = g_array_new(false, false, sizeof(Ranked));
    g_autofree char *text = attribute_read(directory, "io.stat");

    FOREACH (GVariant, disk, disks) {
        CgroupIo io = cgroup_io_parse(text, disk_report_device(disk));
        /* What goes to a stacked device is counted again on the disks beneath it. */
        if (io.requests[READS] + io.requests[WRITES] > 0 && !streq(dict_string(disk, "Reason"), "stacked"))
            g_array_append_vals(
                ranking, &(Ranked){disk, dict_string(disk, "Name"), io.requests[READS] + io.requests[WRITES]}, 1);
    }
    return take_first(ranking, DISKS_PER_UNIT);
}

static void add_caps(Metrics *out, const Host *host, const Account *account, const GPtrArray *disks) {
    FOREACH (GVariant, disk, disks)
        for (Direction d = READS; d < N_DIRECTIONS; d++) {
            uint64_t cap =
                cgroup_tightest_limit(host, account->cgroup, KEY_IO_READ_BANDWIDTH_MAX + d, disk_report_device(disk))
                    .number;
            if (cap != UNLIMITED)
                metrics_add(out, &unit_cap, (double)cap,
                            STRINGS("unit", account->name, "disk", dict_string(disk, "Name"), "direction",
                                    d == READS ? "read" : "write"));
        }
}

/* Counters that are added under one name are summed. */
static void add_field(Metrics *out, const Metric *metric, const Account *account, const char *text, const char *field,
                      double unit) {
    uint64_t number;

    if (text_find_number(text, field, &number))
        metrics_add(out, metric, (double)number / unit, STRINGS("unit", account->name));
}

static void add_unit(Metrics *out, const Host *host, const Resident *resident, const GPtrArray *all_disks) {
    const Account account = {"unit",           resident->container ? resident->container : resident->unit,
                             resident->cgroup, &unit_stalled,
                             &unit_memory,     &unit_requests,
                             &unit_bytes};
    g_autofree char *directory = g_strconcat(host->cgroup_root, resident->cgroup, NULL);
    g_autofree char *cpu = attribute_read(directory, "cpu.stat"), *events = attribute_read(directory, "memory.events");
    g_autoptr(GPtrArray) disks = choose_disks(directory, all_disks);

    add_counters(out, host, &account, disks);
    add_caps(out, host, &account, disks);
    add_number(out, &unit_memory_max, &account,
               MIN(cgroup_read_limit(directory, "memory.high", UNLIMITED),
                   cgroup_read_limit(directory, "memory.max", UNLIMITED)));
    add_field(out, &unit_limit_events, &account, events, "high", 1);
    add_field(out, &unit_limit_events, &account, events, "max", 1);
    add_field(out, &unit_kills, &account, events, "oom_kill", 1);
    add_field(out, &unit_cpu, &account, cpu, "usage_usec", USEC_PER_SEC);
    add_field(out, &unit_throttled, &account, cpu, "throttled_usec", USEC_PER_SEC);
}

/* A pod stands for its containers. A name that is new at each start would make ever more series over time. */
static bool has_lasting_name(const Resident *resident) {
    g_autofree char *parent = place_parent(resident->cgroup);

    if (resident->container)
        return !unit_is_container(parent);
    return unit_type_of(resident->unit) == UNIT_SERVICE &&
           !text_matches_any(resident->unit, STRINGS("run-[urp][0-9a-f]*", "*@[0-9]*-*[:-]*"));
}

void metrics_add_units(Metrics *out, const Host *host, const Snapshot *snapshot) {
    g_autoptr(GArray) ranking = g_array_new(false, false, sizeof(Ranked));
    g_autoptr(Roster) roster = roster_scan(host);
    g_autoptr(GHashTable) named = string_set_new();

    FOREACH (GVariant, target, snapshot->slices)
        if (!target_is_slice(dict_string(target, "Name")))
            string_set_add(named, dict_string(target, "Unit"));
    FOREACH_VALUE (Resident, resident, roster) {
        g_autofree char *directory = g_strconcat(host->cgroup_root, resident->cgroup, NULL);
        bool is_named = g_hash_table_contains(named, resident->unit);
        if ((is_named || has_lasting_name(resident)) && cgroup_is_populated(directory))
            g_array_append_vals(
                ranking,
                &(Ranked){resident, resident->unit,
                          is_named ? INFINITY : (double)attribute_number(directory, "memory.current", 0)},
                1);
    }

    g_autoptr(GPtrArray) chosen = take_first(ranking, UNITS_MAX);
    FOREACH (const Resident, resident, chosen)
        add_unit(out, host, resident, snapshot->disks);
    metrics_add(out, &omitted, ranking->len - chosen->len, NULL);
}
