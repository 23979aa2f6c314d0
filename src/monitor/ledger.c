#include "monitor/ledger.h"

#include <math.h>

#define SHORTEST_INCIDENT 3.0
#define PATIENCE 8.0
/* A unit that keeps running into its own limit makes one long incident, and so does not crowd out all others. */
#define CHRONIC_PATIENCE 600.0
#define ENTRIES_MAX 64
/* A culprit's processes are surveyed ever more rarely as an incident goes on. */
#define LONGEST_SURVEY_PAUSE 60.0

typedef struct Entry {
    Incident *incident;
    double patience;
    bool chronic;
} Entry;

struct Ledger {
    LedgerCallbacks callbacks;
    void *data;
    GPtrArray *entries;
    GHashTable *limited; /* a victim -> when an incident at its own limit was last seen, as a double */
};

static void entry_free(void *entry) {
    incident_free(((Entry *)entry)->incident);
    g_free(entry);
}

Ledger *ledger_new(LedgerCallbacks callbacks, void *data) {
    Ledger ledger = {callbacks, data, g_ptr_array_new_with_free_func(entry_free), string_table_new()};

    return g_memdup2(&ledger, sizeof ledger);
}

void ledger_free(Ledger *ledger) {
    g_ptr_array_unref(ledger->entries);
    g_hash_table_unref(ledger->limited);
    g_free(ledger);
}

static Entry *find(const Ledger *ledger, Resource resource, const char *victim, Cause cause) {
    FOREACH (Entry, entry, ledger->entries)
        if (entry->incident->resource == resource && entry->incident->own_limit == cause_is_own_limit(cause) &&
            entry->incident->foreseen == (cause_is_foreseen(cause) ? cause : CAUSE_NONE) &&
            streq(entry->incident->victim, victim))
            return entry;
    return NULL;
}

const Incident *ledger_find(const Ledger *ledger, Resource resource, const char *victim) {
    const Entry *entry = find(ledger, resource, victim, CAUSE_NONE);

    return entry ? entry->incident : NULL;
}

bool ledger_blames(const Ledger *ledger, Resource resource, const char *cgroup, double now) {
    FOREACH (const Entry, entry, ledger->entries) {
        const Incident *incident = entry->incident;
        bool counts = resource == RESOURCE_MEMORY ? incident->foreseen == CAUSE_FORECAST
                                                  : now <= incident->seen + SHORTEST_INCIDENT &&
                                                        !victim_is_minor(incident->victim, resource, NAN);

        if (incident->resource != resource || incident->own_limit || !counts)
            continue;
        FOREACH (const Suspect, suspect, incident->suspects)
            if (streq(suspect->cgroup, cgroup) &&
                incident->victim_ranking.rank >= MAX(suspect->ranking.rank, RANK_SERVICE))
                return true;
    }
    return false;
}

static void end(Ledger *ledger, Entry *entry) {
    const Incident *incident = entry->incident;

    if (incident->id > 0 && incident->own_limit)
        g_hash_table_insert(ledger->limited, g_strdup(incident->victim),
                            g_memdup2(&incident->seen, sizeof incident->seen));
    if (incident->id > 0)
        ledger->callbacks.ended(ledger->data, incident);
    g_ptr_array_remove(ledger->entries, entry);
}

static bool ends_in_a_kill(const Sighting *sighting) {
    return sighting->response == RESPONSE_KILLED || sighting->intent == RESPONSE_KILLED;
}

static bool is_beyond_doubt(const Sighting *sighting) {
    return cause_is_own_limit(sighting->cause) || sighting->cause == CAUSE_FORECAST || ends_in_a_kill(sighting);
}

/* A culprit stalls too, and one that is short of memory waits for the disk and the CPU as it gets its pages back. */
static bool is_side_effect(const Ledger *ledger, const Sighting *sighting) {
    FOREACH (const Entry, entry, is_beyond_doubt(sighting) ? NULL : ledger->entries) {
        const Incident *other = entry->incident;
        const Suspect *culprit = incident_culprit(other);
        bool of_memory = other->resource == RESOURCE_MEMORY && !other->foreseen;

        /* Its own limit does not explain that another takes the disk or the CPUs. */
        bool is_hogged = other->own_limit && (sighting->cause == CAUSE_DISK_HOG || sighting->cause == CAUSE_CPU_HOG);

        if (of_memory && sighting->resource != RESOURCE_MEMORY && !is_hogged &&
            streq(other->victim, sighting->victim.name))
            return true;
        /* What a leak pushes into the swap is not its owner's doing. */
        if (of_memory && !other->own_limit && sighting->cause == CAUSE_SWAP &&
            streq(other->victim, sighting->culprits[0].name))
            return true;
        if (culprit && !other->own_limit && other->foreseen != CAUSE_FORECAST &&
            streq(culprit->name, sighting->victim.name) && (of_memory || other->resource == sighting->resource) &&
            (other->id > 0 || other->evidence >= SHORTEST_INCIDENT / 2) &&
            streq(other->victim, sighting->culprits[0].name))
            return true;
    }
    return false;
}

