#include <math.h>
#include <stdio.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/json.h"
#include "cli/measure/paging.h"
#include "cli/measure/progress.h"
#include "cli/measure/verify.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "host/swap.h"
#include "unit/attributes.h"

#define TOLERANCE 0.10
#define LATENCY_FACTOR 3
/* On a fast disk, a smaller difference is only the noise of CPU scheduling. */
#define LATENCY_SLACK_MSEC 1
#define LEAST_SERVED 90

typedef struct Check {
    const char *name, *title, *unit;
    double figure, least, most; /* an open end is infinite */
    double uncontrolled;        /* NAN if it was not measured */
} Check;

static double workload_share(const Host *host, const char *file) {
    g_autofree char *directory = g_build_filename(host->cgroup_root, WORKLOAD_SLICE, NULL);
    return MIN((double)cgroup_read_limit(directory, file, 0) / (double)host->ram, 1);
}

static uint64_t slice_weight(const Measurement *measurement, const char *slice) {
    g_autofree char *directory = g_build_filename(measurement->host.cgroup_root, slice, NULL);
    g_autofree char *text = attribute_read(directory, "io.weight");
    uint64_t weight = DEFAULT_WEIGHT;

    FOREACH_STRING (line, STRINGS("default", dict_string(measurement->report, "DeviceNumber")))
        text_find_number(text, line, &weight);
    return weight;
}

/* Whether the daemon would add a MemoryMin to a MemoryLow during a real leak. It leaves scratch slices alone. */
static bool makes_protection_firm(const Measurement *measurement) {
    g_auto(Snapshot) snapshot = {0};

    return lru_is_generational() && swap_has_room_for_leak(swap_read(), measurement->host.ram) &&
           client_snapshot(measurement->bus, &snapshot) >= 0 && snapshot_may_shelter(&snapshot);
}

static void read_policy(const Measurement *measurement, Verification *verification) {
    const Host *host = &measurement->host;
    double low = workload_share(host, "memory.low"), min = workload_share(host, "memory.min");

    verification->workload_weight = slice_weight(measurement, WORKLOAD_SLICE);
    verification->system_weight = slice_weight(measurement, "system.slice");
    verification->protected_share = MAX(low, min);
    verification->firm_share =
        verification->with_leak && makes_protection_firm(measurement) ? verification->protected_share : min;
}

static void announce(const Measurement *measurement, const Verification *verification) {
    g_autofree char *most = format_size(VERIFY_MOST_WRITTEN, SIZE_BINARY),
                    *file = format_size(measurement->area.space, SIZE_BINARY);

    measurement_show_target(measurement);
    print_field(
        ANNOUNCEMENT, N_("Time:"),
        verification->compare
            ? N_("about %.0f s, in which the disk is saturated; for the last third or more it is not controlled")
            : N_("about %.0f s, in which the disk is saturated; for the last 5 s it is not controlled"),
        verification_seconds(verification));
    print_field(ANNOUNCEMENT, N_("Writes:"), "at most %s (about 1G at 100 MB/s), to a scratch file of up to %s", most,
                file);
}

/* Throughput that a QoS gives up on purpose is no failure. */
static double ceiling_of(GVariant *report) {
    CostQos qos;
    const char *text = dict_string(report, "CostQoS");
    return *text && !disk_report_is_tuned(report) && cost_qos_parse(text, &qos, NULL) >= 0
               ? MIN((double)qos.max / HUNDRED_PERCENT, 1)
               : 1;
}

static GArray *list_checks(const Measurement *measurement, const Verification *verification) {
    double ratio = (double)verification->workload_weight / (double)verification->system_weight,
           alone = verification->alone.p99 * 1000;
    const Check checks[] = {
        {"split", _("Split of workload to system"), ":1", verification->controlled.split, ratio * (1 - TOLERANCE),
         ratio * (1 + TOLERANCE), verification->compare ? verification->uncontrolled.split : NAN},
        {"reader-p99", _("Reader's p99 beside a hog"), " ms", verification->controlled.reader_p99 * 1000, -INFINITY,
         LATENCY_FACTOR * alone + LATENCY_SLACK_MSEC,
         verification->compare ? verification->uncontrolled.reader_p99 * 1000 : NAN},
        {"lone-job", _("Throughput left to a lone job"), "%", 100 * verification->lone_iops / verification->raw_iops,
         100 * (1 - TOLERANCE) * ceiling_of(measurement->report), INFINITY, verification->compare ? 100 : NAN},
        /* Far below its cap, a writer proves nothing. */
        {"buffered-cap", _("Buffered writes under a cap"), " MB/s", verification->capped_bps / 1e6,
         verification->cap_bps / 2e6, verification->cap_bps * (1 + TOLERANCE) / 1e6, NAN},
        {"leak", _("Requests served beside a leak"), "%", verification->served * 100, LEAST_SERVED, INFINITY,
         verification->compare ? verification->served_uncontrolled * 100 : NAN},
    };
    return g_array_append_vals(g_array_new(false, false, sizeof(Check)), checks,
                               G_N_ELEMENTS(checks) - !verification->with_leak);
}

