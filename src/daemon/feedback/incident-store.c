#include "daemon/feedback/incident-store.h"

#include "base/dict.h"
#include "base/log.h"
#include "loop/worker.h"
#include "monitor/incident-line.h"
#include "monitor/incident-log.h"

/* An open incident is saved again after as long as it has lasted, within these bounds. */
#define SHORTEST_PAUSE (15 * USEC_PER_SEC)
#define LONGEST_PAUSE (15 * USEC_PER_MINUTE)

typedef struct Stored {
    GVariant *incident;
    uint64_t id, start, end;
    uint64_t saved_duration;
    enum {
        SAVED,
        TO_SAVE,
        BEING_SAVED
    } state;
} Stored;

struct IncidentStore {
    Workers *worker;
    Work *writing;
    GPtrArray *all; /* of Stored, by ID */
    uint64_t last_id;
    bool failing;
    GPtrArray *findings;
    bool to_mend;
};

static void stored_free(void *stored) {
    g_variant_unref(((Stored *)stored)->incident);
    g_free(stored);
}

static GVariant *append(GVariant *lines) {
    int r = incident_log_append(INCIDENT_LOG, g_variant_get_bytestring(lines));

    /* The leftovers are in the log now. If they stayed, they would hide its newer lines. */
    if (r >= 0)
        file_remove(INCIDENT_LEFTOVERS);
    return g_variant_new_int32(r);
}

static GVariant *mend(GVariant *unused) {
    return g_variant_new_int32(incident_log_condense(INCIDENT_LOG));
}

/* After a failure, the next start finds the damage again. */
static void on_mended(void *data, GVariant *result) {
}

static char *take_unsaved_lines(const IncidentStore *store) {
    GString *lines = g_string_new(NULL);

    FOREACH (Stored, stored, store->all)
        if (stored->state != SAVED) {
            g_autofree char *line = incident_line_format(stored->incident);
            g_string_append(lines, line);
            stored->state = BEING_SAVED;
        }
    return g_string_free(lines, false);
}

static void on_written(void *data, GVariant *result) {
    IncidentStore *store = data;
    int r = result ? g_variant_get_int32(result) : -EIO;

    if (r < 0 && !store->failing)
        log_warning("Cannot write %s, so incidents may be lost at a reboot: %s", INCIDENT_LOG, g_strerror(-r));
    store->failing = r < 0;
    FOREACH (Stored, stored, store->all)
        if (stored->state == BEING_SAVED)
            stored->state = store->failing ? TO_SAVE : SAVED;
    if (!store->failing)
        incident_store_retry(store);
}

void incident_store_retry(IncidentStore *store) {
    static const WorkType appending = {append, on_written}, mending = {mend, on_mended};
    g_autofree char *lines = store->writing ? NULL : take_unsaved_lines(store);

    if (store->to_mend)
        work_submit(store->worker, &mending, g_variant_new("()"), NULL, NULL);
    store->to_mend = false;
    if (!isempty(lines))
        work_submit(store->worker, &appending, g_variant_new_bytestring(lines), store, &store->writing);
}

static Stored *find(const IncidentStore *store, uint64_t id, uint64_t start) {
    for (unsigned i = id <= store->last_id ? store->all->len : 0; i-- > 0;) {
        Stored *stored = store->all->pdata[i];
        if (stored->id == id && stored->start == start)
            return stored;
    }
    return NULL;
}

static Stored *keep(IncidentStore *store, GVariant *incident) {
    uint64_t id = dict_number(incident, "id"), start = dict_number(incident, "start");
    Stored *stored = find(store, id, start);

    if (!stored) {
        if (store->all->len == INCIDENTS_MAX)
            g_ptr_array_remove_index(store->all, 0);
        g_ptr_array_add(store->all, stored = g_new0(Stored, 1));
    }
    g_clear_pointer(&stored->incident, g_variant_unref);
    stored->incident = g_variant_ref(incident);
    stored->id = id;
    stored->start = start;
    stored->end = dict_number(incident, "end");
    store->last_id = MAX(store->last_id, id);
    /* This packs its many small values into one block. */
    g_variant_get_data(incident);
    return stored;
}

void incident_store_put(IncidentStore *store, GVariant *incident) {
    Stored *stored = keep(store, incident);
    uint64_t duration = dict_number(incident, "duration-usec"), saved = stored->saved_duration;

    if (stored->end == 0 && saved > 0 && duration < saved + CLAMP(saved, SHORTEST_PAUSE, LONGEST_PAUSE))
        return;
    stored->saved_duration = duration;
    stored->state = TO_SAVE;
    if (!store->failing || stored->end > 0)
        incident_store_retry(store);
}

IncidentStore *incident_store_new(sd_event *event) {
    IncidentStore *store =
        g_memdup2(&(IncidentStore){workers_new(event, WORK_IN_ORDER),
                                   .all = g_ptr_array_new_with_free_func(stored_free), .findings = findings_new()},
                  sizeof(IncidentStore));
    g_autoptr(GPtrArray) incidents = incident_log_load(INCIDENT_FILES, store->findings), repeated = findings_new();
    g_autoptr(GPtrArray) leftovers = incident_log_load(STRINGS(INCIDENT_LEFTOVERS), repeated);

    FOREACH (GVariant, incident, incidents)
        keep(store, incident);
    FOREACH (GVariant, incident, leftovers)
        keep(store, incident)->state = TO_SAVE;
    incident_store_retry(store);
    /* Mending syncs a file, which can wait until the host has finished booting. */
    store->to_mend = store->findings->len > 0;
    return store;
}

void incident_store_free(IncidentStore *store) {
    g_autofree char *lines = take_unsaved_lines(store);

    workers_free(store->worker);
    file_remove(INCIDENT_LEFTOVERS);
    if (*lines)
        incident_log_append(INCIDENT_LEFTOVERS, lines);
    g_ptr_array_unref(store->all);
    g_ptr_array_unref(store->findings);
    g_free(store);
}

uint64_t incident_store_next_id(IncidentStore *store) {
    return store->last_id + 1;
}

GPtrArray *incident_store_list(const IncidentStore *store, uint64_t since) {
    GPtrArray *list = g_ptr_array_new();

    FOREACH (const Stored, stored, store->all)
        if (stored->end == 0 || stored->end >= since)
            g_ptr_array_add(list, stored->incident);
    return list;
}

const GPtrArray *incident_store_findings(const IncidentStore *store) {
    return store->findings;
}
