#pragma once

/* What the bus API serves. The manager owns all of it. */

#include "daemon/feedback/idle-class.h"
#include "daemon/feedback/recorder.h"
#include "daemon/follower.h"
#include "daemon/freezer.h"
#include "daemon/placer.h"
#include "daemon/status.h"
#include "host/detect.h"

typedef struct Subsystems {
    sd_event *event;
    sd_bus *bus;
    Host *host;
    Inotify *inotify;
    Workers *readers;
    JobQueue *jobs;

    Paths *paths;
    Placer *placer;
    PolicyStore *store;
    Follower *follower;
    Bindings *bindings;
    Units *units;
    Targets *targets;
    Disks *disks;
    Weights *weights;
    IdleClass *idle;
    Recorder *recorder;
    Courier *courier;
    Freezer *freezer;
    Status *status;
} Subsystems;

/* Whether nothing is under way that anyone should wait for. */
static inline bool subsystems_are_settled(const Subsystems *all) {
    return units_are_settled(all->units, NULL) && !placer_is_busy(all->placer) && !follower_is_busy(all->follower) &&
           disks_are_settled(all->disks) && !paths_are_busy(all->paths, NULL);
}

/* Percentages follow the amount of RAM, which can change without an event. */
static inline void subsystems_follow_memory(const Subsystems *all) {
    if (!host_probe_memory(all->host))
        return;
    policy_store_recheck(all->store);
    units_mark_all(all->units);
}
