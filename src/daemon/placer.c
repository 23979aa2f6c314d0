#include "daemon/placer.h"

#include "base/log.h"
#include "config/section.h"
#include "unit/placement.h"
#include "unit/systemd.h"

struct Placer {
    const Host *host;
    Workers *readers;
    Storage *storage;
    JobQueue *jobs;
    PlacerCallbacks callbacks;
    void *data;

    Policy *policy;
    bool released;
    Catalog *catalog;
    GHashTable *assignments;

    /* What is left to do, in this order. */
    bool must_read, must_compare, must_reload;

    Work *reading;
    char *being_stored; /* the new list of self-placed services */
    Job *reload;
};

Placer *placer_new(const Host *host, Workers *readers, Storage *storage, JobQueue *jobs, PlacerCallbacks callbacks,
                   void *data) {
    Placer placer = {host, readers, storage, jobs, callbacks, data, .catalog = catalog_new()};

    placer.assignments = assignments_from_policy(NULL, placer.catalog, NULL);
    return g_memdup2(&placer, sizeof placer);
}

void placer_free(Placer *placer) {
    work_cancel(&placer->reading);
    job_cancel(&placer->reload);
    policy_unref(placer->policy);
    catalog_free(placer->catalog);
    g_hash_table_unref(placer->assignments);
    g_free(placer->being_stored);
    g_free(placer);
}

/* Returns whether any service is assigned differently. */
static bool update_assignments(Placer *placer) {
    g_autoptr(GHashTable) old = placer->assignments;

    placer->assignments = assignments_from_policy(placer->policy, placer->catalog, NULL);
    FOREACH_VALUE (const Assignment, assignment, placer->assignments) {
        const Assignment *other = g_hash_table_lookup(old, assignment->service);
        if (!other || !streq(other->slice, assignment->slice))
            return true;
    }
    return g_hash_table_size(old) != g_hash_table_size(placer->assignments);
}

/* Its aliases are not known yet. */
static bool names_new_service(const Policy *policy, const Policy *old) {
    FOREACH (const Section, target, policy_targets(policy))
        if (!policy_settings(old, target->name) && target_is_service(target->name))
            return true;
    return false;
}

static GVariant *order_for(const Policy *policy) {
    g_autoptr(GHashTable) services = string_set_new();

    sections_list_services(policy_targets(policy), services);
    return catalog_order(services, NULL);
}

void placer_set_policy(Placer *placer, const Policy *policy, bool released, bool afresh) {
    bool first = !placer->policy, new_service = names_new_service(policy, placer->policy);
    bool lets_go = (released && afresh) || (policy_observes(policy) && !policy_observes(placer->policy));

    /* The first policy comes before the loop. A service that it names by an alias would lose its values until then. */
    if (first && new_service) {
        g_autoptr(GVariant) order = g_variant_ref_sink(order_for(policy)),
                            result = g_variant_ref_sink(catalog_run(order));
        catalog_fill(placer->catalog, result);
    }
    placer->must_read = placer->must_read || new_service;

    policy_unref(placer->policy);
    placer->policy = policy_ref(policy);
    placer->released = released;
    if (update_assignments(placer) || afresh)
        placer->must_read = placer->must_compare = true;
    /* Only a daemon-reload makes systemd forget the drop-ins that have been removed. */
    if (lets_go && !first)
        placer->must_reload = true;
}

void placer_reread(Placer *placer) {
    placer->must_read = true;
}

static void on_list_stored(void *data, const char *error) {
    Placer *placer = data;
    g_autofree char *list = g_steal_pointer(&placer->being_stored);

    if (error)
        log_warning("%s", error);
    else {
        replace_string(&placer->catalog->self_placed, g_steal_pointer(&list));
        placer->must_compare = true;
    }
    placer->callbacks.progressed(placer->data);
}

static void on_catalog_read(void *data, GVariant *result) {
    Placer *placer = data;

    /* Without a callback, the next attempt waits for some other event. */
    if (!result) {
        log_warning("Cannot read the unit files: %s", WORKER_FAILED);
        placer->must_read = true;
        return;
    }
    catalog_fill(placer->catalog, result);
    update_assignments(placer);

    g_autofree char *list = placement_list_self_placed(placer->assignments, placer->catalog);
    if (!placer->released && !placer->being_stored && !streq(list, placer->catalog->self_placed)) {
        placer->being_stored = g_steal_pointer(&list);
        storage_write(placer->storage, SELF_PLACED_FILE, placer->being_stored, on_list_stored, placer);
    }
    placer->callbacks.catalog_read(placer->data);
    placer->callbacks.progressed(placer->data);
}

static void read_catalog(Placer *placer) {
    static const WorkType reading = {catalog_run, on_catalog_read};

    placer->must_read = false;
    work_submit(placer->readers, &reading, order_for(placer->policy), placer, &placer->reading);
}

static void on_reloaded(void *data, const char *error) {
    Placer *placer = data;

    if (error)
        log_warning("%s", error);
    placer->callbacks.systemd_reloaded(placer->data);
}

static void run_generator_if_needed(Placer *placer) {
    g_autofree char *error = NULL;
    bool needed = placer->must_reload || placement_is_out_of_date(placer->policy, placer->assignments, placer->catalog);

    placer->must_compare = placer->must_reload = false;
    if (assignments_save(placer->policy, placer->assignments, &error) < 0)
        log_warning("%s", error);
    if (needed) {
        log_info("Asking systemd to reload, to bring the services' slices up to date.");
        job_start(placer->jobs, systemd_reload_task(placer->host, placer->released), on_reloaded, placer,
                  &placer->reload);
    }
    placer->callbacks.progressed(placer->data);
}

/* A release places no service, so it need not wait for the list. */
static bool is_waiting(const Placer *placer) {
    return placer->reading || placer->reload || (placer->being_stored && !placer->released);
}

void placer_resume(Placer *placer, bool slices_are_ready) {
    if (is_waiting(placer))
        return;
    if (placer->must_read)
        read_catalog(placer);
    else if (placer->must_compare && slices_are_ready)
        run_generator_if_needed(placer);
}

bool placer_is_busy(const Placer *placer) {
    return placer->must_read || placer->must_compare || is_waiting(placer);
}

bool placer_is_reading(const Placer *placer) {
    return placer->must_read || placer->reading;
}

const Catalog *placer_catalog(const Placer *placer) {
    return placer->catalog;
}

GHashTable *placer_assignments(const Placer *placer) {
    return placer->assignments;
}
