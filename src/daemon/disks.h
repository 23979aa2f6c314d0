#pragma once

/* Every disk that udev knows. */

#include "base/backoff.h"
#include "daemon/manager.h"
#include "disk/plan.h"
#include "loop/worker.h"

#define DISK_OBJECTS SLICED_PATH "/disk"

typedef struct Tuning Tuning;

typedef struct ManagedDisk {
    BusObject object;
    Manager *manager;
    Disk *disk;
    DiskState state;
    uint64_t due;

    Child *scout, *writer; /* one at a time */
    uint64_t child_deadline;
    bool answers;    /* a child has just come back */
    Knobs attempted; /* what the last write was to reach */
    bool reached;
    Backoff backoff;
    char *error;

    Tuning *tuning; /* NULL with AutoTune=no */
    sd_event_source *loan, *loan_timer;
    GPtrArray *findings;
} ManagedDisk;

void managed_disk_free(ManagedDisk *disk);

/* Starts to follow udev, then takes in the disks that are there. */
int disks_start(Manager *manager);

/* The monitor drops events without a word when its buffer is full. */
void disks_rescan(Manager *manager);

/* By kernel name, node or link. */
ManagedDisk *disks_find(const Manager *manager, const char *name);

void disk_mark(ManagedDisk *disk, uint64_t when);
void disk_start_over(ManagedDisk *disk);
void disks_mark_all(Manager *manager, uint64_t when);

/* In disk-reconcile.c. */
void disks_reconcile(Manager *manager);
bool disk_busy(const ManagedDisk *disk);
bool disk_stuck(const ManagedDisk *disk);
bool disks_busy(const Manager *manager);

/* In disk-loan.c. Lending returns a descriptor; when its last copy closes, or the time is up, the settings return. */
int disk_lend(ManagedDisk *disk, uint64_t usec, sd_bus_error *error);
void disk_end_loan(ManagedDisk *disk);
