#include "daemon/feedback/load-watch.h"

#include <sys/epoll.h>
#include <time.h>

#include "host/pressure.h"

#define WINDOW (2 * USEC_PER_SEC)
/* The host's pressure is a mean over its busy CPUs, so one stalled unit shows only in part. Dropping a service's clean
 * cache takes the kernel very little time. Most hosts have a little CPU pressure at all times. */
#define MEMORY_THRESHOLD (2 * USEC_PER_MSEC)
#define CPU_THRESHOLD (200 * USEC_PER_MSEC)
#define LINGER (2 * WINDOW)

/* Sampling takes a hundredth of a CPU at most, unless it is hurried. */
#define SHORTEST_INTERVAL (2 * USEC_PER_SEC)
#define INTERVAL_PER_COST 100
/* A leak is told by its rise over several frames, and forgotten after a minute without one. */
#define LONGEST_INTERVAL (30 * USEC_PER_SEC)

/* A fast leak takes within seconds what its victim needs minutes to get back. So when pressure begins, or while a fast
 * leak has no victim yet, memory is sampled HURRY times as often for HURRIED_FRAMES more frames. After LONGEST_HURRY
 * frames that is not renewed. */
#define FAST_LEAK 0.005 /* of the RAM, in a second */
#define HURRIED_FRAMES 4
#define LONGEST_HURRY 16
#define HURRY 6

struct LoadWatch {
    const Host *host;
    Resource resource;
    unsigned frames, hurry_until;
    LoadSeen seen;
    void *data;
    sd_event_source *trigger, *timer;
    uint64_t triggered;
    Sample *sample; /* NULL while it sleeps */
};

static void take_sample(LoadWatch *watch) {
    g_autoptr(Sample) before = watch->sample;
    clock_t began = clock();

    watch->sample = sample_take_load(watch->host, watch->resource, before);
    uint64_t cost = (uint64_t)(clock() - began) * USEC_PER_SEC / CLOCKS_PER_SEC;
    g_autoptr(Frame) frame = before ? frame_new(before, watch->sample, NULL, false) : NULL;
    bool wanted = frame && watch->seen(watch->data, frame);

    if (!wanted && now_monotonic() > watch->triggered + LINGER) {
        g_clear_pointer(&watch->sample, sample_unref);
        watch->seen(watch->data, NULL);
        return;
    }
    bool threatens = frame && !wanted && frame->leak && frame->leak->lasting_growth > FAST_LEAK * (double)frame->ram;
    watch->frames = before ? watch->frames + 1 : 0;
    if (!before || (threatens && watch->frames < LONGEST_HURRY))
        watch->hurry_until = watch->frames + HURRIED_FRAMES;
    bool hurry = watch->resource == RESOURCE_MEMORY && watch->frames < watch->hurry_until;
    timer_set(watch->timer, now_monotonic() + CLAMP(cost * INTERVAL_PER_COST, SHORTEST_INTERVAL, LONGEST_INTERVAL) /
                                                  (hurry ? HURRY : 1));
}

static int on_timer(sd_event_source *source, uint64_t usec, void *watch) {
    take_sample(watch);
    return 0;
}

static int on_trigger(sd_event_source *source, int fd, uint32_t events, void *data) {
    LoadWatch *watch = data;

    if (events & EPOLLERR) {
        watch->trigger = sd_event_source_disable_unref(watch->trigger);
        return 0;
    }
    watch->triggered = now_monotonic();
    if (!watch->sample)
        take_sample(watch);
    return 0;
}

LoadWatch *load_watch_new(sd_event *event, const Host *host, Resource resource, LoadSeen seen, void *data) {
    LoadWatch *watch = g_new(LoadWatch, 1);
    g_autofree char *file = pressure_file(host, NULL, pressure_resources[resource]);

    *watch =
        (LoadWatch){host, resource, .seen = seen, data, .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, watch)};
    if (!host->pressure || !host->cgroup_root)
        return watch;

    auto_close int fd =
        pressure_open_trigger(file, "some", resource == RESOURCE_CPU ? CPU_THRESHOLD : MEMORY_THRESHOLD, WINDOW);
    if (fd >= 0)
        io_source_new(event, &fd, EPOLLPRI, on_trigger, watch, &watch->trigger);
    return watch;
}

void load_watch_free(LoadWatch *watch) {
    sd_event_source_disable_unref(watch->trigger);
    sd_event_source_disable_unref(watch->timer);
    g_clear_pointer(&watch->sample, sample_unref);
    g_free(watch);
}
