#pragma once

/* Keeps the roster up to date. inotify tells of each cgroup that comes or goes in a slice, and a worker looks up the
 * names of containers. */

#include "loop/inotify.h"
#include "loop/worker.h"
#include "unit/roster.h"

typedef struct Follower Follower;

typedef struct FollowerCallbacks {
    /* A unit has come, gone or got a name. It is new if it has just started. */
    void (*changed)(void *data, const char *unit, bool is_new);
    /* A unit is about to leave the roster. This comes before changed(). */
    void (*leaving)(void *data, const Resident *resident);
    /* After one or more of those, and after each search for names. */
    void (*progressed)(void *data);
} FollowerCallbacks;

/* It knows what runs now, and makes no callback for that. */
Follower *follower_new(sd_event *event, const Host *host, Inotify *inotify, Workers *readers,
                       FollowerCallbacks callbacks, void *data);
void follower_free(Follower *follower);

const Roster *follower_roster(const Follower *follower);

/* Events are left to settle for a moment. This takes them in now, for a caller who may just have started a unit. */
void follower_flush(Follower *follower);

/* Nothing tells of a container's new name, so this looks them all up again. */
void follower_refresh_names(Follower *follower);

/* For the slow tick: looks at the slices for which inotify had no watches left. */
void follower_catch_up(Follower *follower);

/* Whether names are being looked up, and that has not yet taken so long that nobody should wait for it. */
bool follower_is_busy(const Follower *follower);
