/* What each solution costs: a light reader's latency beside a hog, and the throughput of the two. */

#include <math.h>

#include "base/finding.h"
#include "base/quantity.h"
#include "cli/measure/calibrate.h"
#include "cli/measure/progress.h"

#define SETTLE_SECONDS 1.0
/* A smaller loss is within the noise. */
#define NOTABLE_LOSS 0.15

const char *const solution_names[N_SOLUTIONS + 1] = {"isolation", "isolated-bandwidth", "bandwidth", "naive"};

static int bps_at(Measurement *measurement, const Calibration *calibration, const Load *load, double vrate,
                  double *ret) {
    double seconds = calibration->pace->trial_window;
    int r = measurement_hold_vrate(measurement, &calibration->model, vrate);

    if (r >= 0 && (r = measurement_run(measurement, SETTLE_SECONDS + seconds)) >= 0)
        *ret = series_tail(load->series, seconds).bps;
    return r;
}

/* Throughput from burst credits does not last, so losing it is not counted as a cost of control. */
static double lasting_iops(const Calibration *calibration, double iops, uint64_t size) {
    if (calibration->promised_iops > 0)
        iops = MIN(iops, (double)calibration->promised_iops);
    return calibration->promised_bps > 0 ? MIN(iops, (double)calibration->promised_bps / (double)size) : iops;
}

static int measure_middle_size(Measurement *measurement, Calibration *calibration) {
    uint64_t size = MIN(model_middle_size(&calibration->model), measurement->area.large_size);
    double vrate = calibration->solutions[SOLUTION_ISOLATED_BANDWIDTH].vrate, controlled = 0, raw = 0;
    g_autofree char *name = format_size(size, SIZE_BINARY);
    Load *load;

    progress_begin("Random reads of %s", name);
    int r = measurement_start(measurement, calibration->light,
                              measurement_hog(measurement, (Pattern){false, true, size}), &load);
    if (r < 0 || (r = bps_at(measurement, calibration, load, vrate, &controlled)) < 0 ||
        (r = bps_at(measurement, calibration, load, UNTHROTTLED, &raw)) < 0)
        return r;
    if (raw <= 0)
        return give_up(-EIO, "fio reports no I/O.");
    measurement_stop_all(measurement);
    progress_end("%.1f MB/s at %.0f%%, %.1f MB/s without control", controlled / 1e6, vrate * 100, raw / 1e6);

    calibration->middle_size = size;
    calibration->middle_share = controlled / (lasting_iops(calibration, raw / (double)size, size) * (double)size);
    if (calibration->middle_share < vrate * (1 - NOTABLE_LOSS))
        findings_add(calibration->findings, REASON_MIDDLE_SIZES_LOSE, measurement->area.disk->name,
                     "Requests of %s get only %.0f%% of the raw disk's throughput. It limits requests and bytes "
                     "separately, while a linear model charges for both. Smaller and larger requests lose less.",
                     name, calibration->middle_share * 100);
    return 0;
}

static int compare_falling(const void *a, const void *b) {
    double x = ((const Price *)a)->vrate, y = ((const Price *)b)->vrate;
    return (x < y) - (x > y);
}

static size_t find_point(const Calibration *calibration, double vrate) {
    size_t i = 0;
    while (i < calibration->curve_points && fabs(calibration->curve[i].vrate - vrate) > 0.005)
        i++;
    return i;
}

static void choose_points(Calibration *calibration) {
    const Price *solutions = calibration->solutions;
    double isolated = solutions[SOLUTION_ISOLATED_BANDWIDTH].vrate;
    double vrates[PRICES_MAX] = {solutions[SOLUTION_BANDWIDTH].vrate, isolated, solutions[SOLUTION_ISOLATION].vrate,
                                 round(isolated * 85) / 100, round(isolated * 70) / 100};

    for (size_t i = 0; i < PRICES_MAX; i++)
        if (find_point(calibration, vrates[i]) == calibration->curve_points)
            calibration->curve[calibration->curve_points++] = (Price){.vrate = vrates[i]};
    qsort(calibration->curve, calibration->curve_points, sizeof(Price), compare_falling);
}

