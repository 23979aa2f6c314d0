#pragma once

#include <systemd/sd-event.h>

#include "base/basics.h"

/* A due time that means that someone is waiting for it. */
#define AT_ONCE 0
/* How long to let a burst of events pass, among them the echo of our own writes. */
#define SETTLE_DELAY (50 * USEC_PER_MSEC)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_event, sd_event_unref)

/* A one-shot timer that starts out unset. */
sd_event_source *timer_new(sd_event *event, clockid_t clock, sd_event_time_handler_t handler, void *data);

/* An absolute time. NEVER unsets it. */
void timer_set(sd_event_source *timer, uint64_t when);

/* Sets the timer unless it is already set to fire earlier. */
void timer_no_later_than(sd_event_source *timer, uint64_t when);

/* A handler that runs in a later turn of the loop, once after each call of deferred_schedule(). A timer that is set to
 * the present would do the same, but the process may fall asleep until its interrupt comes. */
sd_event_source *deferred_new(sd_event *event, sd_event_handler_t handler, void *data);
void deferred_schedule(sd_event_source *deferred);

/* Watches a descriptor. On success the source owns it, and *fd is unset. */
int io_source_new(sd_event *event, int *fd, uint32_t events, sd_event_io_handler_t handler, void *data,
                  sd_event_source **ret);
