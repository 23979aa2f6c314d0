#pragma once

/* Carries out OnPressure=: freezes or kills the culprit of an incident that sharing has not ended. */

#include "daemon/feedback/recorder.h"
#include "daemon/freezer.h"
#include "policy/binding.h"

typedef struct Enforcer Enforcer;

/* A unit will be killed after so much time. */
typedef void (*KillWarning)(void *data, const char *unit, const char *cgroup, uint64_t usec);

Enforcer *enforcer_new(sd_event *event, const Host *host, JobQueue *jobs, const Bindings *bindings, Freezer *freezer,
                       Recorder *recorder, KillWarning warn, void *data);
/* The freezer has to be freed first. */
void enforcer_free(Enforcer *enforcer);

void enforcer_set_released(Enforcer *enforcer, bool released);

/* For each sighting that belongs to an open incident. */
void enforcer_note(Enforcer *enforcer, const Sighting *sighting, bool is_leak);

bool enforcer_may_kill(const Enforcer *enforcer, const char *cgroup);
/* Kills the culprit at once, if it may. */
void enforcer_end_leak(Enforcer *enforcer, const Sighting *sighting);

/* A unit that starts again must not be killed for what it did before. */
void enforcer_note_departure(Enforcer *enforcer, const char *cgroup);
