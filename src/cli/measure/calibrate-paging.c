/* Finds a range for the vrate with a service that pages. Above the range, a higher vrate no longer helps the service.
 * Below it, a lower vrate no longer protects it better from a leak. */

#include <math.h>

#include "base/finding.h"
#include "cli/measure/calibrate.h"
#include "cli/measure/paging.h"
#include "cli/measure/progress.h"

#define SERVICE_THREADS 8
#define WINDOW_SECONDS 4
#define SETTLE_SECONDS 1
#define LEAK_HEAD_START 6

static const double steps[] = {1, 0.85, 0.7, 0.55};

static int sweep(Measurement *measurement, const CostModel *model, const Load *service, PagingPoint *points,
                 bool beside_leak) {
    g_autoptr(GString) rates = g_string_new(NULL);

    progress_begin("%s", beside_leak ? _("A paging service beside a leak") : _("A paging service alone"));
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        double settle = i == 0 ? LEAK_HEAD_START : SETTLE_SECONDS;
        int r = measurement_hold_vrate(measurement, model, points[i].vrate);
        if (r < 0 || (r = measurement_run(measurement, settle + WINDOW_SECONDS)) < 0)
            return r;

        double rate = series_tail(service->series, WINDOW_SECONDS).iops;
        *(beside_leak ? &points[i].beside_leak : &points[i].alone) = rate;
        g_string_append_printf(rates, _("%s%.0f/s at %.0f%%"), i > 0 ? ", " : "", rate, points[i].vrate * 100);
    }
    progress_end("%s", rates->str);
    return 0;
}

int calibrate_paging(Measurement *measurement, Calibration *calibration) {
    double *upper = &calibration->solutions[SOLUTION_ISOLATED_BANDWIDTH].vrate;
    PagingPoint points[G_N_ELEMENTS(steps)];
    Paging paging;
    Load *service;

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        points[i] = (PagingPoint){.vrate = round(*upper * steps[i] * 100) / 100};

    int r = paging_open(measurement, &(PagingPlan){"paging", 500, 50, 0.5}, &paging);
    if (r < 0)
        return r;
    /* More than fits, so that the disk sets its pace. */
    Job job = {SMALL_RANDOM_READS, 1, SERVICE_THREADS, MIN(4 * paging.memory, measurement->area.extent),
               .buffered = true};
    if ((r = measurement_start(measurement, paging.service, job, &service)) < 0 ||
        (r = sweep(measurement, &calibration->model, service, points, false)) < 0 ||
        (r = paging_start_leak(&paging)) < 0 ||
        (r = sweep(measurement, &calibration->model, service, points, true)) < 0 ||
        (r = scratch_slice_check_worker(paging.leak)) < 0)
        return r;
    process_end(&paging.leak->worker);
    measurement_stop_all(measurement);

    double safe = *upper;
    paging_find_bounds(points, G_N_ELEMENTS(points), &safe, upper);
    calibration->solutions[SOLUTION_ISOLATION].vrate = MIN(safe, *upper);
    findings_add(calibration->findings, REASON_PAGING_BOUNDS, measurement->area.disk->name,
                 "A paging service gains nothing above %.0f%%, and is no safer from a leak below %.0f%%.%s",
                 *upper * 100, safe * 100,
                 paging.swap > 0 ? "" : _(" The host has too little swap, so the leak did no I/O."));
    return 0;
}
