#include "daemon/api/pressure-watch.h"

#include "base/log.h"
#include "config/target.h"
#include "daemon/api/polkit.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"
#include "loop/timer.h"

#define WATCHES_PER_USER 64
#define WATCHES_FOR_ROOT 4096
/* Each connection with watches takes one of the 512 match rules that dbus-daemon allows us. */
#define CLIENTS_FOR_ROOT 256
#define CLIENTS_FOR_OTHERS 240
/* Other windows need CAP_SYS_RESOURCE, and cost a kernel thread that polls. */
#define WINDOW_STEP (2 * USEC_PER_SEC)
#define LONGEST_WINDOW (10 * USEC_PER_SEC)

struct PressureWatches {
    const Subsystems *all;
    Callers *callers;
    GHashTable *by_id;
    GHashTable *clients; /* unique bus name -> Client */
    uint32_t last_id;
};

typedef struct Client {
    PressureWatches *watches;
    char *name;
    uid_t uid;
    sd_bus_track *track;
    unsigned count;
} Client;

typedef struct Watch {
    const Subsystems *all;
    uint32_t id;
    Client *client;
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
    if (--watch->client->count == 0)
        g_hash_table_remove(watch->client->watches->clients, watch->client->name);
    g_free(watch->slice);
    g_free(watch);
}

/* The figures are NULL once the slice has gone. */
static void tell_client(Watch *watch, bool above, const Pressure *figures) {
    if (watch->above == above)
        return;
    watch->above = above;

    Dict details = DICT_INIT;
    if (figures)
        dict_put_pressure(&details, figures);
    dict_put_boolean(&details, "gone", !figures);
    dict_put_boolean(&details, "polling", figures && !watch->trigger);

    g_autoptr(GVariant) value = dict_end(&details);
    g_autoptr(sd_bus_message) signal = NULL;
    if (sd_bus_message_new_signal(watch->all->bus, &signal, SLICED_PATH, SLICED_MANAGER, "PressureChanged") >= 0 &&
        sd_bus_message_set_destination(signal, watch->client->name) >= 0 &&
        sd_bus_message_append(signal, "ussb", watch->id, watch->slice ? watch->slice : "", watch->resource, above) >=
            0 &&
        bus_append_value(signal, value) >= 0)
        sd_bus_send(NULL, signal, NULL);
}

static uint64_t total_of(const Watch *watch, const Pressure *figures) {
    return streq(watch->kind, "some") ? figures->some.total : figures->full.total;
}

static void lose_slice(Watch *watch) {
    tell_client(watch, false, NULL);
    disarm(watch);
    timer_set(watch->timer, now_monotonic() + SETTLE_DELAY);
}

