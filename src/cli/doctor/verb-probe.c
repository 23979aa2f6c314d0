/* The acceptance test "dd bs=4k oflag=direct", with the reason for its result. */

#include <math.h>
#include <stdio.h>
#include <sys/statvfs.h>

#include "base/quantity.h"
#include "cli/doctor/write-test.h"
#include "cli/inventory.h"
#include "cli/json.h"
#include "cli/measure/calibration.h"
#include "cli/measure/progress.h"
#include "cli/measure/scratch-file.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "config/value.h"
#include "disk/locate.h"
#include "disk/location.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"
#include "unit/limits.h"

#define DEFAULT_MINIMUM "1M"
#define DURATION (5 * USEC_PER_SEC)
#define LARGEST_FILE (UINT64_C(256) << 20)
#define SMALLEST_FILE (UINT64_C(1) << 20)

static const char *const cause_names[] = {"cap", "iocost", "contention", "device"};

typedef struct Run {
    Inventory inventory;
    Location *location;
    GPtrArray *disks; /* beneath the directory; the inventory's */
    WriteTest probe;
    GArray *latencies; /* in microseconds */
    char *cap;         /* for people */
    const Disk *busiest, *throttled;
} Run;

static void run_clear(Run *run) {
    inventory_clear(&run->inventory);
    g_clear_pointer(&run->location, location_unref);
    g_ptr_array_unref(run->disks);
    g_array_unref(run->latencies);
    g_free(run->cap);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static void find_caps(Run *run, const char *cgroup, const Disk *disk) {
    static const KeyId write_caps[] = {KEY_IO_WRITE_BANDWIDTH_MAX, KEY_IO_WRITE_IOPS_MAX};

    for (size_t i = 0; i < G_N_ELEMENTS(write_caps); i++) {
        KeyId key = write_caps[i];
        Limit limit = cgroup_tightest_limit(&run->inventory.host, cgroup, key, disk->device);
        double bps = (double)limit.number * (key == KEY_IO_WRITE_IOPS_MAX ? WRITE_TEST_BLOCK : 1);
        if (limit.number == UNLIMITED || bps >= run->probe.cap_bps)
            continue;

        g_autofree char *value = value_describe_number(key, limit.number);
        run->probe.cap_bps = bps;
        replace_string(&run->cap, g_strdup_printf(_("%s has %s=%s on %s"), cgroup_unit(limit.cgroup), keys[key].name,
                                                  value, disk->name));
    }
}

/* This is read after the run, since the vrate may move. */
static void find_ceiling(Run *run, const Disk *disk, GVariant *report) {
    double vrate = (double)disk_cost(&run->inventory.host, disk->device).vrate / HUNDRED_PERCENT;
    CostModel model;
    if (vrate == 0 || cost_model_parse(dict_string(report, "CostModel"), &model, NULL) < 0)
        return;

    double bps = vrate * WRITE_TEST_BLOCK / request_cost(&model, (Pattern){.write = true, .size = WRITE_TEST_BLOCK});
    if (bps < run->probe.iocost_bps) {
        run->probe.iocost_bps = bps;
        run->throttled = disk;
    }
}

static void find_limits(Run *run) {
    g_autofree char *cgroup = cgroup_of_process("self");

    FOREACH (const Disk, disk, run->inventory.disks) {
        bool beneath = block_devices_contain(run->location->disks, disk->device);
        if (cgroup && (beneath || block_devices_contain(run->location->layers, disk->device)))
            find_caps(run, cgroup, disk);
        if (beneath)
            find_ceiling(run, disk, run->inventory.reports->pdata[disk_index]);
    }
}

static int write_blocks(Run *run, int fd, uint64_t extent) {
    g_autofree uint32_t *block = aligned_alloc(WRITE_TEST_BLOCK, WRITE_TEST_BLOCK);
    uint64_t start = now_monotonic(), now = start;

    for (size_t i = 0; i < WRITE_TEST_BLOCK / sizeof *block; i++)
        block[i] = g_random_int();
    for (uint64_t offset = 0; now < start + DURATION; offset = (offset + WRITE_TEST_BLOCK) % extent) {
        /* No two blocks are alike, for disks that deduplicate. */
        block[0] = run->latencies->len;
        ssize_t written = pwrite(fd, block, WRITE_TEST_BLOCK, (off_t)offset);
        if (written != WRITE_TEST_BLOCK)
            return written < 0 ? negative_errno() : -ENOSPC;

        uint64_t latency = now_monotonic() - now;
        g_array_append_val(run->latencies, latency);
        now += latency;
    }
    run->probe.writes = run->latencies->len;
    run->probe.seconds = (double)(now - start) / USEC_PER_SEC;
    return 0;
}

static int measure(Run *run, const char *directory) {
    auto_close int fd = scratch_file_open(directory);
    struct statvfs status;
    int r = fd < 0 ? fd : scratch_file_go_direct(fd, directory);
    if (r < 0)
        return r;

    uint64_t free = fstatvfs(fd, &status) < 0 ? 0 : (uint64_t)status.f_bavail * status.f_frsize;
    if (free / 4 < SMALLEST_FILE)
        return give_up(-ENOSPC, "%s is full.", directory);

    g_autofree Traffic *before = g_new0(Traffic, run->disks->len);
    FOREACH (const Disk, disk, run->disks)
        before[disk_index] = disk_traffic(disk);
    r = write_blocks(run, fd, MIN(free / 4 / WRITE_TEST_BLOCK * WRITE_TEST_BLOCK, LARGEST_FILE));
    if (r < 0)
        return give_up(r, "Cannot write in %s: %s", directory, g_strerror(-r));

    FOREACH (const Disk, disk, run->disks) {
        Traffic traffic = traffic_between(before[disk_index], disk_traffic(disk));
        if (!run->busiest || traffic_requests(traffic) > traffic_requests(run->probe.busiest)) {
            run->probe.busiest = traffic;
            run->busiest = disk;
        }
    }
    return 0;
}

static char *describe_cause(const Run *run, WriteTestCause cause) {
    const WriteTest *probe = &run->probe;
    const Flow *writes = &probe->busiest.writes;

    if (cause == CAUSE_CAP)
        return g_strdup_printf(_("a cap: %s."), run->cap);
    if (cause == CAUSE_IOCOST)
        return g_strdup_printf(
            _("a cap: IOCost's model lets only %.2f MB/s of such writes through to %s, which was mostly idle. "
              "Use \"slicectl calibrate\"."),
            probe->iocost_bps / 1e6, run->throttled->name);
    if (cause == CAUSE_CONTENTION)
        return g_strdup_printf(
            _("contention: others had %s do %.0f IOPS and %.1f MB/s meanwhile. \"slicectl explain\" shows each "
              "unit's share."),
            run->busiest->name, write_test_other_iops(probe), write_test_other_bps(probe) / 1e6);
    if (writes->requests == 0)
        return g_strdup(
            _("the storage's own latency. No local disk is beneath it, so its other users cannot be seen."));
    return g_strdup_printf(
        _("%s: %s takes %.2f ms of the %.2f ms for a write. \"slicectl doctor\" looks for power saving and "
          "contention in the kernel."),
        write_test_share_of_disk(probe) < 0.5
            ? _("latency above the disk, in the file system, a stacked device or the CPU")
            : _("the device's own latency"),
        run->busiest->name, writes->waited / writes->requests * 1000, probe->seconds / probe->writes * 1000);
}

static int compare_numbers(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static uint64_t percentile(const GArray *sorted, double share) {
    return g_array_index(sorted, uint64_t, (size_t)ceil(share * sorted->len) - 1);
}

static GVariant *report(Run *run, const char *directory, uint64_t minimum) {
    const WriteTest *probe = &run->probe;
    WriteTestCause cause = write_test_cause(probe);
    g_autofree char *message = describe_cause(run, cause);
    Dict root = DICT_INIT;

    g_array_sort(run->latencies, compare_numbers);
    dict_put_string(&root, "Path", directory);
    dict_put_string(&root, "Chain", run->location->chain);
    dict_put_boolean(&root, "Passed", write_test_bps(probe) >= (double)minimum);
    dict_put_number(&root, "MinimumBytesPerSec", minimum);
    dict_put_number(&root, "BytesPerSec", (uint64_t)write_test_bps(probe));
    dict_put_number(&root, "IOPS", (uint64_t)(probe->writes / probe->seconds));
    dict_put_number(&root, "MedianUSec", percentile(run->latencies, 0.5));
    dict_put_number(&root, "P99USec", percentile(run->latencies, 0.99));
    dict_put_number(&root, "LongestUSec", percentile(run->latencies, 1));
    dict_put_number(&root, "OtherIOPS", (uint64_t)write_test_other_iops(probe));
    dict_put_string(&root, "Cause", cause_names[cause]);
    dict_put_string(&root, "Message", message);
    return dict_end(&root);
}

static double in_units(GVariant *result, const char *key, double unit) {
    return (double)dict_number(result, key) / unit;
}

static void show_result(GVariant *result) {
    const char *chain = dict_string(result, "Chain");
    bool passed = dict_boolean(result, "Passed");
    g_autofree char *verdict = coloured(passed ? "passed" : "failed");

    const Fields fields = {stdout, .width = 13};
    print_field(fields, N_("Path:"), *chain ? N_("%s is on %s") : "%s%s", dict_string(result, "Path"), chain);
    /* TRANSLATORS: This label, "Latency:" and "Cause:" have 12 columns. */
    print_field(fields, N_("Throughput:"), "%.2f MB/s, %" PRIu64 " writes a second",
                in_units(result, "BytesPerSec", 1e6), dict_number(result, "IOPS"));
    print_field(fields, N_("Latency:"), "median %.2f ms, p99 %.2f ms, longest %.2f ms",
                in_units(result, "MedianUSec", 1e3), in_units(result, "P99USec", 1e3),
                in_units(result, "LongestUSec", 1e3));
    print_field(fields, N_("Result:"), "%s; the minimum is %.2f MB/s", verdict,
                in_units(result, "MinimumBytesPerSec", 1e6));
    if (!passed)
        print_field(fields, N_("Cause:"), "%s", dict_string(result, "Message"));
}

int verb_probe(const Invocation *invocation) {
    g_auto(Run) run = {.disks = g_ptr_array_new(),
                       .probe = {.cap_bps = INFINITY, .iocost_bps = INFINITY},
                       .latencies = g_array_new(false, false, sizeof(uint64_t))};
    g_autofree char *error = NULL;
    uint64_t minimum;

    if (parse_bandwidth(invocation->minimum ? invocation->minimum : DEFAULT_MINIMUM, &minimum, &error) < 0)
        return give_up(EXIT_USAGE, "--min: %s", error);
    g_autofree char *directory = realpath(invocation->arguments[0], NULL);
    if (!directory || !g_file_test(directory, G_FILE_TEST_IS_DIR))
        return give_up(EXIT_FAILURE, "%s: %s", invocation->arguments[0], g_strerror(directory ? ENOTDIR : errno));

    run.probe.minimum_bps = (double)minimum;
    inventory_take(&run.inventory);
    run.location = locate_path(directory);
    FOREACH (Disk, disk, run.inventory.disks)
        if (block_devices_contain(run.location->disks, disk->device))
            g_ptr_array_add(run.disks, disk);
    if (measure(&run, directory) < 0)
        return EXIT_FAILURE;
    find_limits(&run);

    g_autoptr(GVariant) result = report(&run, directory, minimum);
    if (invocation->json)
        json_print(result);
    else
        show_result(result);
    return dict_boolean(result, "Passed") ? EXIT_SUCCESS : EXIT_FAILURE;
}
