#include "daemon/feedback/cache-guard.h"

#include <math.h>

#include "base/files.h"
#include "config/names.h"
#include "control/streamer.h"
#include "host/cgroup-tree.h"
#include "loop/worker.h"

/* A cache is worth keeping from this share of the RAM, or from this size. */
#define NOTABLE_CACHE (1 / 16.0)
#define LARGE_CACHE (256.0 * MIB)
#define FOLLOWED_MAX 64
/* In seconds. */
#define FIRST_LOOK 0.5
#define LINGER 15.0       /* a backup pauses between its files, and what is known of it must last */
#define SURVEY_LIFE 10.0  /* a survey reads every unit */
#define SIGHTING_SPAN 1.0 /* an incident needs no finer steps */

typedef struct Followed {
    char *cgroup;
    Streamer streamer;
    double until, due;
    double last_trim, sighted;
    Work *trim;
} Followed;

/* The unit with the largest cache of its rank. */
typedef struct Holder {
    char *cgroup;
    double cached;
} Holder;

struct CacheGuard {
    const Host *host;
    const Bindings *bindings;
    Ranks *ranks;
    Recorder *recorder;
    GHashTable *followed; /* by cgroup */
    Workers *workers;
    sd_event_source *timer;
    Holder holders[RANK_PROTECTED + 1];
    double surveyed;
    bool released;
};

static void followed_free(void *data) {
    Followed *followed = data;

    work_cancel(&followed->trim);
    g_free(followed->cgroup);
    g_free(followed);
}

static bool takes_part(const CacheGuard *guard, const char *cgroup) {
    return bindings_inherited_choice(guard->bindings, cgroup, KEY_AUTO_PROTECT, true);
}

static void forget_holders(CacheGuard *guard) {
    for (Rank rank = 0; rank <= RANK_PROTECTED; rank++) {
        g_free(guard->holders[rank].cgroup);
        guard->holders[rank] = (Holder){0};
    }
}

static void survey(CacheGuard *guard, Memory memory) {
    double least = fmin(NOTABLE_CACHE * memory.ram, LARGE_CACHE);
    bool is_complete = true;

    forget_holders(guard);
    FOREACH_VALUE (const Resident, resident, (Roster *)bindings_roster(guard->bindings)) {
        g_autofree char *directory = g_strconcat(guard->host->cgroup_root, resident->cgroup, NULL);
        CacheCounters counters;

        if (cgroup_holds_units(resident->cgroup) || (double)attribute_number(directory, "memory.current", 0) < least ||
            !cache_counters_read(guard->host, resident->cgroup, &counters) || counters.cached < least ||
            !takes_part(guard, resident->cgroup))
            continue;

        Ranking ranking = ranks_get(guard->ranks, resident->cgroup);
        Holder *holder = &guard->holders[ranking.rank];
        is_complete = is_complete && ranking.reason;
        if (ranking.reason && counters.cached > holder->cached) {
            replace_string(&holder->cgroup, g_strdup(resident->cgroup));
            holder->cached = counters.cached;
        }
    }
    guard->surveyed = is_complete ? now_seconds() : -INFINITY;
}

static const Holder *find_holder_above(CacheGuard *guard, Rank own, Memory memory) {
    if (now_seconds() > guard->surveyed + SURVEY_LIFE)
        survey(guard, memory);
    for (Rank rank = RANK_PROTECTED; rank > own; rank--)
        if (guard->holders[rank].cgroup)
            return &guard->holders[rank];
    return NULL;
}

static GVariant *trim(GVariant *order) {
    const char *directory;
    guint64 size;

    g_variant_get(order, "(^&ayt)", &directory, &size);
    return g_variant_new_int32(cache_reclaim(directory, size));
}

/* The kernel answers EAGAIN if fewer pages could go, and the next look sees what is left to do. */
static void on_trimmed(void *data, GVariant *result) {
    if (result && (g_variant_get_int32(result) == 0 || g_variant_get_int32(result) == -EAGAIN))
        ((Followed *)data)->last_trim = now_seconds();
}

static Party party_of(const CacheGuard *guard, const char *cgroup, double share, double rate) {
    return (Party){roster_title(bindings_roster(guard->bindings), cgroup_unit(cgroup)), cgroup, share, rate};
}

static void record(const CacheGuard *guard, Followed *followed, const Holder *holder, Memory memory) {
    const Streamer *streamer = &followed->streamer;
    double seconds = streamer->seen - followed->sighted;

    if (seconds < SIGHTING_SPAN || followed->last_trim <= followed->sighted)
        return;
    followed->sighted = streamer->seen;
    recorder_note_response(guard->recorder,
                           &(Sighting){RESOURCE_MEMORY, CAUSE_STREAM, .response = RESPONSE_HELD,
                                       .victim = party_of(guard, holder->cgroup, holder->cached / memory.ram, 0),
                                       .culprits = {party_of(guard, followed->cgroup,
                                                             streamer->last.cached / memory.ram, streamer->intake)},
                                       .seconds = fmin(seconds, 2 * SIGHTING_SPAN), .requests = NAN});
}

