#pragma once

/* The truth about one disk. */

#include "disk/plan.h"

/* All zero for a disk that is not tuned. */
typedef struct TuningStatus {
    const char *confidence, *adjustment;
    uint64_t adjusted_realtime;
    bool learned;
    CostModel capacity;
} TuningStatus;

typedef struct DiskOutcome {
    const char *error;
    bool writing;
    bool stuck; /* a write, ours or not, has not returned for long */
    bool backing_off;
    bool lent;
    bool predicted; /* the plan was not carried out */
    bool adjusting; /* the write under way only moves a self-tuned ceiling */
    TuningStatus tuning;
} DiskOutcome;

/* The properties of the disk's bus object. */
GVariant *disk_report(const Disk *disk, const DiskState *state, const DiskPlan *plan, const DiskOutcome *outcome);

bool disk_report_has_bfq(GVariant *report);

/* Adds the disk to what the host knows of weights. */
void host_note_disk(Host *host, dev_t device, GVariant *report);

/* What a report should warn of. */
void disk_report_check(GVariant *report, GPtrArray *findings);
