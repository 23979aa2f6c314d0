#include "cli/measure/verify.h"

#include <math.h>
#include <stdlib.h>

#include "cli/client.h"
#include "cli/measure/fill.h"
#include "cli/measure/paging.h"
#include "cli/measure/progress.h"
#include "cli/measure/scratch-file.h"
#include "config/names.h"
#include "disk/stats.h"

#define SETTLE_SECONDS 1.5
/* For AutoTune= to notice the hog, and for its queue to drain. */
#define REACTION_SECONDS 8.0
#define WINDOW_SECONDS 5.0
#define LONE_SECONDS 3.0
#define CAP_SECONDS 8.0
#define LARGEST_CAP (10.0 * MIB)
/* The writer's MemoryHigh bounds its dirty pages, so that write-back starts at once and ends soon. A hard limit would
 * get the writer killed now and then, when all of its pages wait behind the cap. */
#define WRITER_MEMORY (48 * MIB)
#define SERVICE_RATE 1000
#define LEAK_SECONDS 15

static const FillPlan fill_plan = {.shortest = 5, .longest = 25, .window = 2, .most_bytes = VERIFY_LARGEST_FILE};

typedef struct ScratchSlices {
    ScratchSlice *workload, *system;
} ScratchSlices;

double verification_seconds(const Verification *verification) {
    double leak = verification->with_leak ? 30 : 0;
    return 70 + leak + (verification->compare ? 20 + leak : 0);
}

static int run_alone(Measurement *measurement, const ScratchSlice *scratch, Job job, double seconds, Window *ret) {
    Load *load;
    int r = measurement_start(measurement, scratch, job, &load);
    if (r < 0 || (r = measurement_run(measurement, 1 + seconds)) < 0)
        return r;

    *ret = series_tail(load->series, seconds);
    bool again = job.depth > 1 && measurement_add_threads(measurement, load);
    measurement_stop(measurement, load);
    if (again)
        return run_alone(measurement, scratch, measurement_hog(measurement, job.pattern), seconds, ret);
    return ret->iops > 0 ? 0 : give_up(-EIO, "fio reports no I/O.");
}

static int measure_lone_job(Measurement *measurement, const ScratchSlice *scratch, const char *step, double *ret) {
    Window window;

    progress_begin("%s", step);
    int r = run_alone(measurement, scratch, measurement_hog(measurement, SMALL_RANDOM_READS), LONE_SECONDS, &window);
    if (r >= 0)
        progress_end("%.0f IOPS", *ret = window.iops);
    return r;
}

static int run_beside_hog(Measurement *measurement, const ScratchSlice *scratch, Job job, double settling,
                          Window *ret) {
    Load *load;
    int r = measurement_start(measurement, scratch, job, &load);
    if (r < 0 || (r = measurement_run(measurement, settling + WINDOW_SECONDS)) < 0)
        return r;

    *ret = series_tail(load->series, WINDOW_SECONDS);
    return 0;
}

static int measure_contention(Measurement *measurement, const ScratchSlices *scratch_slices,
                              const Verification *verification, const char *manner, Contention *ret) {
    Job rival =
        measurement_modest_hog(measurement, SMALL_RANDOM_READS, verification->lone_iops, verification->alone.p90);
    Window window;
    Load *hog;
    bool tuned = disk_report_is_tuned(measurement->report) && measurement->loan < 0;

    progress_begin("The reader beside a hog%s", manner);
    int r =
        measurement_start(measurement, scratch_slices->system, measurement_hog(measurement, SMALL_RANDOM_READS), &hog);
    if (r < 0 || (r = run_beside_hog(measurement, scratch_slices->workload, measurement_reader(verification->lone_iops),
                                     tuned ? REACTION_SECONDS : SETTLE_SECONDS, &window)) < 0)
        return r;
    measurement_stop(measurement, measurement->loads->pdata[measurement->loads->len - 1]);
    progress_end("p99 %.1f ms", (ret->reader_p99 = MIN(window.p99, WINDOW_SECONDS)) * 1000);

    progress_begin("Two saturating jobs%s", manner);
    if ((r = run_beside_hog(measurement, scratch_slices->workload, rival, SETTLE_SECONDS, &window)) < 0)
        return r;
    double hog_iops = series_tail(hog->series, WINDOW_SECONDS).iops;
    ret->split = window.iops / MAX(hog_iops, 1 / WINDOW_SECONDS);
    progress_end("%.0f and %.0f IOPS", window.iops, hog_iops);
    measurement_stop_all(measurement);
    return 0;
}

