#include "daemon/feedback/kill-watch.h"

#include "base/files.h"
#include "loop/timer.h"
#include "monitor/kills.h"

/* The journal needs a while for the kernel's report, above all on a host that is short of memory. */
#define FIRST_DELAY USEC_PER_SEC
#define ATTEMPTS 5
/* A new daemon looks this far back for kills that the last one has missed, but not past that one's mark. */
#define LOOK_BACK (10 * USEC_PER_MINUTE)
#define LOOKS_BACK 2
#define MARK RUNTIME_DIR "/last-kill"

struct KillWatch {
    Workers *readers;
    void (*killed)(void *data, const Kill *kill);
    void *data;
    uint64_t counted, explained;
    uint64_t noticed_realtime;
    uint64_t started, last_kill; /* CLOCK_MONOTONIC */
    unsigned attempts, looks_back;
    sd_event_source *timer;
    Work *reading;
};

static uint64_t read_from(const KillWatch *watch) {
    return MAX(watch->last_kill, watch->started - MIN(watch->started, LOOK_BACK));
}

/* Returns how many of them have come since the start. */
static size_t report(KillWatch *watch, GVariant *kills) {
    size_t fresh = 0;

    for (size_t i = 0; kills && i < g_variant_n_children(kills); i++) {
        Kill kill;
        g_variant_get_child(kills, i, "(tt&s&s&s&s)", &watch->last_kill, &kill.realtime, &kill.cgroup, &kill.limited,
                            &kill.process, &kill.user);
        kill.before_start = watch->last_kill < watch->started;
        fresh += !kill.before_start;
        watch->killed(watch->data, &kill);
    }
    return fresh;
}

static void on_read(void *data, GVariant *kills) {
    KillWatch *watch = data;
    size_t found = report(watch, kills);
    bool has_more = kills && g_variant_n_children(kills) == KILLS_MAX;
    bool is_missing = found == 0 && watch->counted > watch->explained;

    if (is_missing && !has_more && ++watch->attempts < ATTEMPTS) {
        timer_set(watch->timer, now_monotonic() + (FIRST_DELAY << watch->attempts));
        return;
    }
    if (is_missing && !has_more)
        watch->killed(watch->data, &(Kill){watch->noticed_realtime, "", "", "", ""});

    /* One report can stand for several processes, as when a whole cgroup is killed. A late one can be of a kill that
     * counts as explained already. */
    watch->explained = MAX(watch->counted, MIN(watch->explained + found, kills_count()));
    watch->attempts = 0;
    watch->looks_back -= watch->looks_back > 0;
    kill_watch_check(watch);
    if (has_more || watch->looks_back > 0)
        timer_no_later_than(watch->timer, has_more ? AT_ONCE : now_monotonic() + 2 * FIRST_DELAY);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    static const WorkType reading = {kills_read, on_read};
    KillWatch *watch = data;

    watch->counted = kills_count();
    if (watch->attempts == 0)
        watch->noticed_realtime = (uint64_t)g_get_real_time();
    work_submit(watch->readers, &reading, g_variant_new_uint64(read_from(watch)), watch, &watch->reading);
    return 0;
}

void kill_watch_check(KillWatch *watch) {
    if (watch->reading || sd_event_source_get_enabled(watch->timer, NULL) > 0 || kills_count() <= watch->explained)
        return;
    timer_set(watch->timer, now_monotonic() + FIRST_DELAY);
}

KillWatch *kill_watch_new(sd_event *event, Workers *readers, void (*killed)(void *data, const Kill *kill), void *data) {
    KillWatch *watch = g_new(KillWatch, 1);

    *watch = (KillWatch){readers,
                         killed,
                         data,
                         .explained = kills_count(),
                         .started = now_monotonic(),
                         .last_kill = attribute_number(MARK, NULL, 0),
                         .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, watch)};
    if (watch->explained > 0) {
        watch->looks_back = LOOKS_BACK;
        timer_set(watch->timer, watch->started + FIRST_DELAY);
    }
    return watch;
}

void kill_watch_free(KillWatch *watch) {
    g_autofree char *mark = g_strdup_printf("%" PRIu64 "\n", watch->last_kill);

    /* Only now, when every kill up to the mark is sure to be stored. */
    if (watch->last_kill > 0)
        file_update(MARK, mark);
    work_cancel(&watch->reading);
    sd_event_source_disable_unref(watch->timer);
    g_free(watch);
}
