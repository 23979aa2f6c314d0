#include "daemon/follower.h"

#include "config/names.h"
#include "host/cgroup-tree.h"
#include "loop/timer.h"
#include "unit/containers.h"

typedef struct WatchedSlice {
    Follower *follower;
    char *cgroup; /* "" for the root */
    WatchSet *watches;
} WatchedSlice;

struct Follower {
    const Host *host;
    Inotify *inotify;
    Workers *readers;
    FollowerCallbacks callbacks;
    void *data;

    Roster *roster;
    GHashTable *slices;  /* a cgroup -> WatchedSlice */
    GHashTable *touched; /* the cgroups to look at, as a set */
    sd_event_source *timer;
    bool started;

    GHashTable *unnamed; /* the units whose names are to be looked up next, as a set */
    GHashTable *young;   /* those that have just started and have had no name yet */
    Work *naming;
};

static void watched_slice_free(void *data) {
    WatchedSlice *slice = data;

    watch_set_free(slice->watches);
    g_free(slice->cgroup);
    g_free(slice);
}

static void tell(const Follower *follower, const char *unit, bool is_new) {
    if (follower->started)
        follower->callbacks.changed(follower->data, unit, is_new);
}

static GVariant *look_up_names(GVariant *argument) {
    GVariantBuilder names = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ss)"));
    g_autoptr(ContainerFiles) files = container_files_new();
    g_auto(GStrv) units = g_variant_dup_strv(argument, NULL);

    FOREACH_STRING (unit, units) {
        g_autofree char *name = container_look_up(files, unit);
        if (name)
            g_variant_builder_add(&names, "(ss)", unit, name);
    }
    return g_variant_builder_end(&names);
}

static void start_naming(Follower *follower);

static void on_names_found(void *data, GVariant *names) {
    Follower *follower = data;

    for (size_t i = 0; names && i < g_variant_n_children(names); i++) {
        g_autofree char *unit = NULL, *name = NULL;
        g_variant_get_child(names, i, "(ss)", &unit, &name);

        Resident *resident = roster_find(follower->roster, unit);
        if (!resident || streq(resident->container, name))
            continue;
        container_remember(unit, name);
        replace_string(&resident->container, g_steal_pointer(&name));
        tell(follower, unit, g_hash_table_remove(follower->young, unit));
    }
    start_naming(follower);
    follower->callbacks.progressed(follower->data);
}

static void on_naming_overdue(void *data) {
    const Follower *follower = data;

    follower->callbacks.progressed(follower->data);
}

static void start_naming(Follower *follower) {
    static const WorkType naming = {look_up_names, on_names_found, on_naming_overdue};

    if (follower->naming || g_hash_table_size(follower->unnamed) == 0)
        return;

    g_autoptr(GPtrArray) units = sorted_keys(follower->unnamed);
    work_submit(follower->readers, &naming, g_variant_new_strv((const char *const *)units->pdata, units->len), follower,
                &follower->naming);
    g_hash_table_remove_all(follower->unnamed);
}

static void ask_for_name(Follower *follower, Resident *resident) {
    g_autofree char *parent = place_parent(resident->cgroup);
    const Resident *pod = roster_find(follower->roster, parent);

    if (unit_is_lxc(resident->unit))
        resident->container = container_look_up(NULL, resident->unit);
    else if (unit_is_container(resident->unit)) {
        string_set_add(follower->unnamed, resident->unit);
        if (follower->started)
            string_set_add(follower->young, resident->unit);
        else
            resident->container = container_recall(resident->unit);
    }
    /* A pod's slice comes before its name does. */
    if (pod && !pod->container && unit_is_container(parent))
        string_set_add(follower->unnamed, parent);
}

static void dismiss(Follower *follower, const char *cgroup) {
    const char *unit = cgroup_unit(cgroup);
    const Resident *resident = roster_find(follower->roster, unit);

    g_hash_table_remove(follower->slices, cgroup);
    if (!resident || !streq(resident->cgroup, cgroup))
        return;
    follower->callbacks.leaving(follower->data, resident);
    if (resident->container)
        container_remember(unit, NULL);
    g_hash_table_remove(follower->young, unit);
    g_hash_table_remove(follower->roster, unit);
    tell(follower, unit, false);
}

static bool exists(const Follower *follower, const char *cgroup) {
    g_autofree char *directory = NULL;

    return !*cgroup || cgroup_find(follower->host->unit_root, cgroup, &directory);
}

static void dismiss_gone_below(Follower *follower, const char *slice) {
    g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func(g_free);

    FOREACH_VALUE (const Resident, resident, follower->roster)
        if (path_is_within(resident->cgroup, slice) && !exists(follower, resident->cgroup))
            g_ptr_array_add(gone, g_strdup(resident->cgroup));
    FOREACH (const char, cgroup, gone)
        dismiss(follower, cgroup);
}

