#pragma once

/* The decisions of a calibration. A vrate is a share of the model: 1 is all of it. */

#include "cli/measure/series.h"
#include "config/cost.h"
#include "disk/disk.h"

typedef struct Pattern {
    bool write, random;
    uint64_t size;
} Pattern;

/* The seconds of device time that the kernel charges for one request. */
double request_cost(const CostModel *model, Pattern pattern);

/* Lowers the model to what a volume promises once its burst credits are spent. 0 is no promise. */
void model_limit(CostModel *model, uint64_t iops, uint64_t bps);

/* Fills in the writes from the reads, in the proportions of another model. */
void model_estimate_writes(CostModel *model, const CostModel *like);

/* Where the model charges as much for the bytes as for the request. A volume with separate caps loses most there. */
uint64_t model_middle_size(const CostModel *model);

/* Two saturating jobs, the first with twice the weight of the second, beside a light reader. */
typedef struct Mix {
    const char *name;
    Pattern jobs[2];
} Mix;

typedef struct Trial {
    double used;  /* the vrate that the disk delivered */
    double split; /* of device time, first to second */
    bool holds;   /* both the weights and the reader's latency */
} Trial;

Trial trial_judge(const CostModel *model, const Mix *mix, const Window jobs[2], Window reader, Window reader_alone);

/* Below this, control costs more than it is worth. */
#define LOWEST_VRATE 0.35

/* The vrate to try first, from a trial without control. */
double vrate_to_start(Trial saturated);

/* The vrate to try after one has failed, as the nth failure of its mix. */
double vrate_after_failure(double vrate, Trial failed, unsigned failures);

/* A light reader beside a hog. */
typedef struct Price {
    double vrate;
    double p99;        /* the reader's */
    double throughput; /* of both, as a share of the raw disk's */
} Price;

/* The prices are in falling order of vrate. Returns the first one beyond which giving up throughput gains little
 * latency. */
size_t prices_find_plateau(const Price *prices, size_t count, double p99_alone);

/* The range that paging asks for, from the service's rate at falling vrates: alone, and beside a leak. */
typedef struct PagingPoint {
    double vrate, alone, beside_leak;
} PagingPoint;

/* More than *ret_useful does not help the service, and less than *ret_safe does not protect it better. */
void paging_find_bounds(const PagingPoint *points, size_t count, double *ret_safe, double *ret_useful);

/* Whether other disks that report this model can be trusted to be as fast. */
bool disk_model_is_telling(const Disk *disk);
