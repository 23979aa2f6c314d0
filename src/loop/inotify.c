#include "loop/inotify.h"

#include <sys/inotify.h>
#include <sys/ioctl.h>

#include "base/files.h"
#include "base/log.h"

#define ENTRY_EVENTS (IN_CREATE | IN_DELETE | IN_MOVED_FROM | IN_MOVED_TO | IN_ONLYDIR)
#define ANY_NAME ""

struct Inotify {
    int fd;
    sd_event_source *source;
    GHashTable *inodes; /* watch descriptor -> (name -> set of WatchSet) */
};

typedef struct Interest {
    int descriptor;
    char *name;
} Interest;

struct WatchSet {
    Inotify *inotify;
    void (*callback)(void *data);
    void *data;
    GArray *interests;
    bool complete;
    void (*named_callback)(void *data, const char *name); /* in place of the other */
};

/* systemd puts an underscore before some cgroup names. */
static const char *unescaped(const char *name) {
    return name + (*name == '_');
}

static void notify(GHashTable *sets, const char *name) {
    if (!sets)
        return;
    FOREACH_VALUE (WatchSet, set, sets)
        if (set->named_callback)
            set->named_callback(set->data, name);
        else
            set->callback(set->data);
}

static void notify_all(GHashTable *names) {
    FOREACH_VALUE (GHashTable, sets, names)
        notify(sets, NULL);
}

static void dispatch(Inotify *inotify, const struct inotify_event *event) {
    GHashTable *names = g_hash_table_lookup(inotify->inodes, GINT_TO_POINTER(event->wd));

    if (event->mask & IN_Q_OVERFLOW) {
        FOREACH_VALUE (GHashTable, every, inotify->inodes)
            notify_all(every);
    } else if (names && event->len == 0)
        notify_all(names);
    else if (names) {
        notify(g_hash_table_lookup(names, ANY_NAME), event->name);
        notify(g_hash_table_lookup(names, unescaped(event->name)), event->name);
    }
}

/* Only what is queued now, so that a storm of events cannot keep the loop here. */
void inotify_flush(Inotify *inotify) {
    _Alignas(struct inotify_event) char buffer[8192];
    int queued = 0;

    ioctl(inotify->fd, FIONREAD, &queued);
    for (ssize_t size; queued > 0 && (size = read(inotify->fd, buffer, sizeof buffer)) > 0; queued -= (int)size)
        for (ssize_t offset = 0; offset < size;) {
            const struct inotify_event *event = (const struct inotify_event *)(buffer + offset);
            dispatch(inotify, event);
            offset += (ssize_t)(sizeof *event + event->len);
        }
}

static int on_events(sd_event_source *source, int fd, uint32_t events, void *inotify) {
    inotify_flush(inotify);
    return 0;
}

Inotify *inotify_new(sd_event *event) {
    Inotify *inotify = g_new0(Inotify, 1);
    inotify->inodes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    inotify->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);

    int r = inotify->fd < 0 ? negative_errno()
                            : sd_event_add_io(event, &inotify->source, inotify->fd, EPOLLIN, on_events, inotify);
    if (r < 0) {
        log_warning("Cannot use inotify, so drift is noticed late: %s", g_strerror(-r));
        close_fd(&inotify->fd);
    }
    return inotify;
}

void inotify_free(Inotify *inotify) {
    if (!inotify)
        return;
    sd_event_source_disable_unref(inotify->source);
    close_fd(&inotify->fd);
    g_hash_table_unref(inotify->inodes);
    g_free(inotify);
}

WatchSet *watch_set_new(Inotify *inotify, void (*callback)(void *data), void *data) {
    WatchSet *set = g_new(WatchSet, 1);
    *set = (WatchSet){inotify, callback, data, g_array_new(false, false, sizeof(Interest)), true};
    return set;
}

static void drop_interest(WatchSet *set, const Interest *interest) {
    void *key = GINT_TO_POINTER(interest->descriptor);
    GHashTable *names = g_hash_table_lookup(set->inotify->inodes, key);
    GHashTable *sets = g_hash_table_lookup(names, interest->name);

    g_hash_table_remove(sets, set);
    if (g_hash_table_size(sets) == 0)
        g_hash_table_remove(names, interest->name);
    if (g_hash_table_size(names) == 0) {
        inotify_rm_watch(set->inotify->fd, interest->descriptor);
        g_hash_table_remove(set->inotify->inodes, key);
    }
}

void watch_set_free(WatchSet *set) {
    if (!set)
        return;
    for (size_t i = 0; i < set->interests->len; i++) {
        drop_interest(set, &g_array_index(set->interests, Interest, i));
        g_free(g_array_index(set->interests, Interest, i).name);
    }
    g_array_unref(set->interests);
    g_free(set);
}

static int add_interest(WatchSet *set, const char *path, uint32_t mask, const char *name) {
    g_autofree char *real = rooted(path);
    int descriptor = inotify_add_watch(set->inotify->fd, real, mask);
    if (descriptor < 0) {
        set->complete = set->complete && errno == ENOENT;
        return negative_errno();
    }

    GHashTable *names = g_hash_table_lookup(set->inotify->inodes, GINT_TO_POINTER(descriptor));
    if (!names) {
        names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
        g_hash_table_insert(set->inotify->inodes, GINT_TO_POINTER(descriptor), names);
    }
    GHashTable *sets = g_hash_table_lookup(names, name);
    if (!sets) {
        sets = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(names, g_strdup(name), sets);
    }
    if (g_hash_table_add(sets, set))
        g_array_append_vals(set->interests, &(Interest){descriptor, g_strdup(name)}, 1);
    return 0;
}

void watch_file(WatchSet *set, const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    add_interest(set, path, IN_MODIFY, ANY_NAME);
}

void watch_existence(WatchSet *set, const char *path) {
    g_autofree char *parent = g_path_get_dirname(path);
    const char *name = unescaped(path_name(path));

    /* The second try is for a parent that appears in between. */
    if (add_interest(set, parent, ENTRY_EVENTS, name) == -ENOENT && !streq(parent, "/")) {
        watch_existence(set, parent);
        add_interest(set, parent, ENTRY_EVENTS, name);
    }
}

void watch_directory(WatchSet *set, const char *path) {
    watch_existence(set, path);
    add_interest(set, path, ENTRY_EVENTS, ANY_NAME);
}

WatchSet *watch_entries(Inotify *inotify, const char *path, void (*callback)(void *data, const char *name),
                        void *data) {
    WatchSet *set = watch_set_new(inotify, NULL, data);

    set->named_callback = callback;
    add_interest(set, path, ENTRY_EVENTS, ANY_NAME);
    return set;
}

bool watch_set_is_complete(const WatchSet *set) {
    return !set || set->complete;
}
