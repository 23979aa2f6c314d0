#pragma once

/* The units that the policy names, and those that still hold values of an earlier one. This decides when each of them
 * runs; daemon/managed-unit.h has what a run does. */

#include "daemon/paths.h"
#include "daemon/placer.h"
#include "loop/inotify.h"
#include "policy/binding.h"
#include "unit/job.h"
#include "unit/status.h"

typedef struct Units Units;

typedef struct UnitCallbacks {
    /* After each run. The status is NULL unless the unit is a slice with settings of its own. */
    void (*ran)(void *data, const char *name, const UnitStatus *status, bool findings_changed);
    /* A unit that this target stands for has run, come or gone. */
    void (*target_touched)(void *data, const char *target);
    /* A protected unit has gained its first process, or lost its last. */
    void (*population_changed)(void *data);
} UnitCallbacks;

Units *units_new(sd_event *event, const Host *host, JobQueue *jobs, Paths *paths, Inotify *inotify,
                 const Placer *placer, const Bindings *bindings, UnitCallbacks callbacks, void *data);
void units_free(Units *units);

/* Adds the policy's new units, and makes those due whose settings differ. The bindings have the policy already. */
void units_set_policy(Units *units, const Policy *policy, bool released, bool afresh);

/* The same for one unit whose binding may have changed. A new one has just started. */
void units_follow(Units *units, const char *name, bool is_new);

/* For a caller who waits: the unit starts over, ahead of all others. The name may be NULL. */
void units_refresh(Units *units, const char *name);

/* Gives a slice's units the io controller, so that they share a disk by their weights. All splits end some minutes
 * after the last call of either function, because a split keeps a user's slice from stopping. */
void units_split(Units *units, const char *slice);
void units_keep_splits(Units *units);

/* These make units due at once. */
void units_mark_all(Units *units);
void units_mark_members(Units *units);
void units_mark_with_keys(Units *units, uint64_t key_mask);
void units_mark_users_of(Units *units, const char *path);
/* Those for which inotify had no watches left. */
void units_mark_unwatched(Units *units);

/* Forgets the paths that neither the policy nor a unit needs. */
void units_prune_paths(Units *units);

/* Whether the unit has read back this generation of the policy. One that is not managed has. */
bool units_have_reached(const Units *units, const char *name, uint64_t generation);
/* Whether nothing is left that was asked for AT_ONCE, in this unit or in any if the name is NULL. */
bool units_are_settled(const Units *units, const char *name);

/* Both give NULL for a unit that is not managed. */
const UnitStatus *units_status(const Units *units, const char *name);
const char *units_error(const Units *units, const char *name);

/* Of ManagedUnit. */
GPtrArray *units_list(const Units *units);

void units_list_findings(const Units *units, GPtrArray *findings);
