/* The six numbers of the cost model, each from one job that saturates the disk. */

#include <math.h>

#include "base/finding.h"
#include "base/quantity.h"
#include "cli/measure/calibrate.h"
#include "cli/measure/progress.h"
#include "disk/plan.h"
#include "disk/stats.h"

const Pace quick_pace = {
    .total = 180,
    .largest_file = 16 * GIB,
    .most_written = 128.0 * GIB,
    .fill = {.shortest = 15, .longest = 30, .window = 3, .most_bytes = 48.0 * GIB},
    .window = 3,
    .longest_run = 7,
    .trial_window = 2,
    .price_window = 3.5,
    .search_ends = 135,
};

const Pace thorough_pace = {
    .total = 1500,
    .largest_file = 64 * GIB,
    .most_written = 1024.0 * GIB,
    .fill = {.shortest = 300, .longest = 420, .window = 20, .most_bytes = 384.0 * GIB},
    .window = 30,
    .longest_run = 90,
    .trial_window = 8,
    .price_window = 20,
    .search_ends = 1280,
};

/* A smaller gain can come from the disk merely sorting a longer queue. */
#define DEPTH_GAIN 1.5
#define DEPTH_TRIAL_SECONDS 1.0

/* A queue of this much work keeps the disk busy while the CPU is away. */
#define AMPLE_QUEUE_SECONDS 0.05

int calibration_spoil_by_lost_time(Measurement *measurement, double share) {
    return measurement_spoil(
        measurement, g_strdup_printf(_("The hypervisor has held back the CPUs for %.0f%% of the time"), share * 100));
}

static int check_lost_time(Measurement *measurement, const Load *load, double seconds) {
    double lost = disturbance_take_lost_time(measurement->disturbance);
    double queue = load->job.depth * load->job.threads / series_tail(load->series, seconds).iops;

    return lost >= NOTABLE_LOST_TIME && queue < AMPLE_QUEUE_SECONDS ? calibration_spoil_by_lost_time(measurement, lost)
                                                                    : 0;
}

/* The kernel's own I/O, as in a RAID check, belongs to no cgroup. */
static int check_kernels_load(Measurement *measurement, const Load *load, Traffic before) {
    Traffic traffic = traffic_between(before, disk_traffic(measurement->area.disk));
    double seconds = traffic.seconds, all = traffic_requests(traffic) / seconds;
    double ours = series_tail(load->series, seconds).iops;

    if (ours >= 0.85 * all)
        return 0;
    return measurement_spoil(measurement,
                             g_strdup_printf(_("Others have made %.0f of the disk's %.0f IOPS"), all - ours, all));
}

static int replace_hog(Measurement *measurement, const Calibration *calibration, Pattern pattern, Load **ret) {
    Load *earlier = array_at(measurement->loads, 0);

    /* A write cache must get no pause in which to drain. */
    if (earlier && !(pattern.write && earlier->job.pattern.write))
        measurement_stop(measurement, g_steal_pointer(&earlier));
    int r = measurement_start(measurement, calibration->light, measurement_hog(measurement, pattern), ret);
    if (r < 0 || (r = measurement_run(measurement, 0)) < 0)
        return r;
    if (earlier)
        measurement_stop(measurement, earlier);
    return 0;
}

static int run_until_steady(Measurement *measurement, const Calibration *calibration, Pattern pattern, Load **ret) {
    const Pace *pace = calibration->pace;

    int r = replace_hog(measurement, calibration, pattern, ret);
    if (r < 0)
        return r;
    disturbance_take_lost_time(measurement->disturbance);

    Traffic before = disk_traffic(measurement->area.disk);
    for (const Series *series = (*ret)->series; r >= 0; r = measurement_run(measurement, 0.25))
        if (series_is_steady(series, pace->window) || series_last(series).seconds >= pace->longest_run ||
            (pattern.write && series_last(series).bytes >= pace->most_written / 16))
            break;

    /* Writes bring a journal's with them, and large requests may be split. */
    if (r >= 0 && !pattern.write && pattern.size == PAGE_BYTES)
        r = check_kernels_load(measurement, *ret, before);

    return r < 0 ? r : check_lost_time(measurement, *ret, pace->window);
}

/* A job's IOPS cannot exceed its queue depth divided by the latency, so a short queue can hide a disk's speed. Returns
 * 1 if hogs have a longer queue from now on. */
static int deepen_while_it_gains(Measurement *measurement, const Calibration *calibration, Pattern pattern,
                                 double bps) {
    int deepened = 0;

    while (measurement_deepen_hogs(measurement, pattern)) {
        Load *load;
        int r = replace_hog(measurement, calibration, pattern, &load);
        if (r < 0 || (r = measurement_run(measurement, 1.5 * DEPTH_TRIAL_SECONDS)) < 0)
            return r;

        double deeper = series_tail(load->series, DEPTH_TRIAL_SECONDS).bps;
        if (deeper < DEPTH_GAIN * bps) {
            measurement_shorten_hogs(measurement, pattern);
            break;
        }
        bps = deeper;
        deepened = 1;
    }
    return deepened;
}

static int measure(Measurement *measurement, Calibration *calibration, const char *name, Pattern pattern,
                   uint64_t *ret) {
    bool small = pattern.size == PAGE_BYTES;
    Load *load;

    progress_begin("%s", name);
    int r = run_until_steady(measurement, calibration, pattern, &load);
    if (r >= 0 && measurement_add_threads(measurement, load))
        r = run_until_steady(measurement, calibration, pattern, &load);
    if (r < 0)
        return r;

    bool steady = series_is_steady(load->series, calibration->pace->window);
    Window window = series_tail(load->series, calibration->pace->window * (steady ? 1 : 1.7));

    if ((r = deepen_while_it_gains(measurement, calibration, pattern, window.bps)) != 0)
        return r < 0 ? r : measure(measurement, calibration, name, pattern, ret);
    if ((*ret = (uint64_t)llround(small ? window.iops : window.bps)) == 0)
        return give_up(-EIO, "%s: fio reports no I/O.", name);

    progress_end(small ? N_("%.0f IOPS%s") : N_("%.1f MB/s%s"), small ? window.iops : window.bps / 1e6,
                 steady ? "" : _(" (unsteady)"));
    return 0;
}

