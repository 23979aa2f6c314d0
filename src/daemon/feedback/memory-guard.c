#include "daemon/feedback/memory-guard.h"

#include "control/shelter.h"
#include "daemon/feedback/load-watch.h"
#include "host/undo.h"
#include "loop/worker.h"
#include "monitor/leak.h"

struct MemoryGuard {
    const Host *host;
    Bindings *bindings;
    Binder *binder;
    Ranks *ranks;
    Recorder *recorder;
    CacheGuard *cache;
    OomGuard *oom;
    LoadWatch *watch;
    LeakFinder *finder;
    Shelters shelters;
    Workers *pushers;
    Work *pushing;
    bool released, was_harmful;
};

static bool is_service(Ranking ranking) {
    return ranking.reason && ranking.rank >= RANK_SERVICE;
}

/* What a job kept would be taken from the services. Only a MemoryLow that someone has given it is made firm. */
static bool allows_shelter(const void *data, const Row *row, KeyId key) {
    const MemoryGuard *guard = data;

    return !guard->released && bindings_allow_shelter(guard->bindings, row->cgroup, key) &&
           ((key == KEY_MEMORY_MIN && row->counters->memory_low > 0) ||
            is_service(ranks_get(guard->ranks, row->cgroup)));
}

/* It takes a few frames to tell a leak, and systemd can answer meanwhile. */
static void rank_large_units(const MemoryGuard *guard, const Frame *frame) {
    FOREACH (const Row, row, frame->rows)
        if (row_is_account(row, RESOURCE_MEMORY) && row->memory > LARGE_UNIT * (double)frame->ram)
            ranks_get(guard->ranks, row->cgroup);
}

/* The write lasts until the pages are in swap. It fails if fewer could go, and the next frame sees what is left to do.
 */
static GVariant *reclaim(GVariant *argument) {
    g_autofree char *directory = texts_unpack(argument, 0), *bytes = texts_unpack(argument, 1);

    return g_variant_new_int32(attribute_write(directory, "memory.reclaim", bytes));
}

static void on_reclaimed(void *data, GVariant *result) {
}

static void push_leak(MemoryGuard *guard, const Frame *frame) {
    static const WorkType reclaiming = {reclaim, on_reclaimed};
    uint64_t size = shelters_size_push(&guard->shelters, frame, guard->host->page_size);

    if (size == 0 || guard->pushing || bindings_observe(guard->bindings))
        return;
    g_autofree char *directory = g_strconcat(guard->host->cgroup_root, frame->leak->cgroup, NULL);
    g_autofree char *bytes = g_strdup_printf("%" PRIu64, size);
    work_submit(guard->pushers, &reclaiming, texts_pack((char *[]){directory, bytes}, 2), guard, &guard->pushing);
}

static void find_leak(const MemoryGuard *guard, Frame *frame) {
    leak_finder_judge(guard->finder, frame, oom_guard_grower(guard->oom), now_seconds());
    if (frame->leak)
        frame->leak_swap_left = swap_left_for_cgroup(guard->host->cgroup_root, frame->leak->cgroup);
    rank_large_units(guard, frame);
}

/* With swap, a shelter may yet end the harm. */
static const Row *find_defenceless(const MemoryGuard *guard, const Frame *frame) {
    FOREACH (const Row, row, frame->leak && !leak_has_swap(frame) ? frame->rows : NULL)
        if (blame_for_row(frame, RESOURCE_MEMORY, row).culprit == frame->leak &&
            is_service(ranks_get(guard->ranks, row->cgroup)))
            return row;
    return NULL;
}

/* One frame's stall may be chance. */
static void tell_of_harm(MemoryGuard *guard, const Frame *frame) {
    const Row *victim = find_defenceless(guard, frame);

    growth_watch_wake(oom_guard_watch(guard->oom));
    if (victim && guard->was_harmful)
        oom_guard_note_harm(guard->oom, frame->leak->cgroup, victim->cgroup, victim->stalled[RESOURCE_MEMORY]);
    else if (victim)
        load_watch_hurry(guard->watch);
    guard->was_harmful = victim;
}

static bool on_frame(void *data, Frame *frame) {
    MemoryGuard *guard = data;
    bool had_shelters = g_hash_table_size(guard->shelters.firm) > 0;

    /* A stream from the network passes no disk. */
    FOREACH (const Row, row, frame ? frame->rows : NULL)
        if (row_is_account(row, RESOURCE_MEMORY))
            cache_guard_note_traffic(guard->cache, row->cgroup, row->growth - row->lasting_growth);
    if (frame)
        find_leak(guard, frame);
    shelters_update(&guard->shelters, frame, allows_shelter, guard);
    if (had_shelters || g_hash_table_size(guard->shelters.firm) > 0) {
        /* The mark comes first, as any undo record does. It stays until the daemon has ended. */
        bool marked = !bindings_observe(guard->bindings) && file_update(TRANSIENT_MARK, "") >= 0;
        bindings_set_claims(guard->bindings, marked ? shelters_list_claims(&guard->shelters, frame) : NULL);
        binder_size(guard->binder);
    }
    if (!frame)
        return false;
    push_leak(guard, frame);
    tell_of_harm(guard, frame);

    Roles roles = {frame->leak ? RESPONSE_NOT_SHELTERED : RESPONSE_NOT_AUTOMATIC, .sheltered = guard->shelters.sizes};
    recorder_note_memory(guard->recorder, frame, &roles);
    return g_hash_table_size(guard->shelters.firm) > 0;
}

void memory_guard_wake(MemoryGuard *guard) {
    if (g_hash_table_size(guard->shelters.firm) == 0)
        load_watch_wake(guard->watch);
}

void memory_guard_set_released(MemoryGuard *guard, bool released) {
    guard->released = released;
}

MemoryGuard *memory_guard_new(sd_event *event, const Host *host, Bindings *bindings, Binder *binder, Ranks *ranks,
                              Recorder *recorder, CacheGuard *cache, OomGuard *oom) {
    MemoryGuard *guard = g_new(MemoryGuard, 1);

    *guard = (MemoryGuard){host,
                           bindings,
                           binder,
                           ranks,
                           recorder,
                           cache,
                           oom,
                           load_watch_new(event, host, RESOURCE_MEMORY, on_frame, guard),
                           leak_finder_new(),
                           shelters_new(),
                           workers_new(event, WORK_IN_ORDER)};
    return guard;
}

void memory_guard_free(MemoryGuard *guard) {
    work_cancel(&guard->pushing);
    workers_free(guard->pushers);
    load_watch_free(guard->watch);
    leak_finder_free(guard->finder);
    shelters_clear(&guard->shelters);
    g_free(guard);
}
