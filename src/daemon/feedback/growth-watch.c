#include "daemon/feedback/growth-watch.h"

#include <math.h>
#include <sys/stat.h>

#include "base/files.h"
#include "host/cgroup-tree.h"
#include "host/page-cache.h"

#define HISTORY_FILE RUNTIME_DIR "/growth"
/* In bytes a second: about as fast as one thread can fill fresh pages. */
#define FASTEST_LEAK ((double)GIB)
/* In seconds. */
#define SHORTEST_LOOK 0.1
#define LONGEST_LOOK 60.0
#define CLOSE_SURVEY 5.0
#define SAVE_INTERVAL 600.0
/* A share of the RAM. The kernel would kill a unit of this size before a leak of many small processes. */
#define LARGE_HOLDER 0.1
/* A change by this share of the available memory is worth a survey, but those take a tenth of a CPU at most. */
#define TELLING_CHANGE 0.125
#define PAUSE_PER_COST 10

struct GrowthWatch {
    const Host *host;
    GrowthSeen seen;
    void *data;
    Growth growth;
    Sample *sample;
    sd_event_source *timer;
    double largest;   /* the most that a unit holds */
    double protected; /* the cache that counts as available, although the kernel would rather kill */
    double stirred, saved, next_survey;
    bool is_wanted;
};

/* systemd makes a new cgroup for each start. */
static uint64_t life_of(const char *directory) {
    g_autofree char *path = rooted(directory);
    struct stat status;

    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static double allowance_of(const Sample *sample, const Counters *unit) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(unit->cgroup);
    double allowance = INFINITY;

    FOREACH (const char, cgroup, lineage) {
        const Counters *level = g_hash_table_lookup(sample->by_cgroup, cgroup);

        allowance = fmin(allowance, (double)MIN(level->memory_high, level->memory_max) - (double)level->unreclaimable);
    }
    return allowance;
}

static GArray *list_holdings(GrowthWatch *watch, const Sample *before) {
    GArray *holdings = g_array_new(false, false, sizeof(Holding));

    watch->largest = watch->protected = 0;
    FOREACH (const Counters, unit, watch->sample->groups) {
        const Counters *then = before ? g_hash_table_lookup(before->by_cgroup, unit->cgroup) : NULL;
        double size = (double)unit->unreclaimable;

        if (*unit->cgroup && !strchr(unit->cgroup + 1, '/') && unit->memory != UNLIMITED)
            watch->protected += fmax((double)MIN(unit->memory_min, unit->memory) - size, 0);
        if (cgroup_holds_units(unit->cgroup) || size < growth_notable(&watch->growth))
            continue;

        double earlier = then && then->memory != UNLIMITED ? (double)then->unreclaimable : before && !then ? 0 : NAN;
        g_autofree char *directory = g_strconcat(watch->host->cgroup_root, unit->cgroup, NULL);
        Holding holding = {unit->cgroup, life_of(directory), size, earlier,
                           .allowance = allowance_of(watch->sample, unit)};
        const Holder *known = g_hash_table_lookup(watch->growth.holders, unit->cgroup);

        if (!known || known->life != holding.life)
            holding.started = now_seconds() - cgroup_age(directory);
        g_array_append_val(holdings, holding);
        watch->largest = fmax(watch->largest, size);
    }
    return holdings;
}

static double available_in(const GrowthWatch *watch, Memory memory) {
    return fmax(memory.available - watch->protected, 0);
}

static void save(GrowthWatch *watch) {
    g_autofree char *text = growth_format(&watch->growth);

    file_replace(HISTORY_FILE, text);
    watch->saved = now_seconds();
}

static void survey(GrowthWatch *watch) {
    g_autoptr(Sample) before = watch->sample;
    double began = now_seconds();
    Memory memory = memory_read(watch->host);

    watch->sample = sample_take_load(watch->host, RESOURCE_MEMORY, before);
    g_autoptr(GArray) holdings = list_holdings(watch, before);
    double available = available_in(watch, memory), room = available + memory.swap_left;

    watch->growth.hidden_room = memory.hidden;
    growth_add(&watch->growth, holdings, room, began);
    watch->is_wanted = watch->seen(watch->data, &watch->growth, available);
    watch->next_survey = began + PAUSE_PER_COST * (now_seconds() - began);
    if (began > watch->saved + SAVE_INTERVAL)
        save(watch);
}

/* Where no unit has much to lose, it looks ever more rarely, until the slow tick is enough. */
static void look_again(GrowthWatch *watch, Memory memory) {
    double now = now_seconds(), available = available_in(watch, memory);
    double pause = fmax(available / FASTEST_LEAK, SHORTEST_LOOK);

    if (watch->largest < fmin(available / 2, LARGE_HOLDER * memory.ram) && !watch->is_wanted)
        pause = fmax(pause, now - watch->stirred);
    timer_set(watch->timer, pause < LONGEST_LOOK ? (uint64_t)((now + pause) * USEC_PER_SEC) : NEVER);
}

static bool needs_survey(GrowthWatch *watch, Memory memory) {
    double now = now_seconds(), available = available_in(watch, memory);

    if (!watch->sample)
        return true;

    Point last = series_last(watch->growth.room);
    bool has_changed = fabs(available + memory.swap_left - last.size) >=
                       fmax(TELLING_CHANGE * available, growth_notable(&watch->growth) / 2);
    if (has_changed)
        watch->stirred = now;
    return now >= watch->next_survey &&
           (has_changed || (watch->is_wanted && now >= last.time + fmax(CLOSE_SURVEY, last.time - watch->stirred)));
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    GrowthWatch *watch = data;
    Memory memory = memory_read(watch->host);

    if (needs_survey(watch, memory))
        survey(watch);
    look_again(watch, memory);
    return 0;
}

static bool can_watch(const GrowthWatch *watch) {
    return watch->host->homes[CONTROLLER_MEMORY] == HOME_V2 && watch->host->ram > 0;
}

void growth_watch_survey(GrowthWatch *watch) {
    if (!can_watch(watch))
        return;
    survey(watch);
    look_again(watch, memory_read(watch->host));
}

void growth_watch_wake(GrowthWatch *watch) {
    watch->stirred = now_seconds();
    if (can_watch(watch))
        timer_no_later_than(watch->timer, now_monotonic() + (uint64_t)(SHORTEST_LOOK * USEC_PER_SEC));
}

GrowthWatch *growth_watch_new(sd_event *event, const Host *host, GrowthSeen seen, void *data) {
    GrowthWatch *watch = g_new(GrowthWatch, 1);
    g_autofree char *stored = attribute_read(HISTORY_FILE, NULL);

    *watch = (GrowthWatch){host,
                           seen,
                           data,
                           growth_new(memory_read(host).ram),
                           .timer = timer_new(event, CLOCK_MONOTONIC, on_timer, watch),
                           .stirred = now_seconds(),
                           .saved = now_seconds()};
    if (stored)
        growth_restore(&watch->growth, stored, now_seconds());
    return watch;
}

void growth_watch_free(GrowthWatch *watch) {
    if (watch->sample)
        save(watch);
    sd_event_source_disable_unref(watch->timer);
    g_clear_pointer(&watch->sample, sample_unref);
    growth_clear(&watch->growth);
    g_free(watch);
}