/* The writer makes its own file, since write-back is charged to the cgroup that first dirtied a file. */
G_GNUC_NORETURN static void write_for_ever(const char *directory) {
    int fd = scratch_file_open(directory);
    uint32_t *block = g_malloc(MIB);

    for (size_t i = 0; i < MIB / sizeof *block; i++)
        block[i] = g_random_int();
    for (uint64_t offset = 0; fd >= 0; offset = (offset + MIB) % SMALLEST_EXTENT)
        if (pwrite(fd, block, MIB, (off_t)offset) < 0)
            _exit(give_up(EXIT_FAILURE, "Cannot write in %s: %s", directory, g_strerror(errno)));
    _exit(EXIT_FAILURE);
}

/* Updates the counters. It stops early if a cap fails, so that no more is written than was announced. */
static int watch_writes(Measurement *measurement, double seconds, Traffic *counters) {
    Traffic start = *counters;
    int r = 0;

    while (r >= 0 && counters->seconds < start.seconds + seconds &&
           counters->writes.bytes < start.writes.bytes + (double)GIB / 2) {
        r = measurement_run(measurement, 0.1);
        *counters = disk_traffic(measurement->area.disk);
    }
    return r;
}

static int measure_cap(Measurement *measurement, Verification *verification) {
    ScratchSlicePlan plan = {"writer", "system.slice", .memory_high = WRITER_MEMORY,
                             .capped_disk = measurement->area.disk->node,
                             .write_bps_max = (uint64_t)verification->cap_bps};
    ScratchSlice *scratch;

    progress_begin("Buffered writes under a cap of %.1f MB/s", verification->cap_bps / 1e6);
    int r = measurement_open_slice(measurement, &plan, &scratch);
    if (r < 0 || (r = scratch_slice_fork(scratch, -1, -1)) < 0)
        return r;
    if ((scratch->worker = r) == 0)
        write_for_ever(measurement->area.directory);

    /* A cap lets megabytes through at once, after they have waited. A later window would count what the time before
     * it has paid for. */
    Traffic before = disk_traffic(measurement->area.disk), after = before;
    if ((r = watch_writes(measurement, CAP_SECONDS, &after)) < 0 || (r = scratch_slice_check_worker(scratch)) < 0)
        return r;

    process_end(&scratch->worker);
    verification->capped_bps = (after.writes.bytes - before.writes.bytes) / (after.seconds - before.seconds);
    progress_end("%.1f MB/s at the disk", verification->capped_bps / 1e6);
    return 0;
}

static int measure_leak(Measurement *measurement, const PagingPlan *plan, const char *manner, double *ret) {
    Paging paging;
    Load *service;

    progress_begin("A service beside a leak%s", manner);
    int r = paging_open(measurement, plan, &paging);
    if (r < 0)
        return r;

    uint64_t working_set = MIN(paging.memory * 45 / 100 / MIB * MIB, measurement->area.extent);
    Job job = {SMALL_RANDOM_READS, 1, .span = working_set, .rate = SERVICE_RATE, .buffered = true, .warm = true};
    test_area_drop_cache(&measurement->area);
    if ((r = measurement_start(measurement, paging.service, job, &service)) < 0 ||
        (r = measurement_run(measurement, 1)) < 0 || (r = paging_start_leak(&paging)) < 0 ||
        (r = measurement_run(measurement, LEAK_SECONDS + WINDOW_SECONDS)) < 0 ||
        (r = scratch_slice_check_worker(paging.leak)) < 0)
        return r;

    *ret = MIN(series_tail(service->series, LEAK_SECONDS).iops / SERVICE_RATE, 1);
    progress_end("%.0f%% of its requests served", *ret * 100);
    process_end(&paging.leak->worker);
    measurement_stop_all(measurement);
    return 0;
}

