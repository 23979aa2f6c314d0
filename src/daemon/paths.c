#include "daemon/paths.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/log.h"
#include "disk/location.h"
#include "host/mount-points.h"
#include "host/mounts.h"
#include "loop/timer.h"
#include "loop/worker.h"

#define CHILDREN_MAX 8
#define PATIENCE (5 * USEC_PER_SEC)
/* Mounts and udev events come in bursts. */
#define REFRESH_DELAY (250 * USEC_PER_MSEC)

struct Paths {
    sd_event *event;
    GHashTable *entries; /* path -> Entry */
    sd_event_source *queue_timer, *refresh_timer, *mounts;
    void (*callback)(void *data, const char *path, bool changed);
    void *data;
};

typedef struct Entry {
    Paths *paths;
    char *path;
    GVariant *location;
    bool queued;
    Child *child;
    uint64_t deadline; /* NEVER unless a child is running and not overdue */
} Entry;

static void entry_free(void *data) {
    Entry *entry = data;
    child_abandon(entry->child);
    g_clear_pointer(&entry->location, g_variant_unref);
    g_free(entry->path);
    g_free(entry);
}

static void answer(Entry *entry, GVariant *location) {
    bool changed = !entry->location || !g_variant_equal(entry->location, location);

    g_variant_ref(location);
    g_clear_pointer(&entry->location, g_variant_unref);
    entry->location = location;
    if (changed && !string_in(dict_string(location, "mount"), STRINGS("", "/")))
        mount_point_record(entry->path, dict_string(location, "mount"));
    entry->paths->callback(entry->paths->data, entry->path, changed);
}

/* The disks that were found before are the best guess, and dropping them would lift a cap. */
static void answer_with_failure(Entry *entry, const char *message) {
    g_autoptr(GVariant) failure = location_nowhere("path-unresponsive", message);
    log_warning("%s: %s", entry->path, message);
    answer(entry, entry->location ? entry->location : failure);
}

static GVariant *locate(const void *path) {
    return locate_policy_path(path);
}

static void on_located(void *data, GVariant *location) {
    Entry *entry = data;
    bool overdue = entry->deadline == NEVER;

    entry->child = NULL;
    entry->deadline = NEVER;
    timer_no_later_than(entry->paths->queue_timer, 0);
    if (location)
        answer(entry, location);
    else if (!overdue)
        answer_with_failure(entry, "the process that resolves the path died");
}

static void start(Entry *entry) {
    entry->queued = false;
    if (child_start(entry->paths->event, locate, entry->path, on_located, entry, &entry->child) < 0)
        answer_with_failure(entry, "cannot start a process to resolve the path");
    else
        entry->deadline = now_monotonic() + PATIENCE;
}

static int run_queue(sd_event_source *source, uint64_t usec, void *data) {
    Paths *paths = data;
    unsigned running = 0;

    FOREACH_VALUE (Entry, entry, paths->entries) {
        if (entry->deadline <= now_monotonic()) {
            entry->deadline = NEVER;
            answer_with_failure(entry, "the path does not answer; its mount may be dead");
        }
        running += entry->deadline != NEVER;
    }
    FOREACH_VALUE (Entry, entry, paths->entries) {
        if (entry->queued && !entry->child && running++ < CHILDREN_MAX)
            start(entry);
        timer_no_later_than(paths->queue_timer, entry->deadline);
    }
    return 0;
}

static void enqueue(Entry *entry) {
    entry->queued = true;
    timer_no_later_than(entry->paths->queue_timer, 0);
}

static int refresh_all(sd_event_source *source, uint64_t usec, void *data) {
    FOREACH_VALUE (Entry, entry, ((Paths *)data)->entries) {
        /* The mount that it hangs on may have been replaced. */
        if (entry->child && entry->deadline == NEVER)
            child_kill(entry->child);
        enqueue(entry);
    }
    return 0;
}

