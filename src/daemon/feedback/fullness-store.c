#include "daemon/feedback/fullness-store.h"

#include "base/log.h"
#include "loop/worker.h"

/* A power cut loses so much, depending on whether anything has been full. */
#define BUSY_SAVE_INTERVAL (10 * USEC_PER_MINUTE)
#define CALM_SAVE_INTERVAL (6 * USEC_PER_HOUR)
#define STOP_PATIENCE USEC_PER_SEC

struct FullnessStore {
    Fullness *history;
    Workers *worker;
    Work *writing;
    uint64_t saved;
    bool has_news, failing;
    bool is_unreadable; /* what cannot be read now may be valid, so it is not replaced */
};

static uint64_t now_realtime(void) {
    return (uint64_t)g_get_real_time();
}

static GVariant *write_history(GVariant *text) {
    return g_variant_new_int32(file_replace(FULLNESS_FILE, g_variant_get_bytestring(text)));
}

static void on_written(void *data, GVariant *result) {
    FullnessStore *store = data;
    int r = result ? g_variant_get_int32(result) : -EIO;

    if (r < 0 && !store->failing)
        log_warning("Cannot write %s: %s", FULLNESS_FILE, g_strerror(-r));
    store->failing = r < 0;
}

static void save(FullnessStore *store) {
    static const WorkType writing = {write_history, on_written};

    fullness_compact(store->history, now_realtime());
    store->saved = now_monotonic();
    store->has_news = false;

    g_autofree char *text = store->writing || store->is_unreadable ? NULL : fullness_format(store->history);
    if (text)
        work_submit(store->worker, &writing, g_variant_new_bytestring(text), store, &store->writing);
}

FullnessStore *fullness_store_new(sd_event *event) {
    g_autofree char *text = NULL;
    size_t size = 0;
    int r = file_read(FULLNESS_FILE, &text, &size);
    FullnessStore store = {fullness_parse(text, size), workers_new(event, WORK_IN_ORDER), .saved = now_monotonic(),
                           .is_unreadable = r < 0 && r != -ENOENT};

    if (store.is_unreadable)
        log_warning("Cannot read %s, so the history ends with the daemon: %s", FULLNESS_FILE, g_strerror(-r));
    return g_memdup2(&store, sizeof store);
}

/* The daemon's loop has ended by now. */
static void save_in_time(FullnessStore *store) {
    g_autoptr(sd_event) event = NULL;

    if (sd_event_new(&event) < 0)
        return;
    store->worker = workers_new(event, WORK_IN_ORDER);
    save(store);
    for (uint64_t now, deadline = now_monotonic() + STOP_PATIENCE;
         store->writing && (now = now_monotonic()) < deadline;)
        sd_event_run(event, deadline - now);
    work_cancel(&store->writing);
    workers_free(store->worker);
}

void fullness_store_free(FullnessStore *store) {
    work_cancel(&store->writing);
    workers_free(store->worker);
    fullness_catch_up(store->history, now_realtime());
    save_in_time(store);
    fullness_free(store->history);
    g_free(store);
}

void fullness_store_watch(FullnessStore *store, Resource resource, const char *disk, bool is_watched) {
    fullness_watch(store->history, resource, disk, is_watched, now_realtime());
}

void fullness_store_add(FullnessStore *store, Resource resource, const char *disk, Filling filling) {
    if (filling.seconds <= 0)
        return;
    fullness_add(store->history, resource, disk, filling, now_realtime());
    store->has_news = true;
}

void fullness_store_catch_up(FullnessStore *store) {
    fullness_catch_up(store->history, now_realtime());
    if (now_monotonic() >= store->saved + (store->has_news || store->failing ? BUSY_SAVE_INTERVAL : CALM_SAVE_INTERVAL))
        save(store);
}

GPtrArray *fullness_store_sum(FullnessStore *store, uint64_t since, uint64_t until) {
    fullness_catch_up(store->history, now_realtime());
    return fullness_sum(store->history, since, until);
}