static void sample(Watch *watch, bool triggered) {
    Pressure figures;
    if (pressure_read(watch->file, &figures) < 0 || total_of(watch, &figures) < watch->total) {
        lose_slice(watch);
        return;
    }

    bool above = total_of(watch, &figures) - watch->total >= watch->threshold;
    watch->total = total_of(watch, &figures);
    tell_client(watch, above, &figures);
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

static void await_slice(Watch *watch, const char *place) {
    WatchSet *set = watch_set_new(watch->all->inotify, on_slice_touched, watch);
    g_autofree char *directory = NULL;

    cgroup_find(watch->all->host->cgroup_root, place, &directory);
    watch_existence(set, directory);
    watch_file(set, directory, "cgroup.pressure");
    watch_set_free(watch->existence);
    watch->existence = set;
}

static void arm(Watch *watch) {
    Pressure figures;

    g_autofree char *place = NULL;

    if (watch->slice && bindings_find_place(watch->all->bindings, watch->slice, &place, NULL) < 0)
        return;
    if (place && watch->all->host->cgroup_root)
        await_slice(watch, place);

    g_autofree char *file = pressure_file(watch->all->host, place, watch->resource);
    if (!file || pressure_read(file, &figures) < 0)
        return;
    watch->total = total_of(watch, &figures);
    watch->file = g_steal_pointer(&file);

    auto_close int fd = pressure_open_trigger(watch->file, watch->kind, watch->threshold, watch->window);
    int r = fd < 0 ? fd : io_source_new(watch->all->event, &fd, EPOLLPRI, on_trigger, watch, &watch->trigger);
    if (r < 0) {
        log_info("Polling %s, as it takes no trigger: %s", watch->file, g_strerror(-r));
        timer_set(watch->timer, now_monotonic() + watch->window);
    }
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    Watch *watch = data;
    if (watch->file)
        sample(watch, false);
    else
        arm(watch);
    return 0;
}

static void client_free(void *data) {
    Client *client = data;

    sd_bus_track_unref(client->track);
    g_free(client->name);
    g_free(client);
}

PressureWatches *pressure_watches_new(const Subsystems *all, Callers *callers) {
    PressureWatches watches = {all, callers, g_hash_table_new_full(NULL, NULL, NULL, watch_free),
                               g_hash_table_new_full(g_str_hash, g_str_equal, NULL, client_free)};

    return g_memdup2(&watches, sizeof watches);
}

void pressure_watches_free(PressureWatches *watches) {
    g_hash_table_unref(watches->by_id);
    g_hash_table_unref(watches->clients);
    g_free(watches);
}

void pressure_watches_retry(PressureWatches *watches) {
    FOREACH_VALUE (Watch, watch, watches->by_id)
        on_slice_touched(watch);
}

typedef struct Subject {
    char *slice;
    const char *resource;
    Pressure figures; /* unknown for a managed slice that is not running */
} Subject;

static void subject_clear(Subject *subject) {
    g_free(subject->slice);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static int read_subject(const Subsystems *all, sd_bus_message *call, bool may_be_away, Subject *ret,
                        sd_bus_error *error) {
    g_autofree char *cause = NULL;
    const char *name, *resource;

    int r = sd_bus_message_read(call, "ss", &name, &resource);
    if (r < 0)
        return r;
    if (*name && target_parse(name, &ret->slice, &cause) < 0)
        return bus_fail(error, SLICED_ERROR("InvalidName"), "%s", cause);
    if (!string_in(resource, pressure_resources))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The resource is cpu, memory or io, not \"%.40s\".",
                        resource);
    ret->resource = g_intern_string(resource);

    if (!all->host->pressure)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"),
                        "Pressure is unavailable: the kernel does not report it. Boot with psi=1.");
    if (ret->slice && !all->host->cgroup_root)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"),
                        "A slice's pressure is unavailable without cgroup v2.");

    g_autofree char *place = NULL;
    follower_flush(all->follower);
    r = ret->slice ? bindings_find_place(all->bindings, ret->slice, &place, &cause) : 0;
    if (r == -ENOTUNIQ)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"), "%s", cause);

    g_autofree char *file = r >= 0 ? pressure_file(all->host, place, resource) : NULL;
    /* A slice that the policy does not name is more likely a slip. */
    if (!file && may_be_away && (!target_is_slice(ret->slice) || units_status(all->units, ret->slice)))
        return 0;
    if (!file)
        return bus_fail(error, SLICED_ERROR("NoSuchSlice"), "%s is not running.", ret->slice);
    r = pressure_read(file, &ret->figures);
    if (r < 0)
        return bus_fail(error, SLICED_ERROR("PressureUnavailable"), "Pressure is unavailable: %s: %s", file,
                        g_strerror(-r));
    return 0;
}

int pressure_serve_get(PressureWatches *watches, sd_bus_message *call, sd_bus_error *error) {
    g_auto(Subject) subject = {0};
    int r = read_subject(watches->all, call, false, &subject, error);
    if (r < 0)
        return r;

    Dict figures = DICT_INIT;
    dict_put_pressure(&figures, &subject.figures);
    g_autoptr(GVariant) value = dict_end(&figures);
    return bus_reply_value(call, value);
}

static gboolean belongs_to(void *id, void *watch, void *client) {
    return ((const Watch *)watch)->client == client;
}

static int on_client_gone(sd_bus_track *track, void *data) {
    Client *client = data;

    g_hash_table_foreach_remove(client->watches->by_id, belongs_to, client);
    return 1;
}

