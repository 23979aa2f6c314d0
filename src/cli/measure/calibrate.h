#pragma once

/* A calibration: the model from lone jobs, then the QoS from jobs that contend. */

#include "cli/measure/fill.h"

/* In seconds. */
typedef struct Pace {
    double total;
    uint64_t largest_file;
    double most_written;
    FillPlan fill;
    double window, longest_run; /* for one number of the model */
    double trial_window, price_window;
    double search_ends;
} Pace;

extern const Pace quick_pace, thorough_pace;

/* What --memory adds. */
#define PAGING_SECONDS 75

typedef enum SolutionId {
    SOLUTION_ISOLATION,
    SOLUTION_ISOLATED_BANDWIDTH,
    SOLUTION_BANDWIDTH,
    SOLUTION_NAIVE,
    N_SOLUTIONS,
} SolutionId;

extern const char *const solution_names[N_SOLUTIONS + 1];

#define PRICES_MAX 5

typedef struct Calibration {
    const Pace *pace;
    uint64_t promised_iops, promised_bps;
    bool with_paging;

    CostModel model;
    CostQos qos[N_SOLUTIONS];
    Price solutions[N_SOLUTIONS], uncontrolled;
    Price curve[PRICES_MAX]; /* in falling order of vrate */
    size_t curve_points;
    Window reader_alone;
    uint64_t middle_size;
    double middle_share; /* of the raw disk's throughput, under isolated-bandwidth */
    GPtrArray *findings;

    ScratchSlice *light, *heavy, *reader; /* weighted 100, 200 and 500 */
} Calibration;

/* From this share of the time on, a CPU that the hypervisor holds back looks like a slow disk. */
#define NOTABLE_LOST_TIME 0.05

int calibration_spoil_by_lost_time(Measurement *measurement, double share);

/* The steps, in order. */
int calibrate_model(Measurement *measurement, Calibration *calibration);
int calibrate_search(Measurement *measurement, Calibration *calibration);
int calibrate_paging(Measurement *measurement, Calibration *calibration);
int calibrate_prices(Measurement *measurement, Calibration *calibration);
