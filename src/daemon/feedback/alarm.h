#pragma once

/* Wakes the daemon while a resource may be short. A pressure trigger does that where the kernel gives one. Elsewhere,
 * a look at the host's counters every few seconds stands in for it. */

#include "loop/timer.h"
#include "monitor/sample.h"

/* While the shortage lasts, no two rings are further apart. */
#define ALARM_INTERVAL (4 * USEC_PER_SEC)

typedef struct Alarm Alarm;
/* Without a stall, the resource has merely been in use. */
typedef void (*AlarmRang)(void *data, bool has_stalled);

Alarm *alarm_new(sd_event *event, const Host *host, Resource resource, AlarmRang rang, void *data);
void alarm_free(Alarm *alarm);