static int check_quota(const PressureWatches *watches, uid_t uid, bool is_new_client, sd_bus_error *error) {
    unsigned count = 0, quota = uid == 0 ? WATCHES_FOR_ROOT : WATCHES_PER_USER;
    unsigned clients = 0, clients_max = uid == 0 ? CLIENTS_FOR_ROOT : CLIENTS_FOR_OTHERS;

    FOREACH_VALUE (const Client, client, watches->clients) {
        count += client->uid == uid ? client->count : 0;
        clients += (client->uid == 0) == (uid == 0);
    }
    if (count >= quota)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "A user may have %u pressure watches.", quota);
    if (is_new_client && clients >= clients_max)
        return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "%u connections already have pressure watches.", clients);
    return 0;
}

/* Counts one more watch for the caller. */
static int admit(PressureWatches *watches, sd_bus_message *call, Client **ret, sd_bus_error *error) {
    const char *name = sd_bus_message_get_sender(call);
    Client *client = g_hash_table_lookup(watches->clients, name);
    uid_t uid;
    int r = caller_uid(watches->callers, call, &uid);

    if (r < 0 || (r = check_quota(watches, uid, !client, error)) < 0)
        return r;
    if (!client) {
        client = g_memdup2(&(Client){watches, g_strdup(name), uid}, sizeof(Client));
        r = sd_bus_track_new(watches->all->bus, &client->track, on_client_gone, client);
        /* This fails if the client has left already. */
        if (r < 0 || (r = sd_bus_track_add_name(client->track, name)) < 0) {
            client_free(client);
            return r;
        }
        g_hash_table_insert(watches->clients, client->name, client);
    }
    client->count++;
    *ret = client;
    return 0;
}

int pressure_serve_watch(PressureWatches *watches, sd_bus_message *call, sd_bus_error *error) {
    g_auto(Subject) subject = {0};
    Watch wanted = {.all = watches->all};
    int r = read_subject(watches->all, call, true, &subject, error);
    if (r < 0 || (r = sd_bus_message_read(call, "stt", &wanted.kind, &wanted.threshold, &wanted.window)) < 0)
        return r;
    if (!string_in(wanted.kind, STRINGS("some", "full")))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The kind is some or full, not \"%.40s\".", wanted.kind);
    if (wanted.window == 0 || wanted.window > LONGEST_WINDOW || wanted.window % WINDOW_STEP != 0)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The window is 2, 4, 6, 8 or 10 seconds, in microseconds.");
    if (wanted.threshold == 0 || wanted.threshold > wanted.window)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The threshold must be above 0 and at most the window.");
    r = admit(watches, call, &wanted.client, error);
    if (r < 0)
        return r;

    Watch *watch = g_memdup2(&wanted, sizeof wanted);
    do
        watch->id = ++watches->last_id;
    while (watch->id == 0 || g_hash_table_contains(watches->by_id, GUINT_TO_POINTER(watch->id)));
    watch->slice = g_steal_pointer(&subject.slice);
    watch->resource = subject.resource;
    watch->kind = g_intern_string(wanted.kind);
    watch->timer = timer_new(watches->all->event, CLOCK_MONOTONIC, on_timer, watch);
    g_hash_table_insert(watches->by_id, GUINT_TO_POINTER(watch->id), watch);
    arm(watch);
    return sd_bus_reply_method_return(call, "u", watch->id);
}

int pressure_serve_unwatch(PressureWatches *watches, sd_bus_message *call, sd_bus_error *error) {
    uint32_t id;

    int r = sd_bus_message_read(call, "u", &id);
    if (r < 0)
        return r;
    const Watch *watch = g_hash_table_lookup(watches->by_id, GUINT_TO_POINTER(id));
    if (!watch || !streq(watch->client->name, sd_bus_message_get_sender(call)))
        return bus_fail(error, SLICED_ERROR("NoSuchWatch"), "This connection has no watch %" PRIu32 ".", id);

    g_hash_table_remove(watches->by_id, GUINT_TO_POINTER(id));
    return sd_bus_reply_method_return(call, NULL);
}