static bool is_another_story(const Incident *incident, const Sighting *sighting, double now) {
    bool after_a_pause = now - incident->seen > 1.5 * sighting->seconds;

    return after_a_pause && sighting->culprits[0].name && incident_culprit(incident) &&
           !incident_find_suspect(incident, sighting->culprits[0].name);
}

static void ask_for_survey(const Ledger *ledger, const Incident *incident, double now) {
    const Suspect *culprit = incident_culprit(incident);

    if (culprit && *culprit->cgroup && now >= culprit->next_survey)
        ledger->callbacks.survey(ledger->data, culprit->cgroup, incident_measure(incident));
}

void ledger_note_programs(Ledger *ledger, const char *cgroup, Measure measure, GVariant *programs, double now) {
    FOREACH (const Entry, entry, ledger->entries)
        FOREACH (Suspect, suspect, incident_measure(entry->incident) == measure ? entry->incident->suspects : NULL)
            if (streq(suspect->cgroup, cgroup)) {
                suspect_add_programs(suspect, measure, programs);
                suspect->next_survey = now + fmin((now - entry->incident->began) / 4, LONGEST_SURVEY_PAUSE);
            }
}

/* Units at their own limits must not crowd out one that is hurt by another. */
static bool make_room(Ledger *ledger, bool own_limit) {
    if (ledger->entries->len < ENTRIES_MAX)
        return true;
    FOREACH (Entry, entry, own_limit ? NULL : ledger->entries)
        if (entry->incident->own_limit) {
            end(ledger, entry);
            return true;
        }
    return false;
}

void ledger_note(Ledger *ledger, const Sighting *sighting, double now, uint64_t now_realtime) {
    bool own_limit = cause_is_own_limit(sighting->cause);
    Entry *entry = find(ledger, sighting->resource, sighting->victim.name, sighting->cause);

    if (is_side_effect(ledger, sighting))
        return;
    if (entry && is_another_story(entry->incident, sighting, now))
        end(ledger, g_steal_pointer(&entry));
    if (!entry && !make_room(ledger, own_limit))
        return;
    if (!entry) {
        const double *earlier = own_limit ? g_hash_table_lookup(ledger->limited, sighting->victim.name) : NULL;
        entry = g_memdup2(&(Entry){incident_new(sighting, now, now_realtime),
                                   .chronic = earlier && now - *earlier < CHRONIC_PATIENCE},
                          sizeof(Entry));
        g_ptr_array_add(ledger->entries, entry);
    }

    Incident *incident = entry->incident;
    incident_add(incident, sighting, now);
    if (!sighting->idle_culprit)
        ask_for_survey(ledger, incident, now);
    if (incident->id > 0)
        ledger->callbacks.grew(ledger->data, incident);
    else if (incident->evidence >= SHORTEST_INCIDENT || ends_in_a_kill(sighting)) {
        incident->id = ledger->callbacks.number(ledger->data);
        ledger->callbacks.began(ledger->data, incident);
    }
    /* A host with many cgroups has long frames. */
    entry->patience = fmax(entry->chronic && incident->id > 0 ? CHRONIC_PATIENCE : PATIENCE, 2.5 * sighting->seconds);
}

static gboolean is_long_ago(void *victim, void *seen, void *now) {
    return *(double *)now - *(double *)seen > CHRONIC_PATIENCE;
}

double ledger_expire(Ledger *ledger, double now) {
    double next = INFINITY;

    for (unsigned i = ledger->entries->len; i-- > 0;) {
        Entry *entry = ledger->entries->pdata[i];
        if (now >= entry->incident->seen + entry->patience)
            end(ledger, entry);
        else
            next = fmin(next, entry->incident->seen + entry->patience);
    }
    g_hash_table_foreach_remove(ledger->limited, is_long_ago, &now);
    return next;
}
