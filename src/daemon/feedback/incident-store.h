#pragma once

/* The newest incidents, as dictionaries. A worker of its own appends them to the log, so a full or stalled disk holds
 * up neither the loop nor a change of the policy. */

#include "loop/timer.h"

typedef struct IncidentStore IncidentStore;

/* It reads the log, and so comes before the loop. */
IncidentStore *incident_store_new(sd_event *event);

/* Leaves what is not stored yet under /run, for the next start. */
void incident_store_free(IncidentStore *store);

uint64_t incident_store_next_id(IncidentStore *store);

/* Adds an incident, or replaces the one of its ID. An open one is stored ever more rarely as it goes on. */
void incident_store_put(IncidentStore *store, GVariant *incident);

/* For the slow tick, after a write that has failed or a start with a damaged log. */
void incident_store_retry(IncidentStore *store);

/* Those that are open or have ended since this time on CLOCK_REALTIME, the oldest first. They stay the store's. */
GPtrArray *incident_store_list(const IncidentStore *store, uint64_t since);

/* What was wrong with the log when the daemon started. */
const GPtrArray *incident_store_findings(const IncidentStore *store);
