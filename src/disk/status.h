#pragma once

/* What is in force on one disk, and why that differs from the plan. */

#include "disk/plan.h"
#include "disk/tuning-status.h"

typedef struct DiskOutcome {
    const char *error;
    bool writing;
    bool stuck; /* a write, ours or not, has not returned for long */
    bool backing_off;
    bool lent;
    bool predicted;      /* the plan was not carried out */
    bool adjusting;      /* the write under way only moves a self-tuned ceiling */
    TuningStatus tuning; /* borrowed */
} DiskOutcome;

/* What shares out a disk by the weights. */
typedef enum WeightControl {
    WEIGHTS_NONE,
    WEIGHTS_IOCOST,
    WEIGHTS_BFQ,
} WeightControl;

/* It borrows the disk, the state, the plan and the tuning that it is made from. */
typedef struct DiskStatus {
    const Disk *disk;
    const DiskState *state;
    const DiskPlan *plan;
    Verdict verdict;
    GPtrArray *settings; /* of SettingStatus */
    TuningStatus tuning;
} DiskStatus;

DiskStatus disk_status(const Disk *disk, const DiskState *state, const DiskPlan *plan, const DiskOutcome *outcome);
void disk_status_clear(DiskStatus *status);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiskStatus, disk_status_clear)

/* For a program that has not written to the disk. Fills in the plan, and takes a self-tuned ceiling as right. */
DiskStatus disk_predict(const Disk *disk, DiskState *state, const Policy *policy, const Host *host, DiskPlan *ret_plan);

WeightControl disk_weight_control(const Disk *disk, const DiskState *state);
/* Adds the disk to what the host knows of weights. */
void host_note_disk(Host *host, const Disk *disk, const DiskState *state);

/* Adds what the operator should be told. */
void disk_status_check(const DiskStatus *status, GPtrArray *findings);

/* The properties of the disk's bus object. */
GVariant *disk_status_to_dict(const DiskStatus *status);