static void on_entry(void *data, const char *name) {
    const WatchedSlice *slice = data;

    g_hash_table_add(slice->follower->touched,
                     name ? g_strconcat(slice->cgroup, "/", name, NULL) : g_strdup(slice->cgroup));
    timer_no_later_than(slice->follower->timer, now_monotonic() + SETTLE_DELAY);
}

static void admit(Follower *follower, const char *cgroup);

/* The watch comes before the listing, so that no unit slips in between. */
static void enter_slice(Follower *follower, const char *cgroup) {
    g_autofree char *directory = g_strconcat(follower->host->unit_root, cgroup, NULL);
    WatchedSlice *slice = g_new(WatchedSlice, 1);

    *slice = (WatchedSlice){follower, g_strdup(cgroup), watch_entries(follower->inotify, directory, on_entry, slice)};
    g_hash_table_replace(follower->slices, slice->cgroup, slice);

    g_autoptr(GPtrArray) names = cgroup_children(directory);
    FOREACH (const char, name, names) {
        g_autofree char *child = g_strconcat(cgroup, "/", name, NULL);
        admit(follower, child);
    }
}

static void admit(Follower *follower, const char *cgroup) {
    Resident *resident = *cgroup ? roster_admit(follower->roster, follower->host, cgroup) : NULL;

    if (resident) {
        ask_for_name(follower, resident);
        tell(follower, resident->unit, true);
    }
    if (!*cgroup || (cgroup_holds_units(cgroup) && roster_find(follower->roster, cgroup_unit(cgroup))))
        enter_slice(follower, cgroup);
}

static void look_at(Follower *follower, const char *cgroup) {
    bool was_known = roster_find(follower->roster, cgroup_unit(cgroup)) != NULL;

    if (g_hash_table_contains(follower->slices, cgroup))
        dismiss_gone_below(follower, cgroup);
    if (!exists(follower, cgroup)) {
        dismiss(follower, cgroup);
        return;
    }
    admit(follower, cgroup);
    /* It has been removed and made anew. */
    if (was_known && !cgroup_holds_units(cgroup))
        tell(follower, cgroup_unit(cgroup), true);
}

void follower_flush(Follower *follower) {
    inotify_flush(follower->inotify);
    if (g_hash_table_size(follower->touched) == 0)
        return;
    g_autoptr(GHashTable) touched = follower->touched;
    g_autoptr(GPtrArray) cgroups = sorted_keys(touched);

    follower->touched = string_set_new();
    FOREACH (const char, cgroup, cgroups)
        look_at(follower, cgroup);
    start_naming(follower);
    timer_set(follower->timer, NEVER);
    follower->callbacks.progressed(follower->data);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *follower) {
    follower_flush(follower);
    return 0;
}

Follower *follower_new(sd_event *event, const Host *host, Inotify *inotify, Workers *readers,
                       FollowerCallbacks callbacks, void *data) {
    Follower *follower = g_new(Follower, 1);
    g_autoptr(GPtrArray) remembered = directory_list(CONTAINER_NAMES);

    *follower = (Follower){host,
                           inotify,
                           readers,
                           callbacks,
                           data,
                           roster_new(),
                           g_hash_table_new_full(g_str_hash, g_str_equal, NULL, watched_slice_free),
                           string_set_new(),
                           timer_new(event, CLOCK_MONOTONIC, on_timer, follower),
                           .unnamed = string_set_new(),
                           .young = string_set_new()};
    if (host->unit_root)
        enter_slice(follower, "");
    FOREACH (const char, unit, remembered)
        if (!roster_find(follower->roster, unit))
            container_remember(unit, NULL);
    follower->started = true;
    start_naming(follower);
    return follower;
}

void follower_free(Follower *follower) {
    work_cancel(&follower->naming);
    sd_event_source_disable_unref(follower->timer);
    g_hash_table_unref(follower->slices);
    g_hash_table_unref(follower->roster);
    g_hash_table_unref(follower->touched);
    g_hash_table_unref(follower->unnamed);
    g_hash_table_unref(follower->young);
    g_free(follower);
}

const Roster *follower_roster(const Follower *follower) {
    return follower->roster;
}

void follower_refresh_names(Follower *follower) {
    FOREACH_VALUE (const Resident, resident, follower->roster)
        if (unit_is_container(resident->unit))
            string_set_add(follower->unnamed, resident->unit);
    start_naming(follower);
}

void follower_catch_up(Follower *follower) {
    FOREACH_VALUE (WatchedSlice, slice, follower->slices)
        if (!watch_set_is_complete(slice->watches))
            on_entry(slice, NULL);
}

bool follower_is_busy(const Follower *follower) {
    return work_is_awaited(follower->naming);
}
