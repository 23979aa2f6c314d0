#include "daemon/kill-watch.h"

#include "loop/timer.h"
#include "monitor/kills.h"

/* The journal needs a while for the kernel's report, above all on a host that is short of memory. */
#define FIRST_DELAY USEC_PER_SEC
#define ATTEMPTS 5

struct KillWatch {
    Workers *readers;
    void (*killed)(void *data, const Kill *kill);
    void *data;
    uint64_t counted, explained;
    uint64_t noticed_realtime;
    uint64_t read_until; /* CLOCK_MONOTONIC */
    unsigned attempts;
    sd_event_source *timer;
    Work *reading;
};

static void on_read(void *data, GVariant *kills) {
    KillWatch *watch = data;
    size_t found = kills ? g_variant_n_children(kills) : 0;

    for (size_t i = 0; i < found; i++) {
        Kill kill;
        g_variant_get_child(kills, i, "(tt&s&s&s&s)", &watch->read_until, &kill.realtime, &kill.cgroup, &kill.limited,
                            &kill.process, &kill.user);
        watch->killed(watch->data, &kill);
    }
    if (found == 0 && ++watch->attempts < ATTEMPTS) {
        timer_set(watch->timer, now_monotonic() + (FIRST_DELAY << watch->attempts));
        return;
    }
    if (found == 0)
        watch->killed(watch->data, &(Kill){watch->noticed_realtime, "", "", "", ""});

    /* One report can stand for several processes, as when a whole cgroup is killed. */
    watch->explained = MAX(watch->counted, watch->explained + found);
    watch->attempts = 0;
    kill_watch_check(watch);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    static const WorkType reading = {kills_read, on_read};
    KillWatch *watch = data;

    watch->counted = kills_count();
    work_submit(watch->readers, &reading, g_variant_new_uint64(watch->read_until), watch, &watch->reading);
    return 0;
}

void kill_watch_check(KillWatch *watch) {
    if (watch->reading || sd_event_source_get_enabled(watch->timer, NULL) > 0 || kills_count() <= watch->explained)
        return;
    watch->noticed_realtime = (uint64_t)g_get_real_time();
    timer_set(watch->timer, now_monotonic() + FIRST_DELAY);
}

KillWatch *kill_watch_new(sd_event *event, Workers *readers, void (*killed)(void *data, const Kill *kill), void *data) {
    KillWatch *watch = g_new(KillWatch, 1);

    *watch = (KillWatch){readers,
                         killed,
                         data,
                         .explained = kills_count(),
                         .read_until = now_monotonic(),
                         .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, watch)};
    return watch;
}

void kill_watch_free(KillWatch *watch) {
    work_cancel(&watch->reading);
    sd_event_source_disable_unref(watch->timer);
    g_free(watch);
}
