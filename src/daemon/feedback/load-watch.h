#pragma once

/* Samples the cgroups' use of memory or of the CPUs for as long as the host is short of that, and waits for an alarm
 * otherwise. */

#include "loop/timer.h"
#include "monitor/usage.h"

typedef struct LoadWatch LoadWatch;
/* Returns whether it wants more frames even if the pressure is over. NULL says that the watch goes to sleep. */
typedef bool (*LoadSeen)(void *data, Frame *frame);

LoadWatch *load_watch_new(sd_event *event, const Host *host, Resource resource, LoadSeen seen, void *data);
void load_watch_free(LoadWatch *watch);

/* From within the callback: the next frame is to come soon. */
void load_watch_hurry(LoadWatch *watch);

/* Pressure is about to begin, and the next frame must not wait, whatever it costs. */
void load_watch_wake(LoadWatch *watch);
