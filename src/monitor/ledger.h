#pragma once

/* Decides when sightings make an incident, and when that has ended. Times are seconds on the monotonic clock. */

#include "monitor/incident.h"

typedef struct Ledger Ledger;

typedef struct LedgerCallbacks {
    /* Returns the new incident's number. */
    uint64_t (*number)(void *data);
    /* It has been seen for long enough, has been seen again, or has ended and is about to be freed. */
    void (*began)(void *data, const Incident *incident);
    void (*grew)(void *data, const Incident *incident);
    void (*ended)(void *data, const Incident *incident);
    /* Asks for a call of ledger_note_programs(). */
    void (*survey)(void *data, const char *cgroup, Measure measure);
} LedgerCallbacks;

Ledger *ledger_new(LedgerCallbacks callbacks, void *data);
void ledger_free(Ledger *ledger);

void ledger_note(Ledger *ledger, const Sighting *sighting, double now, uint64_t now_realtime);

/* Takes a result of processes_survey() for every incident that blames the cgroup. */
void ledger_note_programs(Ledger *ledger, const char *cgroup, Measure measure, GVariant *programs, double now);

/* Ends those that have not been seen for a while, or all for INFINITY. Returns when to call it again, or INFINITY. */
double ledger_expire(Ledger *ledger, double now);

/* Whether this cgroup has just been seen to take the resource from a service that matters, and that it does not
 * outrank. To hold much memory is no fault, so only a leak's forecast counts there. */
bool ledger_blames(const Ledger *ledger, Resource resource, const char *cgroup, double now);

/* The incident, or the beginnings of one, in which another unit hurts this one. */
const Incident *ledger_find(const Ledger *ledger, Resource resource, const char *victim);