/* Returns whether anybody needs it to be followed closely. */
static bool hold(CacheGuard *guard, Followed *followed, Memory memory) {
    static const WorkType trimming = {trim, on_trimmed};
    Ranking ranking = ranks_get(guard->ranks, followed->cgroup);
    const Holder *holder = find_holder_above(guard, ranking.reason ? ranking.rank : RANK_JOB, memory);

    if (!ranking.reason || !holder)
        return !ranking.reason || isinf(guard->surveyed);

    uint64_t size = followed->trim ? 0 : streamer_size_trim(&followed->streamer, memory, ranking.rank < RANK_SERVICE);
    if (size > 0 && bindings_observe(guard->bindings))
        followed->last_trim = now_seconds();
    else if (size > 0) {
        g_autofree char *directory = g_strconcat(guard->host->cgroup_root, followed->cgroup, NULL);
        workers_keep_one(guard->workers, true);
        work_submit(guard->workers, &trimming, g_variant_new("(^ayt)", directory, (guint64)size), followed,
                    &followed->trim);
    }
    record(guard, followed, holder, memory);
    return true;
}

/* Returns whether to stop following it. */
static gboolean look_if_due(void *cgroup, void *pointer, void *data) {
    CacheGuard *guard = data;
    Followed *followed = pointer;
    double now = now_seconds();
    CacheCounters counters;

    if (now < followed->due)
        return false;
    if (guard->released || !takes_part(guard, cgroup) || !cache_counters_read(guard->host, cgroup, &counters))
        return true;

    Memory memory = memory_read(guard->host);
    streamer_observe(&followed->streamer, counters, now);
    bool streams = followed->streamer.intake >= NOTABLE_INTAKE;
    followed->until = streams ? now + LINGER : followed->until;
    followed->due = now + (!streams || hold(guard, followed, memory) ? streamer_interval(&followed->streamer, memory)
                                                                     : SURVEY_LIFE);
    return now >= followed->until;
}

static void schedule(const CacheGuard *guard, const Followed *followed) {
    timer_no_later_than(guard->timer, (uint64_t)(followed->due * USEC_PER_SEC) + 1);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    CacheGuard *guard = data;

    g_hash_table_foreach_remove(guard->followed, look_if_due, guard);
    FOREACH_VALUE (const Followed, followed, guard->followed)
        schedule(guard, followed);
    if (g_hash_table_size(guard->followed) == 0)
        workers_keep_one(guard->workers, false);
    return 0;
}

static void follow(CacheGuard *guard, const char *cgroup, double first_look) {
    double now = now_seconds();
    CacheCounters counters;

    if (guard->released || guard->host->homes[CONTROLLER_MEMORY] != HOME_V2 || cgroup_holds_units(cgroup) ||
        g_hash_table_size(guard->followed) == FOLLOWED_MAX || !cache_counters_read(guard->host, cgroup, &counters))
        return;

    Followed *followed =
        g_memdup2(&(Followed){g_strdup(cgroup), {counters, now}, .due = now + first_look}, sizeof *followed);
    g_hash_table_replace(guard->followed, followed->cgroup, followed);
    schedule(guard, followed);
}

void cache_guard_note_start(CacheGuard *guard, const char *cgroup) {
    follow(guard, cgroup, FIRST_LOOK);
}

/* Between two services sliced does not choose, since a stream cannot be told from a cache that is being warmed. */
static bool may_be_outranked(const CacheGuard *guard, const char *cgroup) {
    Ranking ranking = ranks_get(guard->ranks, cgroup);
    g_autofree char *workload = g_strconcat(guard->host->cgroup_root, "/" WORKLOAD_SLICE, NULL);

    return !ranking.reason || ranking.rank < RANK_SERVICE ||
           (ranking.rank == RANK_SERVICE && (bindings_protect_any(guard->bindings) || cgroup_is_populated(workload)));
}

void cache_guard_note_traffic(CacheGuard *guard, const char *cgroup, double bytes) {
    if (bytes >= NOTABLE_INTAKE && !g_hash_table_contains(guard->followed, cgroup) && may_be_outranked(guard, cgroup))
        follow(guard, cgroup, FIRST_LOOK / 5);
}

void cache_guard_set_released(CacheGuard *guard, bool released) {
    guard->released = released;
    /* It comes with each new policy, which may change the ranks. */
    guard->surveyed = -INFINITY;
}

CacheGuard *cache_guard_new(sd_event *event, const Host *host, const Bindings *bindings, Ranks *ranks,
                            Recorder *recorder) {
    CacheGuard *guard = g_new(CacheGuard, 1);

    *guard = (CacheGuard){host,
                          bindings,
                          ranks,
                          recorder,
                          g_hash_table_new_full(g_str_hash, g_str_equal, NULL, followed_free),
                          workers_new(event, WORK_INDEPENDENT),
                          timer_new(event, CLOCK_MONOTONIC, on_timer, guard),
                          .surveyed = -INFINITY};
    return guard;
}

void cache_guard_free(CacheGuard *guard) {
    g_hash_table_unref(guard->followed);
    workers_free(guard->workers);
    sd_event_source_disable_unref(guard->timer);
    forget_holders(guard);
    g_free(guard);
}