void paths_refresh_all_soon(Paths *paths) {
    if (g_hash_table_size(paths->entries) > 0)
        timer_no_later_than(paths->refresh_timer, now_monotonic() + REFRESH_DELAY);
}

static int on_mounts_changed(sd_event_source *source, int fd, uint32_t events, void *data) {
    paths_refresh_all_soon(data);
    return 0;
}

static void follow_mounts(Paths *paths) {
    g_autofree char *path = rooted(MOUNTINFO);
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

    int r = fd < 0 ? negative_errno()
                   : sd_event_add_io(paths->event, &paths->mounts, fd, EPOLLPRI, on_mounts_changed, paths);
    if (r < 0) {
        log_debug("Cannot follow the mount table: %s", g_strerror(-r));
        return;
    }
    sd_event_source_set_io_fd_own(paths->mounts, true);
    steal_fd(&fd);
}

Paths *paths_new(sd_event *event, void (*callback)(void *data, const char *path, bool changed), void *data) {
    Paths *paths = g_new(Paths, 1);
    *paths = (Paths){
        .event = event,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free),
        .queue_timer = timer_new(event, CLOCK_MONOTONIC, run_queue, paths),
        .refresh_timer = timer_new(event, CLOCK_MONOTONIC, refresh_all, paths),
        .callback = callback,
        .data = data,
    };
    return paths;
}

void paths_free(Paths *paths) {
    if (!paths)
        return;
    g_hash_table_unref(paths->entries);
    sd_event_source_disable_unref(paths->queue_timer);
    sd_event_source_disable_unref(paths->refresh_timer);
    sd_event_source_disable_unref(paths->mounts);
    g_free(paths);
}

static Entry *get_entry(Paths *paths, const char *path) {
    Entry *entry = g_hash_table_lookup(paths->entries, path);
    if (entry)
        return entry;

    if (!paths->mounts)
        follow_mounts(paths);
    entry = g_new(Entry, 1);
    *entry = (Entry){.paths = paths, .path = g_strdup(path), .deadline = NEVER};
    g_hash_table_insert(paths->entries, entry->path, entry);
    enqueue(entry);
    return entry;
}

static GVariant *look_up(void *data, const char *path) {
    Lookup *lookup = data;
    GVariant *location = get_entry(lookup->paths, path)->location;

    g_hash_table_add(lookup->asked, g_strdup(path));
    lookup->incomplete = lookup->incomplete || !location;
    return location;
}

Lookup lookup_begin(Paths *paths) {
    return (Lookup){paths, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), false};
}

Resolver lookup_resolver(Lookup *lookup) {
    return (Resolver){look_up, lookup};
}

void lookup_clear(Lookup *lookup) {
    g_clear_pointer(&lookup->asked, g_hash_table_unref);
}

void paths_refresh(Paths *paths, const char *path) {
    enqueue(get_entry(paths, path));
}

void paths_refresh_missing(Paths *paths) {
    FOREACH_VALUE (Entry, entry, paths->entries)
        if (string_in(dict_string(entry->location, "reason"), STRINGS("path-missing", "path-unresponsive")))
            enqueue(entry);
}

static bool is_busy(const Entry *entry) {
    return entry && (entry->deadline != NEVER || (entry->queued && !entry->child));
}

bool paths_busy(const Paths *paths, const char *path) {
    if (path)
        return is_busy(g_hash_table_lookup(paths->entries, path));
    FOREACH_VALUE (const Entry, entry, paths->entries)
        if (is_busy(entry))
            return true;
    return false;
}

static gboolean is_unused(void *path, void *entry, void *used) {
    return !g_hash_table_contains(used, path);
}

void paths_keep_only(Paths *paths, GHashTable *used) {
    g_hash_table_foreach_remove(paths->entries, is_unused, used);
    mount_points_keep_only(used);
    /* Container hosts mount all day. */
    if (g_hash_table_size(paths->entries) == 0)
        paths->mounts = sd_event_source_disable_unref(paths->mounts);
}
