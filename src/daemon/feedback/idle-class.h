#pragma once

/* Keeps ionice working. IOCost knows no classes, so a cgroup whose I/O all has the idle class gets the least weight. */

#include "daemon/feedback/weights.h"
#include "daemon/units.h"
#include "loop/worker.h"

typedef struct IdleClass IdleClass;

IdleClass *idle_class_new(sd_event *event, const Host *host, Workers *readers, Units *units, Weights *weights);
void idle_class_free(IdleClass *idle);

/* A unit has started. If it has the class from the start, it yields before anybody has to wait for it. */
void idle_class_note_start(IdleClass *idle, const char *cgroup);

/* Looks into those in a list of DiskUser that might have the class. */
void idle_class_look_at_users(IdleClass *idle, const GPtrArray *users);

/* Whether a cgroup's I/O has the class, even if a weight keeps it from yielding. */
bool idle_class_is_seen_in(const IdleClass *idle, const char *cgroup);

/* For the slow tick, and for a change of disks: looks at all that yield again. */
void idle_class_review(IdleClass *idle);
