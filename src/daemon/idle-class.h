#pragma once

/* Keeps ionice working. IOCost knows no classes, so a cgroup whose I/O all has the idle class gets the least weight. */

#include "daemon/units.h"
#include "loop/worker.h"

typedef struct IdleClass IdleClass;

IdleClass *idle_class_new(sd_event *event, const Host *host, Workers *readers, Units *units);
void idle_class_free(IdleClass *idle);

/* Nothing yields while the host is released. */
void idle_class_set_released(IdleClass *idle, bool released);

/* A unit has started. If it has the class from the start, it yields before anybody has to wait for it. */
void idle_class_note_start(IdleClass *idle, const char *cgroup);

/* Marks those in a list of DiskUser that yield, and looks into the ones that might. */
void idle_class_mark_users(IdleClass *idle, GPtrArray *users);

/* Whether a cgroup yields, and whether its I/O has the class, even if a weight keeps it from yielding. */
bool idle_class_has(const IdleClass *idle, const char *cgroup);
bool idle_class_is_seen_in(const IdleClass *idle, const char *cgroup);

/* Takes the slices that yield for now, as a set of least_weight_entry(). */
void idle_class_set_slices(IdleClass *idle, GHashTable *slices);

/* The same for the services that yield the CPUs for a command, as a set of least_cpu_weight_entry(). */
void idle_class_set_commands(IdleClass *idle, GHashTable *commands);

/* For the slow tick, and for a change of disks: looks at all that yield again. */
void idle_class_review(IdleClass *idle);
