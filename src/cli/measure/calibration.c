#include "cli/measure/calibration.h"

#include <fnmatch.h>
#include <math.h>

/* A ceiling has to lie this far under the disk's capacity, or its queue never drains. */
#define HEADROOM 0.95
#define SPLIT_TOLERANCE 0.15
/* A shorter latency is only the noise of CPU scheduling. */
#define LATENCY_SLACK 0.001

double request_cost(const CostModel *model, Pattern pattern) {
    uint64_t bps = pattern.write ? model->wbps : model->rbps;
    uint64_t iops = pattern.write ? (pattern.random ? model->wrandiops : model->wseqiops)
                                  : (pattern.random ? model->rrandiops : model->rseqiops);
    uint64_t pages = MAX(pattern.size / PAGE_BYTES, 1);
    double page = 1 / ceil((double)bps / PAGE_BYTES);

    return MAX(1 / (double)iops - page, 0) + (double)pages * page;
}

void model_limit(CostModel *model, uint64_t iops, uint64_t bps) {
    uint64_t *counts[] = {&model->rseqiops, &model->rrandiops, &model->wseqiops, &model->wrandiops};

    for (size_t i = 0; iops > 0 && i < G_N_ELEMENTS(counts); i++)
        *counts[i] = MIN(*counts[i], iops);
    if (bps > 0) {
        model->rbps = MIN(model->rbps, bps);
        model->wbps = MIN(model->wbps, bps);
    }
}

void model_estimate_writes(CostModel *model, const CostModel *like) {
    model->wbps = model_number_scaled(model->rbps, (double)like->wbps / (double)like->rbps);
    model->wseqiops = model_number_scaled(model->rseqiops, (double)like->wseqiops / (double)like->rseqiops);
    model->wrandiops = model_number_scaled(model->rrandiops, (double)like->wrandiops / (double)like->rrandiops);
}

uint64_t model_middle_size(const CostModel *model) {
    return MAX(model->rbps / model->rrandiops / PAGE_BYTES, 1) * PAGE_BYTES;
}

Trial trial_judge(const CostModel *model, const Mix *mix, const Window jobs[2], Window reader, Window reader_alone) {
    double costs[] = {request_cost(model, mix->jobs[0]), request_cost(model, mix->jobs[1])};
    double first = jobs[0].iops * costs[0], second = jobs[1].iops * costs[1];
    Trial trial = {.used = first + second + reader.iops * request_cost(model, (Pattern){false, true, PAGE_BYTES}),
                   .split = second > 0 ? first / second : INFINITY};

    /* No ceiling can spare the reader the requests that have already started. A standing queue is far longer. */
    double patience = 1.5 * reader_alone.p90 + 2 * (costs[0] + costs[1]) + LATENCY_SLACK;
    trial.holds = fabs(trial.split / 2 - 1) <= SPLIT_TOLERANCE && reader.p90 <= patience;
    return trial;
}

static double whole_percent(double vrate) {
    return round(vrate * 100) / 100;
}

double vrate_to_start(Trial saturated) {
    return whole_percent(MAX(HEADROOM * MIN(saturated.used, 1), LOWEST_VRATE));
}

double vrate_after_failure(double vrate, Trial failed, unsigned failures) {
    /* The first step is small, since a near miss is common. */
    double step = failures <= 1 ? 0.96 : failures == 2 ? 0.87 : 0.75;
    return whole_percent(MAX(MIN(step * vrate, HEADROOM * failed.used), 0.6 * vrate));
}

size_t prices_find_plateau(const Price *prices, size_t count, double p99_alone) {
    double best = INFINITY;
    size_t first = 0;

    for (size_t i = 0; i < count; i++)
        best = MIN(best, prices[i].p99);
    while (prices[first].p99 > 1.25 * MAX(best, p99_alone))
        first++;
    return first;
}

static double protection(const PagingPoint *point) {
    return point->alone > 0 ? point->beside_leak / point->alone : 0;
}

void paging_find_bounds(const PagingPoint *points, size_t count, double *ret_safe, double *ret_useful) {
    double fastest = 0, safest = 0;

    for (size_t i = 0; i < count; i++) {
        fastest = MAX(fastest, points[i].alone);
        safest = MAX(safest, protection(&points[i]));
    }
    for (size_t i = 0; i < count; i++) {
        if (points[i].alone >= 0.95 * fastest)
            *ret_useful = points[i].vrate;
        if (protection(&points[count - 1 - i]) >= 0.9 * safest)
            *ret_safe = points[count - 1 - i].vrate;
    }
    /* A service that no rate held back says nothing about the disk. */
    if (points[count - 1].alone >= 0.95 * fastest)
        *ret_useful = points[0].vrate;
}

bool disk_model_is_telling(const Disk *disk) {
    /* Bridges, controllers, hypervisors and clouds give one name to many kinds of disk. A real product's name holds a
     * digit. */
    FOREACH_STRING (pattern, STRINGS("QEMU*", "*VBOX*", "*virtual*", "*generic*", "*external*", "*USB*", "*RAID*",
                                     "*logical*", "PERC*", "*MMC*", "Amazon*", "Microsoft*", "nvme_card*"))
        if (fnmatch(pattern, disk_model(disk), FNM_CASEFOLD) == 0)
            return false;
    return !streq(disk->class, "virtual") && strpbrk(disk_model(disk), G_CSET_DIGITS);
}
