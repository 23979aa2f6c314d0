#include "daemon/feedback/alarm.h"

#include <sys/epoll.h>

#include "base/files.h"
#include "base/text.h"
#include "host/pressure.h"

#define WINDOW (2 * USEC_PER_SEC)

/* The host's pressure is a mean over its busy CPUs, so one stalled unit shows only in part. Dropping a service's clean
 * cache takes the kernel very little time. Most hosts have a little CPU pressure at all times. */
static const uint64_t thresholds[N_RESOURCES] = {
    [RESOURCE_CPU] = 200 * USEC_PER_MSEC, [RESOURCE_MEMORY] = 2 * USEC_PER_MSEC, [RESOURCE_IO] = 100 * USEC_PER_MSEC};

struct Alarm {
    Resource resource;
    AlarmRang rang;
    void *data;
    sd_event_source *trigger, *timer;
    uint64_t count;
};

static bool has_more_tasks_than_cpus(void) {
    g_autofree char *text = attribute_read("/proc", "stat");
    uint64_t running = 0, cpus = 0;

    for (const char *line = text; line && (line = strstr(line + 1, "\ncpu"));)
        cpus++;
    /* One of them is the daemon. */
    return text_find_number(text, "procs_running", &running) && running > cpus + 1;
}

static bool shows_signs(Alarm *alarm) {
    if (alarm->resource == RESOURCE_CPU)
        return has_more_tasks_than_cpus();

    g_autofree char *text = attribute_read("/proc", "vmstat");
    uint64_t before = alarm->count;

    alarm->count = text_sum_numbers(text, alarm->resource == RESOURCE_IO ? STRINGS("pgpgin", "pgpgout")
                                                                         : STRINGS("pgscan_anon", "pgscan_file"));
    return alarm->count > before;
}

/* All alarms look at the same moments, so that one wake-up serves them. */
static void look_again(Alarm *alarm) {
    timer_set(alarm->timer, (now_monotonic() / ALARM_INTERVAL + 1) * ALARM_INTERVAL);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    Alarm *alarm = data;

    look_again(alarm);
    if (shows_signs(alarm))
        alarm->rang(alarm->data, false);
    return 0;
}

static void do_without_trigger(Alarm *alarm) {
    alarm->trigger = sd_event_source_disable_unref(alarm->trigger);
    shows_signs(alarm);
    look_again(alarm);
}

static int on_trigger(sd_event_source *source, int fd, uint32_t events, void *data) {
    Alarm *alarm = data;

    if (events & EPOLLERR)
        do_without_trigger(alarm);
    else
        alarm->rang(alarm->data, true);
    return 0;
}

Alarm *alarm_new(sd_event *event, const Host *host, Resource resource, AlarmRang rang, void *data) {
    Alarm *alarm = g_new(Alarm, 1);
    g_autofree char *file = pressure_file(host, NULL, pressure_resources[resource]);
    auto_close int fd = host->pressure ? pressure_open_trigger(file, "some", thresholds[resource], WINDOW) : -1;

    *alarm = (Alarm){resource, rang, data, .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, alarm)};
    if (fd < 0 || io_source_new(event, &fd, EPOLLPRI, on_trigger, alarm, &alarm->trigger) < 0)
        do_without_trigger(alarm);
    return alarm;
}

void alarm_free(Alarm *alarm) {
    sd_event_source_disable_unref(alarm->trigger);
    sd_event_source_disable_unref(alarm->timer);
    g_free(alarm);
}
