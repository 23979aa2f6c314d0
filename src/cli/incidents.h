#pragma once

/* Incidents, for people. */

#include "base/bus-util.h"
#include "cli/verbs.h"

/* In microseconds of CLOCK_REALTIME. */
typedef struct Period {
    uint64_t since, until;
} Period;

/* From --since and --until. Without the first, it has this length. It tells the user of a fault. */
bool period_parse(const Invocation *invocation, uint64_t length, Period *ret);
bool period_holds(Period period, GVariant *incident);

/* Root reads what is stored while the daemon is not running. */
bool record_is_read_from_files(sd_bus **bus);

/* From the daemon or from the files, with findings about damage. It connects unless the bus is there already. */
int incidents_load(sd_bus **bus, uint64_t since, GPtrArray *findings, GPtrArray **ret);

/* Dictionaries, one for each cause. The daemon may observe although its files say otherwise by now, so it has to tell.
 */
GPtrArray *incidents_sum_up(const GPtrArray *incidents, bool observes);

/* Those that are open or have ended since this time. It tells the user of a failure. */
int incidents_fetch(sd_bus *bus, uint64_t since, GPtrArray **ret);

/* One paragraph, with the number and the times. */
void incident_show(GVariant *incident);

/* Both sides over time. */
void incident_draw(GVariant *incident);

/* For "slicectl status": those that are open, and how many have ended. */
void incidents_show_recent(const GPtrArray *incidents);
