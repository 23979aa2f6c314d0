#pragma once

/* Keeps the history of the units' memory. The slow tick feeds it. But no event tells that a leak is taking the free
 * memory, so while a large unit has much to lose, it also looks at the host's total as often as that could run out. */

#include "loop/timer.h"
#include "monitor/growth.h"
#include "monitor/sample.h"

typedef struct GrowthWatch GrowthWatch;

/* After each survey, with the bytes that are available without swap. Returns whether it wants to see the next change
 * soon. */
typedef bool (*GrowthSeen)(void *data, const Growth *growth, double available);

GrowthWatch *growth_watch_new(sd_event *event, const Host *host, GrowthSeen seen, void *data);
void growth_watch_free(GrowthWatch *watch);

/* For the slow tick, and for a new policy. */
void growth_watch_survey(GrowthWatch *watch);

/* For a sign that memory may change, such as a unit's start. */
void growth_watch_wake(GrowthWatch *watch);
