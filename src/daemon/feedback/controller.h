#pragma once

/* Decides when the managed disks are observed, and when the cgroups are counted for them. Observing starts with
 * I/O pressure or at a glance, and stops once a disk is calm. daemon/feedback/tuned-disk.h has what an observation
 * does. */

#include "daemon/disks.h"
#include "daemon/feedback/cache-guard.h"
#include "daemon/feedback/idle-class.h"
#include "daemon/feedback/ranks.h"
#include "daemon/feedback/recorder.h"
#include "daemon/managed-disk.h"
#include "daemon/storage.h"
#include "daemon/units.h"
#include "disk/plan.h"

typedef struct DiskController DiskController;

/* It reads the models of earlier boots, and so comes before the loop. */
DiskController *controller_new(sd_event *event, const Host *host, Disks *disks, Units *units, Workers *readers,
                               Storage *storage, Weights *weights, IdleClass *idle, Ranks *ranks, Recorder *recorder,
                               CacheGuard *cache, const Bindings *bindings);
void controller_free(DiskController *controller);

/* These are for the DiskCallbacks steer, configured and gone. */
void controller_steer(DiskController *controller, const Disk *disk, const DiskPlan *plan, Override *override);
void controller_restart_sample(DiskController *controller, const Disk *disk);
void controller_forget(DiskController *controller, const Disk *disk);

/* Someone may have deleted a saved model. This also happens by itself whenever a disk's tuning ends. */
void controller_reread_models(DiskController *controller);

/* A process that waits for asynchronous I/O does not count as stalled, so a queue can stand without any pressure. A
 * glance at the disks' counters finds it. The second function gives the longest time between two glances. */
void controller_glance(DiskController *controller);
uint64_t controller_glance_interval(const DiskController *controller);
/* A unit has started, which may be such a load. */
void controller_glance_soon(DiskController *controller);
