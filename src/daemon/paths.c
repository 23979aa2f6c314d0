#include "daemon/paths.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/log.h"
#include "disk/locate.h"
#include "host/mount-points.h"
#include "loop/timer.h"

/* Mounts and udev events come in bursts. */
#define REFRESH_DELAY (250 * USEC_PER_MSEC)

struct Paths {
    sd_event *event;
    Workers *readers;
    GHashTable *entries; /* path -> Entry */
    Locations *locations;
    Work *search; /* for paths that were missing */
    sd_event_source *refresh_timer, *mounts;
    PathAnswered answered;
    void *data;
};

typedef struct Entry {
    Paths *paths;
    char *path;
    Work *work;
    bool again; /* the work under way may have begun too early */
} Entry;

static void entry_free(void *data) {
    Entry *entry = data;

    work_cancel(&entry->work);
    g_hash_table_remove(entry->paths->locations, entry->path);
    g_free(entry->path);
    g_free(entry);
}

/* Takes the location. */
static void answer(const Entry *entry, Location *location) {
    Paths *paths = entry->paths;
    const Location *old = locations_find(paths->locations, entry->path);
    bool changed = !old || !location_equal(old, location);

    g_hash_table_insert(paths->locations, g_strdup(entry->path), location);
    if (changed && location->mount && !streq(location->mount, "/"))
        mount_point_record(entry->path, location->mount);
    paths->answered(paths->data, entry->path, changed);
}

/* The disks that were found before are the best guess, and dropping them would lift a cap. */
static void answer_with_failure(const Entry *entry, const char *message) {
    log_warning("%s: %s", entry->path, message);
    if (locations_find(entry->paths->locations, entry->path))
        entry->paths->answered(entry->paths->data, entry->path, false);
    else
        answer(entry, location_nowhere(REASON_PATH_UNRESPONSIVE, message));
}

static GVariant *locate(GVariant *path) {
    g_autoptr(Location) location = locate_policy_path(g_variant_get_bytestring(path));

    return location_pack(location);
}

static void resolve(Entry *entry);

static void on_located(void *data, GVariant *result) {
    Entry *entry = data;

    if (entry->again)
        resolve(entry);
    if (result)
        answer(entry, location_unpack(result));
    else
        answer_with_failure(entry, WORKER_FAILED);
}

static void on_overdue(void *entry) {
    answer_with_failure(entry, "the path does not answer; its mount may be dead");
}

static void resolve(Entry *entry) {
    static const WorkType locating = {locate, on_located, on_overdue};

    entry->again = entry->work != NULL;
    if (!entry->work)
        work_submit(entry->paths->readers, &locating, g_variant_new_bytestring(entry->path), entry, &entry->work);
}

static int refresh_all(sd_event_source *source, uint64_t usec, void *data) {
    FOREACH_VALUE (Entry, entry, ((Paths *)data)->entries) {
        /* The mount that it hangs on may have been replaced. */
        if (work_is_overdue(entry->work))
            work_cancel(&entry->work);
        resolve(entry);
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
                   : io_source_new(paths->event, &fd, EPOLLPRI, on_mounts_changed, paths, &paths->mounts);

    if (r < 0)
        log_debug("Cannot follow the mount table: %s", g_strerror(-r));
}

Paths *paths_new(sd_event *event, Workers *readers, PathAnswered answered, void *data) {
    Paths *paths = g_new(Paths, 1);

    *paths = (Paths){
        .event = event,
        .readers = readers,
        .entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free),
        .locations = locations_new(),
        .refresh_timer = timer_new(event, CLOCK_MONOTONIC, refresh_all, paths),
        .answered = answered,
        .data = data,
    };
    return paths;
}

void paths_free(Paths *paths) {
    work_cancel(&paths->search);
    g_hash_table_unref(paths->entries);
    g_hash_table_unref(paths->locations);
    sd_event_source_disable_unref(paths->refresh_timer);
    sd_event_source_disable_unref(paths->mounts);
    g_free(paths);
}

const Locations *paths_locations(const Paths *paths) {
    return paths->locations;
}

void paths_refresh(Paths *paths, const char *path) {
    Entry *entry = g_hash_table_lookup(paths->entries, path);

    if (!paths->mounts)
        follow_mounts(paths);
    if (!entry) {
        entry = g_memdup2(&(Entry){paths, g_strdup(path)}, sizeof(Entry));
        g_hash_table_insert(paths->entries, entry->path, entry);
    }
    resolve(entry);
}

bool paths_want(Paths *paths, GHashTable *wanted) {
    bool known = true;

    FOREACH_VALUE (const char, path, wanted) {
        if (!g_hash_table_contains(paths->entries, path))
            paths_refresh(paths, path);
        known = known && locations_find(paths->locations, path);
    }
    return known;
}

static GVariant *select_existing(GVariant *argument) {
    GVariantBuilder existing = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_BYTESTRING_ARRAY);
    g_auto(GStrv) paths = g_variant_dup_bytestring_array(argument, NULL);

    FOREACH_STRING (path, paths)
        if (file_exists(path))
            g_variant_builder_add(&existing, "^ay", path);
    return g_variant_builder_end(&existing);
}

static void on_searched(void *data, GVariant *existing) {
    g_auto(GStrv) found = existing ? g_variant_dup_bytestring_array(existing, NULL) : NULL;

    FOREACH_STRING (path, found) {
        Entry *entry = g_hash_table_lookup(((Paths *)data)->entries, path);
        if (entry)
            resolve(entry);
    }
}

/* One piece of work looks for all missing paths, which costs an idle host one wake-up. While that hangs, each path is
 * resolved by itself. */
void paths_refresh_missing(Paths *paths) {
    static const WorkType searching = {select_existing, on_searched};
    g_autoptr(GPtrArray) missing = g_ptr_array_new();

    FOREACH_VALUE (Entry, entry, paths->entries) {
        const Location *location = locations_find(paths->locations, entry->path);
        Reason reason = location ? location->reason : REASON_NONE;
        if (reason == REASON_PATH_MISSING && !paths->search)
            g_ptr_array_add(missing, entry->path);
        else if (reason == REASON_PATH_MISSING || reason == REASON_PATH_UNRESPONSIVE)
            resolve(entry);
    }
    if (missing->len > 0)
        work_submit(paths->readers, &searching,
                    g_variant_new_bytestring_array((const char *const *)missing->pdata, missing->len), paths,
                    &paths->search);
}

static bool is_busy(const Entry *entry) {
    return entry && work_is_awaited(entry->work);
}

bool paths_are_busy(const Paths *paths, const char *path) {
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
    /* Container hosts mount all day, and each mount would wake us. */
    if (g_hash_table_size(paths->entries) == 0)
        paths->mounts = sd_event_source_disable_unref(paths->mounts);
}