static int measure_controlled(Measurement *measurement, const ScratchSlices *scratch_slices,
                              Verification *verification) {
    Fill fill;

    progress_begin("Writing the scratch file");
    int r = fill_scratch_file(measurement, scratch_slices->workload, &fill_plan, &fill);
    if (r < 0)
        return r;
    measurement_stop_all(measurement);
    test_area_trim(&measurement->area);
    progress_end("%.1f MB/s", fill.bps / 1e6);
    verification->cap_bps = MIN(LARGEST_CAP, fill.bps / 3);

    /* Without a pause, AutoTune= could take the lone job for the writer's victim, and set a ceiling. */
    if ((r = measurement_run(measurement, SETTLE_SECONDS)) < 0 ||
        (r = measure_lone_job(measurement, scratch_slices->system, _("A lone job"), &verification->lone_iops)) < 0)
        return r;
    progress_begin("A light reader alone");
    if ((r = run_alone(measurement, scratch_slices->workload, measurement_reader(verification->lone_iops),
                       WINDOW_SECONDS, &verification->alone)) < 0)
        return r;
    if (isinf(verification->alone.p99))
        return give_up(-EBADMSG, "fio reports no latencies.");
    progress_end("p99 %.1f ms", verification->alone.p99 * 1000);

    if ((r = measure_contention(measurement, scratch_slices, verification, "", &verification->controlled)) < 0 ||
        (r = measure_cap(measurement, verification)) < 0)
        return r;
    PagingPlan plan = {"policy", verification->workload_weight, verification->system_weight,
                       verification->protected_share, verification->firm_share};
    return verification->with_leak ? measure_leak(measurement, &plan, "", &verification->served) : 0;
}

static int measure_uncontrolled(Measurement *measurement, const ScratchSlices *scratch_slices,
                                Verification *verification) {
    ScratchSlice *outside;
    int r = 0;

    if (!streq(dict_string(measurement->report, "WeightControl"), "none") &&
        ((r = measurement_borrow_disk(measurement, 2 * verification_seconds(verification))) < 0 ||
         (r = measurement_turn_control_off(measurement)) < 0))
        return r;
    /* This scratch slice is at the top, where no other slice's cap applies. */
    if ((r = measurement_open_slice(measurement, &(ScratchSlicePlan){"raw"}, &outside)) < 0 ||
        (r = measure_lone_job(measurement, outside, _("A lone job without control"), &verification->raw_iops)) < 0 ||
        !verification->compare ||
        (r = measure_contention(measurement, scratch_slices, verification, _(" without control"),
                                &verification->uncontrolled)) < 0 ||
        !verification->with_leak)
        return r;
    return measure_leak(measurement, &(PagingPlan){"plain"}, _(" without control"), &verification->served_uncontrolled);
}

int verification_measure(Measurement *measurement, Verification *verification) {
    ScratchSlices scratch_slices;

    progress_begin("Setting up");
    int r =
        measurement_open_slice(measurement, &(ScratchSlicePlan){"favoured", WORKLOAD_SLICE}, &scratch_slices.workload);
    if (r < 0 ||
        (r = measurement_open_slice(measurement, &(ScratchSlicePlan){"other", "system.slice"},
                                    &scratch_slices.system)) < 0 ||
        (r = measure_controlled(measurement, &scratch_slices, verification)) < 0)
        return r;
    return measure_uncontrolled(measurement, &scratch_slices, verification);
}
