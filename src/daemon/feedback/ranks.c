#include "daemon/feedback/ranks.h"

#include "host/cgroup-tree.h"

/* A login's work changes, and a oneshot may leave a daemon behind. */
#define RANKING_LIFE (10 * USEC_PER_SEC)
#define FORGET_AFTER (10 * USEC_PER_MINUTE)

struct Ranks {
    const Host *host;
    JobQueue *jobs;
    const Bindings *bindings;
    const IdleClass *idle;
    GHashTable *entries; /* a cgroup -> Entry */
};

typedef struct Entry {
    const Ranks *ranks;
    char *cgroup;
    Job *job;
    ServiceFacts facts;
    Ranking ranking;
    bool is_idle;
    uint64_t ranked, asked;
} Entry;

static void entry_free(void *data) {
    Entry *entry = data;

    job_cancel(&entry->job);
    service_facts_clear(&entry->facts);
    g_free(entry->cgroup);
    g_free(entry);
}

/* The last ranking stays while systemd is being asked again. */
static bool rank(Entry *entry) {
    const Ranks *ranks = entry->ranks;
    Ranking ranking = rank_of(ranks->bindings, ranks->host, entry->cgroup, &entry->facts, entry->is_idle);

    entry->ranked = now_monotonic();
    if (ranking.reason)
        entry->ranking = ranking;
    return ranking.reason != NULL;
}

static void on_answered(void *data, const char *error) {
    Entry *entry = data;

    entry->facts.is_answered = true;
    rank(entry);
}

Ranking ranks_get(Ranks *ranks, const char *cgroup) {
    Entry *entry = g_hash_table_lookup(ranks->entries, cgroup);
    bool is_idle = idle_class_is_seen_in(ranks->idle, cgroup);

    if (!entry) {
        entry = g_memdup2(&(Entry){ranks, g_strdup(cgroup), .ranking = {RANK_SERVICE}}, sizeof(Entry));
        entry->facts.unit = cgroup_unit(entry->cgroup);
        g_hash_table_insert(ranks->entries, entry->cgroup, entry);
    }
    entry->asked = now_monotonic();
    if (entry->job || (entry->ranked > 0 && entry->asked < entry->ranked + RANKING_LIFE && is_idle == entry->is_idle))
        return entry->ranking;

    entry->is_idle = is_idle;
    if (entry->ranking.rank == RANK_JOB)
        service_facts_clear(&entry->facts);
    if (!rank(entry))
        job_start(ranks->jobs, service_facts_task(&entry->facts), on_answered, entry, &entry->job);
    return entry->ranking;
}

static gboolean is_of_no_interest(void *cgroup, void *data, void *unused) {
    Entry *entry = data;

    entry->ranked = 0;
    return !entry->job && now_monotonic() > entry->asked + FORGET_AFTER;
}

/* A job under way is left to end, since cancelling it would cost the others their turn. */
void ranks_forget(Ranks *ranks, const char *cgroup) {
    const Entry *entry = g_hash_table_lookup(ranks->entries, cgroup);

    if (entry && !entry->job)
        g_hash_table_remove(ranks->entries, cgroup);
}

void ranks_review(Ranks *ranks) {
    g_hash_table_foreach_remove(ranks->entries, is_of_no_interest, NULL);
}

Ranks *ranks_new(const Host *host, JobQueue *jobs, const Bindings *bindings, const IdleClass *idle) {
    Ranks ranks = {host, jobs, bindings, idle, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free)};

    return g_memdup2(&ranks, sizeof ranks);
}

void ranks_free(Ranks *ranks) {
    g_hash_table_unref(ranks->entries);
    g_free(ranks);
}
