#pragma once

/* The state machine of one unit. A run takes these steps, and the loop goes on while it waits:
 *
 *     observe --> plan --> apply --> read back --> ask where the members run
 *
 * Events only mark a unit as due. One that comes during a run leads to another. */

#include "base/backoff.h"
#include "daemon/paths.h"
#include "daemon/placer.h"
#include "loop/inotify.h"
#include "policy/binding.h"
#include "unit/status.h"

typedef struct ManagedUnit ManagedUnit;

/* What all units share. */
typedef struct UnitContext {
    const Host *host;
    JobQueue *jobs;
    Paths *paths;
    Inotify *inotify;
    const Placer *placer;
    const Bindings *bindings;

    Policy *policy;
    bool released;

    void (*became_due)(void *data, ManagedUnit *unit, uint64_t when);
    /* This may free the unit, and may come before managed_unit_run() returns. */
    void (*finished)(void *data, ManagedUnit *unit);
    void *data;
} UnitContext;

/* A unit's values and its members become due for different causes. */
typedef enum UnitPart {
    PART_VALUES,
    PART_MEMBERS,
    N_PARTS,
} UnitPart;

typedef struct PartState {
    uint64_t due;
    WatchSet *watches;
    Backoff backoff;
    char *error;
} PartState;

typedef struct UnitRun UnitRun;

struct ManagedUnit {
    const UnitContext *context;
    char *name;
    GPtrArray *targets, *settings; /* as bound last; the settings may be NULL */
    PartState parts[N_PARTS];
    UnitRun *run; /* NULL between runs */
    uint64_t first_seen;

    /* Adding a watch looks its path up, which for /etc may need the disk. So these are renewed only after an event. */
    WatchSet *etc_watches;
    bool etc_is_watched;

    uint64_t generation; /* of the last policy whose values have been applied and read back */
    GHashTable *paths;   /* that its last plan needed, as a set */
    bool awaits_paths, awaits_thaw;
    bool split;     /* see units_split() */
    bool rebound;   /* since its last run began */
    bool newborn;   /* see UnitInput */
    bool forgotten; /* by systemd, as of its last run */
    bool started;   /* by us; if it is inactive now, someone wants it so */

    UnitStatus status;
};

ManagedUnit *managed_unit_new(const UnitContext *context, const char *name);
void managed_unit_free(ManagedUnit *unit);

void managed_unit_mark(ManagedUnit *unit, UnitPart part, uint64_t when);
/* Makes it due at once, and forgets that it was stopped or that its repairs were slowed down. */
void managed_unit_start_over(ManagedUnit *unit);

/* For a unit for which inotify had no watches left. */
void managed_unit_mark_if_unwatched(ManagedUnit *unit);

/* Runs the parts that are due. */
void managed_unit_run(ManagedUnit *unit);

/* Whether it has, or may get, members to ask about. */
bool managed_unit_has_members(const ManagedUnit *unit);
/* Whether something is left to do that was asked for AT_ONCE. */
bool managed_unit_is_busy(const ManagedUnit *unit);
/* The first error of the last run, or NULL. */
const char *managed_unit_error(const ManagedUnit *unit);
