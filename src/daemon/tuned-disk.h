#pragma once

/* One managed disk. This reads its counters for its guard, and turns the guard's decisions into an override. With
 * AutoTune=no it only tells when the disk is in use. */

#include "control/guard.h"
#include "control/yield.h"
#include "daemon/managed-disk.h"
#include "disk/stats.h"
#include "monitor/sighting.h"

typedef struct TunedDisk {
    const ManagedDisk *managed;
    Guard guard;
    Yielding yielding;
    AutoTune mode;
    CostModel base;

    uint64_t due;           /* of the next observation; NEVER while it is asleep */
    uint64_t pressed_until; /* it stays awake for so long after I/O pressure */
    uint64_t last_used;
    bool busy; /* nearly all of the time, in the last observation */
    Traffic traffic;
    DiskCost cost;
    uint64_t pinned_vrate; /* for as long as the ceiling lasts */

    TuningStatus status;
    unsigned saved_adjustments;
    uint64_t next_save;
} TunedDisk;

TunedDisk *tuned_disk_new(const ManagedDisk *managed, Estimate estimate);
void tuned_disk_free(TunedDisk *disk);

/* Begins an observation, and drops the one that is under way. */
void tuned_disk_wake(TunedDisk *disk);
/* While it is asleep: wakes it if it has been in use, or with any_use, if it has done anything at all. */
void tuned_disk_glance(TunedDisk *disk, bool any_use);

/* Takes in a list of DiskUser. Returns the name of a slice whose units have to be told apart, since the flood is among
 * them, or NULL. It borrows that from the list. */
const char *tuned_disk_count(TunedDisk *disk, const GPtrArray *users);

/* What the controller knows and does, for the record of incidents. It borrows from the disk. */
Roles tuned_disk_roles(const TunedDisk *disk);

/* Ends the observation and begins the next, or falls asleep. Returns whether the override has changed. */
bool tuned_disk_observe(TunedDisk *disk);

/* Follows the disk's plan, and fills in the override. */
void tuned_disk_steer(TunedDisk *disk, Override *override);
