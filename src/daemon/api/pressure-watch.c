#include "daemon/api/pressure-watch.h"

#include "base/log.h"
#include "config/names.h"
#include "daemon/api/polkit.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"
#include "loop/timer.h"

#define WATCHES_PER_USER 64
#define WATCHES_FOR_ROOT 4096
/* Other windows need CAP_SYS_RESOURCE, and cost a kernel thread that polls. */
#define WINDOW_STEP (2 * USEC_PER_SEC)
#define LONGEST_WINDOW (10 * USEC_PER_SEC)

struct PressureWatches {
    Manager *manager;
    GHashTable *by_id;
    uint32_t last_id;
    sd_bus_slot *departures; /* only while there are watches: every client of the bus wakes us */
};

typedef struct Watch {
    Manager *manager;
    uint32_t id;
    char *client;
    uid_t uid;
    char *slice; /* NULL for the host */
    const char *resource, *kind;
    uint64_t threshold, window;

    char *file; /* NULL while the slice is away */
    sd_event_source *trigger, *timer;
    WatchSet *existence;
    uint64_t total; /* at the last sample */
    bool above;
} Watch;

static void disarm(Watch *watch) {
    watch->trigger = sd_event_source_disable_unref(watch->trigger);
    replace_string(&watch->file, NULL);
}

static void watch_free(void *data) {
    Watch *watch = data;
    disarm(watch);
    sd_event_source_disable_unref(watch->timer);
    watch_set_free(watch->existence);
    g_free(watch->client);
    g_free(watch->slice);
    g_free(watch);
}

/* The figures are NULL once the slice has gone. */
static void tell_client(Watch *watch, bool above, GVariant *figures) {
    if (watch->above == above)
        return;
    watch->above = above;

    Dict details = DICT_INIT;
    dict_put_all(&details, figures);
    dict_put_boolean(&details, "gone", !figures);
    dict_put_boolean(&details, "polling", figures && !watch->trigger);

    g_autoptr(GVariant) value = dict_end(&details);
    g_autoptr(sd_bus_message) signal = NULL;
    if (sd_bus_message_new_signal(watch->manager->bus, &signal, SLICED_PATH, SLICED_MANAGER, "PressureChanged") >= 0 &&
        sd_bus_message_set_destination(signal, watch->client) >= 0 &&
        sd_bus_message_append(signal, "ussb", watch->id, watch->slice ? watch->slice : "", watch->resource, above) >=
            0 &&
        bus_append_value(signal, value) >= 0)
        sd_bus_send(NULL, signal, NULL);
}

static uint64_t total_of(const Watch *watch, GVariant *figures) {
    return dict_number(figures, streq(watch->kind, "some") ? "some-total" : "full-total");
}

static void lose_slice(Watch *watch) {
    tell_client(watch, false, NULL);
    disarm(watch);
    timer_set(watch->timer, now_monotonic() + SETTLE_DELAY);
}

static void sample(Watch *watch, bool triggered) {
    g_autoptr(GVariant) figures = NULL;
    if (pressure_read(watch->file, &figures) < 0 || total_of(watch, figures) < watch->total) {
        lose_slice(watch);
        return;
    }

    bool above = total_of(watch, figures) - watch->total >= watch->threshold;
    watch->total = total_of(watch, figures);
    tell_client(watch, above, figures);
    if (above || triggered || !watch->trigger)
        timer_set(watch->timer, now_monotonic() + watch->window);
}

static int on_trigger(sd_event_source *source, int fd, uint32_t events, void *data) {
    Watch *watch = data;

    /* The file of a removed cgroup reports both for ever. */
    if (events & EPOLLERR)
        lose_slice(watch);
    else if (sd_event_source_get_enabled(watch->timer, NULL) == 0)
        sample(watch, true);
    return 0;
}

static void on_slice_touched(void *data) {
    Watch *watch = data;
    if (!watch->file)
        timer_no_later_than(watch->timer, now_monotonic());
}

