#pragma once

/* The truth about one disk. */

#include "policy/disk-plan.h"

typedef struct DiskOutcome {
    const char *error;
    bool writing;
    bool stuck; /* a write has not returned for long */
    bool backing_off;
    bool lent;
    bool predicted; /* the plan was not carried out */
} DiskOutcome;

/* The properties of the disk's bus object. */
GVariant *disk_report(const Disk *disk, const DiskState *state, const DiskPlan *plan, const DiskOutcome *outcome);

bool disk_report_has_bfq(GVariant *report);

/* Adds the disk to what the host knows of weights. */
void host_note_disk(Host *host, dev_t device, GVariant *report);

/* What a report should warn of. */
void disk_report_check(GVariant *report, GPtrArray *findings);
