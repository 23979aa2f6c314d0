#pragma once

/* Keeps cgroups frozen, each until its time is up, systemd has a job for a unit in it, or the daemon ends. */

#include "base/reason.h"
#include "loop/timer.h"
#include "unit/job.h"
#include "unit/roster.h"

#define LONGEST_FREEZE (USEC_PER_DAY)

typedef struct Freezer Freezer;

/* It thaws what an earlier daemon has left. */
Freezer *freezer_new(sd_event *event, const Host *host, JobQueue *jobs, const Roster *roster);
void freezer_free(Freezer *freezer);

/* Freezes all of these cgroups or none, or gives them a new end. The error is a sentence. "done" is called in any case,
 * perhaps before this returns, and at the latest when the freezer is freed. */
void freezer_freeze(Freezer *freezer, const GPtrArray *cgroups, uint64_t usec, JobDone done, void *owner);

/* Thaws what is frozen within a cgroup, and returns how many that were. The cause is for the log, and may be NULL. */
unsigned freezer_thaw(Freezer *freezer, const char *cgroup, const char *cause);

/* When its freeze ends, on the monotonic clock, or 0 if it has none. */
uint64_t freezer_end_of(const Freezer *freezer, const char *cgroup);

/* A frozen unit could not carry out a stop, a restart or a reload. */
void freezer_note_job(Freezer *freezer, const char *unit);

/* A service that is born frozen would run into its start timeout, and systemd may wait for it meanwhile. */
void freezer_note_start(Freezer *freezer, const char *unit);

/* While the host is released, nothing is frozen. */
void freezer_set_restraint(Freezer *freezer, Reason restraint);

/* Dictionaries with unit, cgroup and remaining-usec. */
GPtrArray *freezer_list(Freezer *freezer);
