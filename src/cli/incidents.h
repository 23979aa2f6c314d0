#pragma once

/* Incidents, for people. */

#include "base/bus-util.h"

/* Those that are open or have ended since this time. It tells the user of a failure. */
int incidents_fetch(sd_bus *bus, uint64_t since, GPtrArray **ret);

/* One line, with the number and the times. */
void incident_show(GVariant *incident);

/* Both sides over time. */
void incident_draw(GVariant *incident);

/* For "slicectl status": those that are open, and how many have ended. */
void incidents_show_recent(const GPtrArray *incidents);
