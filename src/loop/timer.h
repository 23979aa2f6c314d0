#pragma once

#include <systemd/sd-event.h>

#include "base/basics.h"

/* A one-shot timer that starts out unset. */
sd_event_source *timer_new(sd_event *event, clockid_t clock, sd_event_time_handler_t handler, void *data);

/* An absolute time. NEVER unsets it. */
void timer_set(sd_event_source *timer, uint64_t when);

/* Only ever moves it forward. */
void timer_no_later_than(sd_event_source *timer, uint64_t when);
