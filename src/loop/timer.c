#include "loop/timer.h"

sd_event_source *timer_new(sd_event *event, clockid_t clock, sd_event_time_handler_t handler, void *data) {
    sd_event_source *timer = NULL;

    /* Only a lack of memory can cause this, on which GLib aborts as well. */
    int r = sd_event_add_time(event, &timer, clock, NEVER, 1, handler, data);
    if (r < 0)
        g_error("cannot create a timer: %s", g_strerror(-r));
    sd_event_source_set_enabled(timer, SD_EVENT_OFF);
    return timer;
}

void timer_set(sd_event_source *timer, uint64_t when) {
    sd_event_source_set_time(timer, when);
    sd_event_source_set_enabled(timer, when == NEVER ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

void timer_no_later_than(sd_event_source *timer, uint64_t when) {
    uint64_t current = NEVER;

    if (sd_event_source_get_enabled(timer, NULL) > 0)
        sd_event_source_get_time(timer, &current);
    /* Among timers the earliest fires first, so a time in the past would starve the others. */
    when = MAX(when, now_monotonic());
    if (when < current)
        timer_set(timer, when);
}

sd_event_source *deferred_new(sd_event *event, sd_event_handler_t handler, void *data) {
    sd_event_source *deferred = NULL;
    int r = sd_event_add_defer(event, &deferred, handler, data);

    if (r < 0)
        g_error("cannot create an event source: %s", g_strerror(-r));
    sd_event_source_set_enabled(deferred, SD_EVENT_OFF);
    return deferred;
}

void deferred_schedule(sd_event_source *deferred) {
    sd_event_source_set_enabled(deferred, SD_EVENT_ONESHOT);
}

int io_source_new(sd_event *event, int *fd, uint32_t events, sd_event_io_handler_t handler, void *data,
                  sd_event_source **ret) {
    int r = sd_event_add_io(event, ret, *fd, events, handler, data);
    if (r < 0)
        return r;
    sd_event_source_set_io_fd_own(*ret, true);
    steal_fd(fd);
    return 0;
}
