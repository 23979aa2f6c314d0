#pragma once

/* Acts on the history of growth: warns of a slow leak, points the kernel's OOM killer at the right unit, and has a leak
 * ended where OnPressure=kill allows that. */

#include "daemon/feedback/enforcer.h"
#include "daemon/feedback/growth-watch.h"
#include "daemon/feedback/ranks.h"

typedef struct OomGuard OomGuard;

/* A unit is taking the memory fast, and the kernel will soon have to reclaim some. */
typedef void (*LeakAhead)(void *data);

OomGuard *oom_guard_new(sd_event *event, const Host *host, const Bindings *bindings, const Roster *roster, Ranks *ranks,
                        Recorder *recorder, Enforcer *enforcer, LeakAhead warn, void *data);
void oom_guard_free(OomGuard *guard);

GrowthWatch *oom_guard_watch(const OomGuard *guard);

/* The cgroup that is using up the memory, or NULL. The second gives it only if it is certain enough for a kill. */
const char *oom_guard_grower(const OomGuard *guard);
const char *oom_guard_leak(const OomGuard *guard);

/* For each new policy. */
void oom_guard_set_released(OomGuard *guard, bool released);

/* This unit's growth hurts a service, and has no swap to go to. */
void oom_guard_note_harm(OomGuard *guard, const char *leak, const char *victim, double stall);