static int measure_writes(Measurement *measurement, Calibration *calibration) {
    CostModel *model = &calibration->model;
    Fill fill;

    progress_begin("Large sequential writes");
    int r = fill_scratch_file(measurement, calibration->light, &calibration->pace->fill, &fill);
    if (r < 0 || (r = check_lost_time(measurement, measurement->loads->pdata[0], calibration->pace->window)) < 0)
        return r;
    if ((model->wbps = (uint64_t)llround(fill.bps)) == 0)
        return give_up(-EIO, "%s has stopped writing.", measurement->area.disk->name);
    progress_end("%.1f MB/s", fill.bps / 1e6);

    Pattern large = {.write = true, .size = measurement->area.large_size};
    if ((r = deepen_while_it_gains(measurement, calibration, large, fill.bps)) > 0)
        r = measure(measurement, calibration, _("Large sequential writes, more at a time"), large, &model->wbps);
    if (r < 0)
        return r;

    g_autofree char *cache = format_size((uint64_t)fill.drop.bytes, SIZE_BINARY);
    if (fill.cache_ran_out)
        findings_add(calibration->findings, REASON_WRITE_CACHE, measurement->area.disk->name,
                     "Writes fell from %.0f to %.0f MB/s after %s, as when a write cache runs out. The model has the "
                     "rates that last.",
                     fill.drop.early_bps / 1e6, fill.bps / 1e6, cache);

    if (streq(measurement->area.disk->class, "hdd") && measurement->area.extent < measurement->area.disk->size / 10)
        findings_add(calibration->findings, REASON_SHORT_SEEKS, measurement->area.disk->name,
                     "The scratch file covers little of this hard disk, so data that lies far apart gets fewer random "
                     "IOPS than were measured. \"slicectl calibrate %s\" reads all of it.",
                     measurement->area.disk->node);

    r = measure(measurement, calibration, _("Small sequential writes"), (Pattern){true, false, PAGE_BYTES},
                &model->wseqiops);
    if (r >= 0)
        r = measure(measurement, calibration, _("Small random writes"), (Pattern){true, true, PAGE_BYTES},
                    &model->wrandiops);
    measurement_stop_all(measurement);
    test_area_trim(&measurement->area);
    return r;
}

static int measure_reads(Measurement *measurement, Calibration *calibration) {
    CostModel *model = &calibration->model;

    int r = measure(measurement, calibration, _("Large sequential reads"),
                    (Pattern){.size = measurement->area.large_size}, &model->rbps);
    if (r >= 0)
        r = measure(measurement, calibration, _("Small sequential reads"), (Pattern){.size = PAGE_BYTES},
                    &model->rseqiops);
    if (r >= 0)
        r = measure(measurement, calibration, _("Small random reads"), SMALL_RANDOM_READS, &model->rrandiops);
    measurement_stop_all(measurement);
    return r;
}

static void estimate_writes(const Disk *disk, Calibration *calibration) {
    CostModel like = disk_class_model(disk);

    model_estimate_writes(&calibration->model, &like);
    findings_add(
        calibration->findings, REASON_WRITES_ESTIMATED, disk->name,
        "Nothing was written. The write figures are estimates: %.0f%% of the reads' bandwidth, %.0f%% of their "
        "sequential and %.0f%% of their random IOPS, as in the class %s. On a thin volume or a trimmed SSD, "
        "blocks that were never written read faster than data, which flatters the disk. For true figures, "
        "calibrate a directory on it.",
        100.0 * (double)like.wbps / (double)like.rbps, 100.0 * (double)like.wseqiops / (double)like.rseqiops,
        100.0 * (double)like.wrandiops / (double)like.rrandiops, disk->class);
}

static void apply_promises(const Disk *disk, Calibration *calibration) {
    const CostModel *model = &calibration->model;

    if (calibration->promised_iops == 0 && calibration->promised_bps == 0)
        findings_add(calibration->findings, REASON_BURST_CREDITS, disk->name,
                     "A cloud volume's burst credits, or a large write cache, can outlast this run. Give a volume's "
                     "promised figures with --iops and --bps%s.",
                     calibration->pace == &quick_pace ? _(", or run longer with --thorough") : "");
    if ((double)MAX(model->rrandiops, model->rseqiops) < 0.9 * (double)calibration->promised_iops ||
        (double)model->rbps < 0.9 * (double)calibration->promised_bps)
        findings_add(calibration->findings, REASON_PROMISE_NOT_KEPT, disk->name,
                     "The disk delivers less than it promises. The model has what was measured.");
    model_limit(&calibration->model, calibration->promised_iops, calibration->promised_bps);
}

int calibrate_model(Measurement *measurement, Calibration *calibration) {
    /* Writes first: they make the file. */
    int r = measurement->area.directory ? measure_writes(measurement, calibration) : 0;
    if (r < 0 || (r = measure_reads(measurement, calibration)) < 0)
        return r;

    if (!measurement->area.directory)
        estimate_writes(measurement->area.disk, calibration);
    apply_promises(measurement->area.disk, calibration);

    g_autofree char *cause = NULL;
    if (cost_model_check(&calibration->model, &cause) < 0)
        return give_up(-ERANGE, "The model is not safe to apply: %s", cause);
    return 0;
}