/* The throughput is in IOPS until that of the raw disk is known. */
static int take_price(Measurement *measurement, const Calibration *calibration, const Load *reader, const Load *hog,
                      Price *price) {
    double seconds = calibration->pace->price_window;
    int r = measurement_run(measurement, SETTLE_SECONDS + seconds);
    Window window = series_tail(reader->series, seconds);

    price->p99 = MIN(window.p99, seconds);
    price->throughput = window.iops + series_tail(hog->series, seconds).iops;
    return r;
}

/* Allows the full rate of the model, and lowers it while latency is well above that of the fastest fixed rate. */
static CostQos naive_qos(const Calibration *calibration) {
    double read_usec = CLAMP(2e6 * calibration->curve[0].p99, 1000, 250000);
    double slower = MAX((double)calibration->model.rrandiops / (double)calibration->model.wrandiops, 1);

    return (CostQos){99 * ONE_PERCENT, (uint64_t)read_usec, 99 * ONE_PERCENT, (uint64_t)MIN(read_usec * slower, 250000),
                     75 * ONE_PERCENT, HUNDRED_PERCENT};
}

/* The ceilings come in rising order, so that none inherits a queue. */
static int measure_prices(Measurement *measurement, Calibration *calibration) {
    const CostModel *model = &calibration->model;
    Load *reader, *hog;

    int r = measurement_hold_vrate(measurement, model, calibration->curve[calibration->curve_points - 1].vrate);
    if (r < 0 ||
        (r = measurement_start(measurement, calibration->reader, measurement_reader((double)model->rrandiops),
                               &reader)) < 0 ||
        (r = measurement_start(measurement, calibration->light, measurement_hog(measurement, SMALL_RANDOM_READS),
                               &hog)) < 0)
        return r;
    for (size_t i = calibration->curve_points; i > 0; i--)
        if ((r = measurement_set_ceiling(measurement, model, calibration->curve[i - 1].vrate)) < 0 ||
            (r = take_price(measurement, calibration, reader, hog, &calibration->curve[i - 1])) < 0)
            return r;

    /* The naive QoS starts with the queue of the uncontrolled run, since at full capacity one would form sooner or
     * later. */
    calibration->qos[SOLUTION_NAIVE] = naive_qos(calibration);
    if ((r = measurement_hold_vrate(measurement, model, UNTHROTTLED)) < 0 ||
        (r = take_price(measurement, calibration, reader, hog, &calibration->uncontrolled)) < 0 ||
        (r = measurement_set_iocost(measurement, model, &calibration->qos[SOLUTION_NAIVE])) < 0 ||
        (r = measurement_run(measurement, SETTLE_SECONDS)) < 0)
        return r;
    return take_price(measurement, calibration, reader, hog, &calibration->solutions[SOLUTION_NAIVE]);
}

static void settle_solutions(Calibration *calibration) {
    double raw = lasting_iops(calibration, calibration->uncontrolled.throughput, PAGE_BYTES);
    size_t first = find_point(calibration, calibration->solutions[SOLUTION_ISOLATION].vrate);

    for (size_t i = 0; i < calibration->curve_points; i++)
        calibration->curve[i].throughput /= raw;
    calibration->solutions[SOLUTION_NAIVE].throughput /= raw;
    calibration->uncontrolled.throughput /= raw;

    first += prices_find_plateau(calibration->curve + first, calibration->curve_points - first,
                                 calibration->reader_alone.p99);
    calibration->solutions[SOLUTION_ISOLATION].vrate = calibration->curve[first].vrate;
    for (SolutionId id = 0; id < SOLUTION_NAIVE; id++) {
        calibration->solutions[id] = calibration->curve[find_point(calibration, calibration->solutions[id].vrate)];
        calibration->qos[id] = cost_qos_with_ceiling(
            &calibration->model, (uint64_t)llround(calibration->solutions[id].vrate * HUNDRED_PERCENT));
    }
}

int calibrate_prices(Measurement *measurement, Calibration *calibration) {
    int r = measure_middle_size(measurement, calibration);
    if (r < 0)
        return r;

    progress_begin("The reader beside a hog");
    choose_points(calibration);
    if ((r = measure_prices(measurement, calibration)) < 0)
        return r;
    if (calibration->uncontrolled.throughput <= 0)
        return give_up(-EIO, "fio reports no I/O.");
    measurement_stop_all(measurement);
    progress_end("measured at %zu rates", calibration->curve_points + 2);
    settle_solutions(calibration);
    return 0;
}
