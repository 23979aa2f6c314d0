#pragma once

/* What AutoTune= has learned of a disk, and what it is doing there. */

#include "base/dict.h"
#include "config/cost.h"

typedef enum Activity {
    ACTIVITY_NONE, /* it may set no ceiling */
    ACTIVITY_WATCHING,
    ACTIVITY_HOLDING,
    ACTIVITY_STANDING_BACK,
} Activity;

/* All zero for a disk that is not tuned. */
typedef struct TuningStatus {
    const char *confidence, *adjustment;
    unsigned adjustments; /* the capacity means nothing before the first */
    uint64_t adjusted_realtime;
    CostModel capacity;

    Activity activity;
    char *message, *flood, *victim; /* NULL unless it is holding or standing back */
    uint64_t held_bps, held_iops;   /* what the flood gets */
    unsigned holds;
} TuningStatus;

void tuning_status_clear(TuningStatus *status);
void tuning_status_copy(TuningStatus *to, const TuningStatus *from);
bool tuning_status_equal(const TuningStatus *a, const TuningStatus *b);

/* Adds its properties of the disk's bus object. */
void dict_put_tuning(Dict *report, const TuningStatus *status);
