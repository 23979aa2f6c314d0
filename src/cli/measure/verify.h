#pragma once

/* What the policy in force delivers, in scratch slices below workload.slice and system.slice. */

#include "cli/measure/measurement.h"

/* What two jobs get from the disk. */
typedef struct Contention {
    double split;      /* of two saturating jobs, workload to system */
    double reader_p99; /* in workload, beside a hog in system */
} Contention;

typedef struct Verification {
    bool compare, with_leak;
    uint64_t workload_weight, system_weight;
    double protected_share, firm_share; /* of RAM, for the workload */

    Window alone; /* the reader */
    double lone_iops, raw_iops;
    Contention controlled, uncontrolled;
    double cap_bps, capped_bps;
    double served, served_uncontrolled; /* the share of a service's requests, beside a leak */
} Verification;

#define VERIFY_LARGEST_FILE (4 * GIB)
#define VERIFY_MOST_WRITTEN (8 * GIB)

double verification_seconds(const Verification *verification);
int verification_measure(Measurement *measurement, Verification *verification);
