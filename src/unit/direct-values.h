#pragma once

/* Values that a runtime or the administrator has written straight to a unit's cgroup. systemd knows nothing of them,
 * and writes its own over them whenever it applies that unit again. So a job notes them before it asks systemd for a
 * change, and puts them back afterwards. */

#include "host/host.h"
#include "unit/job.h"

typedef struct DirectValues DirectValues;

/* Notes those of the unit in one cgroup. NULL stands for all units, as a daemon-reload or a change of the enabled
 * controllers needs it; jobs that overlap then share the notes. */
Task direct_values_note_task(const Host *host, const char *cgroup, DirectValues **slot);

/* Puts them back and empties the slot, which may be empty already. */
Task direct_values_restore_task(DirectValues **slot);

/* The same without asking systemd, for a job that has failed. */
void direct_values_release(DirectValues **slot);
