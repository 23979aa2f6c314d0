#include "daemon/feedback/load-watch.h"

#include <time.h>

#include "daemon/feedback/alarm.h"

#define LINGER (ALARM_INTERVAL + USEC_PER_SEC)

/* Sampling takes a hundredth of a CPU at most, unless it is hurried. */
#define SHORTEST_INTERVAL (2 * USEC_PER_SEC)
#define INTERVAL_PER_COST 100
/* A leak is told by its rise over several frames, and forgotten after a minute without one. */
#define LONGEST_INTERVAL (30 * USEC_PER_SEC)

/* A fast leak takes within seconds what its victim needs minutes to get back. So when pressure begins, or while a fast
 * leak has no victim yet, the host is sampled HURRY times as often for HURRIED_FRAMES more frames. After LONGEST_HURRY
 * frames that is not renewed. */
#define FAST_LEAK 0.005 /* of the RAM, in a second */
#define HURRIED_FRAMES 4
#define LONGEST_HURRY 16
#define HURRY 6
#define SHORTEST_FRAME (100 * USEC_PER_MSEC)

struct LoadWatch {
    const Host *host;
    Resource resource;
    unsigned frames, hurry_until;
    LoadSeen seen;
    void *data;
    Alarm *alarm;
    sd_event_source *timer;
    uint64_t alarmed;
    Sample *sample; /* NULL while it sleeps */
};

static void take_sample(LoadWatch *watch) {
    g_autoptr(Sample) before = watch->sample;
    clock_t began = clock();

    watch->sample = sample_take_load(watch->host, watch->resource, before);
    uint64_t cost = (uint64_t)(clock() - began) * USEC_PER_SEC / CLOCKS_PER_SEC;
    g_autoptr(Frame) frame = before ? frame_new(before, watch->sample, NULL, false) : NULL;
    bool wanted = frame && watch->seen(watch->data, frame);

    if (!wanted && now_monotonic() > watch->alarmed + LINGER) {
        g_clear_pointer(&watch->sample, sample_unref);
        watch->seen(watch->data, NULL);
        return;
    }
    bool threatens = frame && !wanted && frame->leak && frame->leak->lasting_growth > FAST_LEAK * (double)frame->ram;
    watch->frames = before ? watch->frames + 1 : 0;
    if (!before || (threatens && watch->frames < LONGEST_HURRY))
        watch->hurry_until = watch->frames + HURRIED_FRAMES;
    bool hurry = watch->frames < watch->hurry_until;
    timer_set(watch->timer, now_monotonic() + CLAMP(cost * INTERVAL_PER_COST, SHORTEST_INTERVAL, LONGEST_INTERVAL) /
                                                  (hurry ? HURRY : 1));
}

/* Never twice in a row, since units may come and go all the time. */
void load_watch_hurry(LoadWatch *watch) {
    if (watch->frames > watch->hurry_until)
        watch->hurry_until = watch->frames + 2;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *watch) {
    take_sample(watch);
    return 0;
}

static void on_alarm(void *data, bool has_stalled) {
    LoadWatch *watch = data;

    watch->alarmed = now_monotonic();
    if (!watch->sample)
        take_sample(watch);
}

void load_watch_wake(LoadWatch *watch) {
    on_alarm(watch, false);
    watch->hurry_until = watch->frames + HURRIED_FRAMES;
    timer_no_later_than(watch->timer, now_monotonic() + SHORTEST_FRAME);
}

LoadWatch *load_watch_new(sd_event *event, const Host *host, Resource resource, LoadSeen seen, void *data) {
    LoadWatch *watch = g_new(LoadWatch, 1);

    *watch =
        (LoadWatch){host, resource, .seen = seen, data, .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, watch)};
    if (host->cgroup_root)
        watch->alarm = alarm_new(event, host, resource, on_alarm, watch);
    return watch;
}

void load_watch_free(LoadWatch *watch) {
    g_clear_pointer(&watch->alarm, alarm_free);
    sd_event_source_disable_unref(watch->timer);
    g_clear_pointer(&watch->sample, sample_unref);
    g_free(watch);
}