static void await_slice(Watch *watch) {
    WatchSet *set = watch_set_new(watch->manager->watcher, on_slice_touched, watch);
    g_autofree char *directory = NULL;

    cgroup_find(watch->manager->host.cgroup_root, watch->slice, &directory);
    watch_existence(set, directory);
    watch_file(set, directory, "cgroup.pressure");
    watch_set_free(watch->existence);
    watch->existence = set;
}

static void arm(Watch *watch) {
    g_autoptr(GVariant) figures = NULL;

    if (watch->slice && watch->manager->host.cgroup_root)
        await_slice(watch);
    g_autofree char *file = pressure_file(&watch->manager->host, watch->slice, watch->resource);
    if (!file || pressure_read(file, &figures) < 0)
        return;
    watch->total = total_of(watch, figures);
    watch->file = g_steal_pointer(&file);

    auto_close int fd = pressure_open_trigger(watch->file, watch->kind, watch->threshold, watch->window);
    int r = fd < 0 ? fd : sd_event_add_io(watch->manager->event, &watch->trigger, fd, EPOLLPRI, on_trigger, watch);
    if (r < 0) {
        log_info("Polling %s, as it takes no trigger: %s", watch->file, g_strerror(-r));
        timer_set(watch->timer, now_monotonic() + watch->window);
        return;
    }
    sd_event_source_set_io_fd_own(watch->trigger, true);
    steal_fd(&fd);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    Watch *watch = data;
    if (watch->file)
        sample(watch, false);
    else
        arm(watch);
    return 0;
}

PressureWatches *pressure_watches_new(Manager *manager) {
    PressureWatches *watches = g_new(PressureWatches, 1);
    *watches = (PressureWatches){.manager = manager, .by_id = g_hash_table_new_full(NULL, NULL, NULL, watch_free)};
    return watches;
}

void pressure_watches_free(PressureWatches *watches) {
    sd_bus_slot_unref(watches->departures);
    g_hash_table_unref(watches->by_id);
    g_free(watches);
}

void pressure_watches_retry(PressureWatches *watches) {
    FOREACH_VALUE (Watch, watch, watches->by_id)
        on_slice_touched(watch);
}

static void stop_listening_if_idle(PressureWatches *watches) {
    if (g_hash_table_size(watches->by_id) == 0)
        watches->departures = sd_bus_slot_unref(watches->departures);
}

static gboolean belongs_to(void *id, void *watch, void *client) {
    return streq(((const Watch *)watch)->client, client);
}

static int on_departure(sd_bus_message *signal, void *data, sd_bus_error *error) {
    PressureWatches *watches = data;
    const char *client;

    if (bus_signal_is_broadcast(signal) && sd_bus_message_read(signal, "s", &client) >= 0)
        g_hash_table_foreach_remove(watches->by_id, belongs_to, (char *)client);
    stop_listening_if_idle(watches);
    return 0;
}

typedef struct Subject {
    char *slice;
    const char *resource;
    GVariant *figures; /* NULL for a managed slice that is not running */
} Subject;

static void subject_clear(Subject *subject) {
    g_free(subject->slice);
    g_clear_pointer(&subject->figures, g_variant_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static int read_subject(const Manager *manager, sd_bus_message *call, bool may_be_away, Subject *ret,
                        sd_bus_error *error) {
    g_autofree char *cause = NULL;
    const char *name, *resource;

    int r = sd_bus_message_read(call, "ss", &name, &resource);
    if (r < 0)
        return r;
    if (*name && slice_name_parse(name, &ret->slice, &cause) < 0)
        return bus_fail(error, SLICED_ERROR("InvalidName"), "%s", cause);
    if (!string_in(resource, pressure_resources))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The resource is cpu, memory or io, not \"%.40s\".",
                        resource);
    ret->resource = g_intern_string(resource);

    if (!manager->host.pressure)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"),
                        "Pressure is unavailable: the kernel does not report it. Boot with psi=1.");
    if (ret->slice && !manager->host.cgroup_root)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"),
                        "A slice's pressure is unavailable without cgroup v2.");

    g_autofree char *file = pressure_file(&manager->host, ret->slice, resource);
    if (!file && may_be_away && g_hash_table_contains(manager->slices, ret->slice))
        return 0;
    if (!file)
        return bus_fail(error, SLICED_ERROR("NoSuchSlice"), "%s is not running.", ret->slice);
    r = pressure_read(file, &ret->figures);
    if (r < 0)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"), "Pressure is unavailable: %s: %s", file,
                        g_strerror(-r));
    return 0;
}

