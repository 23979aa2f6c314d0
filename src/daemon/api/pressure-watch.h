#pragma once

/* Reading and watching pressure.
 *
 * A watch sleeps on a kernel trigger. The kernel says nothing when pressure ends, and now and then fires without cause,
 * so from a trigger on the watch samples the stall total once a window, until it is below the threshold again. Where
 * the kernel takes no trigger, it samples all the time. */

#include "daemon/api/polkit.h"
#include "daemon/api/subsystems.h"

typedef struct PressureWatches PressureWatches;

PressureWatches *pressure_watches_new(const Subsystems *all, Callers *callers);
void pressure_watches_free(PressureWatches *watches);

/* For those that wait for their slice, in case inotify missed it. */
void pressure_watches_retry(PressureWatches *watches);

/* GetPressure, WatchPressure and UnwatchPressure. */
int pressure_serve_get(PressureWatches *watches, sd_bus_message *call, sd_bus_error *error);
int pressure_serve_watch(PressureWatches *watches, sd_bus_message *call, sd_bus_error *error);
int pressure_serve_unwatch(PressureWatches *watches, sd_bus_message *call, sd_bus_error *error);
