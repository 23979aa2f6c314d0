#pragma once

/* Feeds each disk's tuner. Sampling starts with I/O pressure, and stops once a disk is calm. */

#include "daemon/disks.h"
#include "disk/status.h"

/* Starts, restarts or ends the disk's tuning to fit a plan, and puts its ceiling in the disk's state. */
void tuning_follow_plan(ManagedDisk *disk, const DiskPlan *plan);
void tuning_free(Tuning *tuning);

/* The disk's settings have just changed, so a sample starts here. */
void tuning_restart_sample(ManagedDisk *disk);

TuningStatus tuning_status(const ManagedDisk *disk);

/* Takes the samples that are due. */
void tuning_sample(Manager *manager);

/* For the slow tick. A process that waits for asynchronous I/O does not count as stalled, so a queue can stand without
 * any pressure. */
void tuning_glance(Manager *manager);

/* The longest that the tick may wait. */
uint64_t tuning_glance_interval(const Manager *manager);