int method_get_pressure(sd_bus_message *call, void *data, sd_bus_error *error) {
    g_auto(Subject) subject = {0};
    int r = read_subject(data, call, false, &subject, error);
    return r < 0 ? r : bus_reply_value(call, subject.figures);
}

static int admit(PressureWatches *watches, sd_bus_message *call, uid_t *ret_uid, sd_bus_error *error) {
    Manager *manager = watches->manager;
    int r = caller_uid(manager->callers, call, ret_uid);
    if (r < 0)
        return r;

    unsigned count = 0, quota = *ret_uid == 0 ? WATCHES_FOR_ROOT : WATCHES_PER_USER;
    FOREACH_VALUE (const Watch, watch, watches->by_id)
        count += watch->uid == *ret_uid;
    if (count >= quota)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "A user may have %u pressure watches.", quota);
    if (watches->departures)
        return 0;

    r = sd_bus_add_match(manager->bus, &watches->departures, NAME_OWNER_CHANGED_MATCH ",arg2=''", on_departure,
                         watches);
    return MIN(r, 0);
}

int method_watch_pressure(sd_bus_message *call, void *data, sd_bus_error *error) {
    Manager *manager = data;
    PressureWatches *watches = manager->pressure_watches;
    g_auto(Subject) subject = {0};
    Watch wanted = {.manager = manager};

    int r = read_subject(manager, call, true, &subject, error);
    if (r < 0 || (r = sd_bus_message_read(call, "stt", &wanted.kind, &wanted.threshold, &wanted.window)) < 0)
        return r;
    if (!string_in(wanted.kind, STRINGS("some", "full")))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The kind is some or full, not \"%.40s\".", wanted.kind);
    if (wanted.window == 0 || wanted.window > LONGEST_WINDOW || wanted.window % WINDOW_STEP != 0)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The window is 2, 4, 6, 8 or 10 seconds, in microseconds.");
    if (wanted.threshold == 0 || wanted.threshold > wanted.window)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The threshold must be above 0 and at most the window.");
    r = admit(watches, call, &wanted.uid, error);
    if (r < 0)
        return r;
    /* It may have left before we began to listen. */
    if (!bus_name_has_owner(manager->bus, sd_bus_message_get_sender(call))) {
        stop_listening_if_idle(watches);
        return 1;
    }

    Watch *watch = g_memdup2(&wanted, sizeof wanted);
    do
        watch->id = ++watches->last_id;
    while (watch->id == 0 || g_hash_table_contains(watches->by_id, GUINT_TO_POINTER(watch->id)));
    watch->client = g_strdup(sd_bus_message_get_sender(call));
    watch->slice = g_steal_pointer(&subject.slice);
    watch->resource = subject.resource;
    watch->kind = g_intern_string(wanted.kind);
    watch->timer = timer_new(manager->event, CLOCK_MONOTONIC, on_timer, watch);
    g_hash_table_insert(watches->by_id, GUINT_TO_POINTER(watch->id), watch);
    arm(watch);
    return sd_bus_reply_method_return(call, "u", watch->id);
}

int method_unwatch_pressure(sd_bus_message *call, void *data, sd_bus_error *error) {
    PressureWatches *watches = ((Manager *)data)->pressure_watches;
    uint32_t id;

    int r = sd_bus_message_read(call, "u", &id);
    if (r < 0)
        return r;
    const Watch *watch = g_hash_table_lookup(watches->by_id, GUINT_TO_POINTER(id));
    if (!watch || !streq(watch->client, sd_bus_message_get_sender(call)))
        return bus_fail(error, SLICED_ERROR("NoSuchWatch"), "This connection has no watch %" PRIu32 ".", id);

    g_hash_table_remove(watches->by_id, GUINT_TO_POINTER(id));
    stop_listening_if_idle(watches);
    return sd_bus_reply_method_return(call, NULL);
}
