#pragma once

/* One device that may get a ceiling. This reads its counters for the judge and the ceiling, and turns their decisions
 * into an override, or into moving caps. With AutoTune=no there is only the judge. */

#include "control/ceiling.h"
#include "control/yield.h"
#include "daemon/feedback/cap-writer.h"
#include "daemon/managed-disk.h"
#include "disk/layer.h"
#include "disk/location.h"
#include "disk/stats.h"
#include "monitor/sighting.h"

typedef struct TunedDisk {
    const ManagedDisk *managed;
    Ceiling ceiling;
    Yielding yielding;
    AutoTune mode;
    CostModel base;

    uint64_t due;           /* of the next observation; NEVER while it is asleep */
    uint64_t pressed_until; /* it stays awake for so long after I/O pressure */
    uint64_t last_used;
    Traffic traffic;
    DiskCost cost;
    bool is_rationed;
    uint64_t pinned_vrate; /* for as long as the ceiling lasts */

    /* For daemon/feedback/levers.h. */
    CapWriter *writer; /* NULL if its lever is IOCost */
    Caps caps;
    Location *beneath; /* NULL unless it is a layer */
    const LayerFault *fault;
    double claim_until, suspect_until;
    bool is_witness; /* what happens on its stack is recorded here */

    dev_t shares_cap_with; /* a flooded disk that its users wait for, or 0 */
    /* While a census is being counted. */
    Frame *frame;
    GPtrArray *users;

    TuningStatus status;
    unsigned saved_adjustments;
    uint64_t next_save;
} TunedDisk;

TunedDisk *tuned_disk_new(const ManagedDisk *managed, Estimate estimate, CapWriter *writer);
void tuned_disk_free(TunedDisk *disk);

/* Begins an observation, and drops the one that is under way. */
void tuned_disk_wake(TunedDisk *disk);
/* While it is asleep: wakes it if it has been in use, or with any_use, if it has done anything at all. */
void tuned_disk_glance(TunedDisk *disk, bool any_use);

/* Takes in a list of DiskUser, and the disk's traffic in the same time. */
void tuned_disk_count(TunedDisk *disk, const GPtrArray *users, Traffic traffic);

/* The share of the time in which requests had to wait, in the disk or for its ceiling. */
double tuned_disk_fullness(const TunedDisk *disk, Traffic traffic);

/* What the controller knows and does, for the record of incidents. It borrows from the disk. */
Roles tuned_disk_roles(const TunedDisk *disk);

/* Ends the observation and begins the next, or falls asleep. Returns whether the override has changed. */
bool tuned_disk_observe(TunedDisk *disk);

/* Follows the disk's plan, and fills in the override. */
void tuned_disk_steer(TunedDisk *disk, bool may_hold, Override *override);
