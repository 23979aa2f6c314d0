#include "daemon/ranks.h"

#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/io-class.h"
#include "unit/containers.h"
#include "unit/service-kind.h"

struct Ranks {
    const Host *host;
    JobQueue *jobs;
    const IdleClass *idle;
    GHashTable *questions; /* a service's name -> Question */
};

typedef struct Question {
    char *unit;
    Job *job;
    GVariant *type, *state, *triggers;
    bool is_service;
} Question;

static void question_free(void *data) {
    Question *question = data;

    job_cancel(&question->job);
    g_clear_pointer(&question->type, g_variant_unref);
    g_clear_pointer(&question->state, g_variant_unref);
    g_clear_pointer(&question->triggers, g_variant_unref);
    g_free(question->unit);
    g_free(question);
}

static void ask(Job *job, void *data, char **error) {
    Question *question = data;

    job_get(job, question->unit, "Service", "Type", "s", &question->type);
    job_get(job, question->unit, "Unit", "ActiveState", "s", &question->state);
    job_get(job, question->unit, "Unit", "TriggeredBy", "as", &question->triggers);
}

/* Most units are services, so that is the guess if systemd gives no answer. */
static void on_answered(void *data, const char *error) {
    Question *question = data;

    question->is_service = error || !service_runs_to_an_end(question->type, question->state, question->triggers);
}

static bool systemd_calls_it_a_service(Ranks *ranks, const char *unit) {
    static const JobStep steps[] = {ask, NULL};
    Question *question = g_hash_table_lookup(ranks->questions, unit);

    if (!question) {
        question = g_memdup2(&(Question){g_strdup(unit)}, sizeof(Question));
        g_hash_table_insert(ranks->questions, question->unit, question);
    }
    if (!question->is_service && !question->job)
        job_start(ranks->jobs, (Task){steps, question}, on_answered, question, &question->job);
    return question->is_service;
}

/* A user's manager holds that user's services and containers, but also the scopes of terminals. */
static bool holds_mostly_a_terminal(const Host *host, const char *manager) {
    g_autofree char *innermost = cgroup_follow_memory(host->cgroup_root, manager);
    const char *unit = cgroup_unit(innermost);

    return g_str_has_suffix(unit, ".scope") && !unit_is_container(unit);
}

bool ranks_is_service(Ranks *ranks, const char *cgroup) {
    g_autofree char *directory = g_strconcat(ranks->host->cgroup_root, cgroup, NULL);
    const char *unit = cgroup_unit(cgroup);

    if (text_matches_any(unit, STRINGS("session-*.scope")) || service_is_job_scheduler(unit) ||
        idle_class_is_seen_in(ranks->idle, cgroup) || cgroup_is_all_idle(directory))
        return false;
    if (g_str_has_prefix(unit, "user@"))
        return !holds_mostly_a_terminal(ranks->host, cgroup);
    return !g_str_has_suffix(unit, ".service") || systemd_calls_it_a_service(ranks, unit);
}

static gboolean is_answered(void *unit, void *question, void *unused) {
    return !((Question *)question)->job;
}

void ranks_forget(Ranks *ranks) {
    g_hash_table_foreach_remove(ranks->questions, is_answered, NULL);
}

Ranks *ranks_new(const Host *host, JobQueue *jobs, const IdleClass *idle) {
    return g_memdup2(&(Ranks){host, jobs, idle, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, question_free)},
                     sizeof(Ranks));
}

void ranks_free(Ranks *ranks) {
    g_hash_table_unref(ranks->questions);
    g_free(ranks);
}
