#pragma once

/* Reading and watching pressure.
 *
 * A watch sleeps on a kernel trigger. The kernel says nothing when pressure ends, and now and then fires without cause,
 * so from a trigger on the watch samples the stall total once a window, until it is below the threshold again. Where
 * the kernel takes no trigger, it samples all the time. */

#include "daemon/manager.h"

PressureWatches *pressure_watches_new(Manager *manager);
void pressure_watches_free(PressureWatches *watches);

/* For those that wait for their slice, in case inotify missed it. */
void pressure_watches_retry(PressureWatches *watches);

/* Their user data is the Manager. */
int method_get_pressure(sd_bus_message *call, void *data, sd_bus_error *error);
int method_watch_pressure(sd_bus_message *call, void *data, sd_bus_error *error);
int method_unwatch_pressure(sd_bus_message *call, void *data, sd_bus_error *error);