static bool passes(const Check *check) {
    return check->figure >= check->least && check->figure <= check->most;
}

static void print_table(const GArray *checks, bool compare) {
    g_autoptr(Table) table = table_new(
        STRINGS(N_("CHECK"), N_("RESULT"), N_RIGHT("FIGURE"), N_("TO PASS"), compare ? N_RIGHT("NO CONTROL") : NULL));

    for (size_t i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        g_autofree char *figure = g_strdup_printf("%.1f%s", check->figure, check->unit);
        g_autofree char *other =
            isnan(check->uncontrolled) ? NULL : g_strdup_printf("%.1f%s", check->uncontrolled, check->unit);
        g_autofree char *bounds = isinf(check->least) ? g_strdup_printf(_("at most %.1f%s"), check->most, check->unit)
                                  : isinf(check->most)
                                      ? g_strdup_printf(_("at least %.1f%s"), check->least, check->unit)
                                      : g_strdup_printf(_("%.1f to %.1f%s"), check->least, check->most, check->unit);
        table_add(table, (const char *[]){check->title, passes(check) ? "passed" : "failed", figure, bounds, other});
    }
    table_print(table);
}

static void put_if_finite(Dict *dict, const char *key, double number) {
    if (isfinite(number))
        dict_put(dict, key, g_variant_new_double(number));
}

static void print_json(const Measurement *measurement, const GArray *checks, bool passed) {
    g_autoptr(GPtrArray) entries = dict_list_new();

    for (size_t i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        Dict entry = DICT_INIT;
        dict_put_string(&entry, "name", check->name);
        dict_put_string(&entry, "unit", check->unit + (check->unit[0] == ' '));
        dict_put_boolean(&entry, "passed", passes(check));
        put_if_finite(&entry, "figure", check->figure);
        put_if_finite(&entry, "least", check->least);
        put_if_finite(&entry, "most", check->most);
        put_if_finite(&entry, "uncontrolled", check->uncontrolled);
        g_ptr_array_add(entries, dict_end(&entry));
    }

    Dict root = DICT_INIT;
    dict_put_string(&root, "Name", measurement->area.disk->name);
    dict_put_boolean(&root, "Passed", passed);
    dict_put_list(&root, "Checks", entries);
    g_autoptr(GVariant) value = dict_end(&root);
    json_print(value);
}

static void advise(const Measurement *measurement, const Verification *verification) {
    if (!streq(dict_string(measurement->report, "WeightControl"), "iocost"))
        printf(_("\nIOCost is off for %s; see \"slicectl disks %s\".\n"), measurement->area.disk->name,
               measurement->area.disk->name);
    else if (disk_report_has_only_profile(measurement->report))
        printf(_("\n%s has only the profile of its class. Set AutoTune=yes for it.\n"), measurement->area.disk->name);
    if (verification->with_leak && verification->served * 100 < LEAST_SERVED &&
        paging_size(&measurement->host).swap == 0)
        puts(_("\nThe host has too little swap, so a leak can only push out the page cache."));
}

int verb_verify(const Invocation *invocation) {
    Verification verification = {.compare = invocation->compare, .with_leak = invocation->memory};
    g_auto(Measurement) measurement = measurement_new();

    if (measurement_prepare(&measurement, invocation, VERIFY_LARGEST_FILE) < 0)
        return EXIT_FAILURE;
    if (!measurement.area.directory)
        return give_up(EXIT_FAILURE, "Verifying needs a directory on %s: it writes a scratch file.",
                       measurement.area.disk->name);
    read_policy(&measurement, &verification);
    announce(&measurement, &verification);
    if ((verification.with_leak && paging_announce(&measurement.host) < 0) ||
        measurement_confirm(&measurement, invocation) < 0)
        return EXIT_FAILURE;
    if (verification_measure(&measurement, &verification) < 0)
        return measurement_abandon(&measurement);
    measurement_give_back(&measurement);

    g_autoptr(GArray) checks = list_checks(&measurement, &verification);
    bool passed = true;
    for (size_t i = 0; i < checks->len; i++)
        passed = passed && passes(&g_array_index(checks, Check, i));

    if (invocation->json)
        print_json(&measurement, checks, passed);
    else {
        fputc('\n', stderr);
        print_table(checks, verification.compare);
        if (!passed)
            advise(&measurement, &verification);
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
