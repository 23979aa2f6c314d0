#pragma once

/* Writes the scratch file from its start: unwritten blocks are read without touching the disk. */

#include "cli/measure/measurement.h"

typedef struct FillPlan {
    double shortest, longest; /* seconds */
    double window;
    double most_bytes;
} FillPlan;

typedef struct Fill {
    double bps; /* at the end */
    bool cache_ran_out;
    Drop drop;
} Fill;

/* Sets the area's extent. The job is left running, so that a write cache stays full for the next one. */
int fill_scratch_file(Measurement *measurement, const ScratchSlice *scratch, const FillPlan *plan, Fill *ret);
