#include "policy/rank.h"

#include "base/text.h"
#include "config/names.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "host/io-class.h"
#include "unit/attributes.h"
#include "unit/containers.h"
#include "unit/least-weight.h"
#include "unit/limits.h"
#include "unit/service-kind.h"

static void ask(Job *job, void *data, char **error) {
    ServiceFacts *facts = data;

    job_get(job, facts->unit, "Service", "Type", "s", &facts->type);
    job_get(job, facts->unit, "Unit", "ActiveState", "s", &facts->state);
    job_get(job, facts->unit, "Unit", "TriggeredBy", "as", &facts->triggers);
}

Task service_facts_task(ServiceFacts *facts) {
    static const JobStep steps[] = {ask, NULL};

    return (Task){steps, facts};
}

void service_facts_clear(ServiceFacts *facts) {
    g_clear_pointer(&facts->type, g_variant_unref);
    g_clear_pointer(&facts->state, g_variant_unref);
    g_clear_pointer(&facts->triggers, g_variant_unref);
    facts->is_answered = false;
}

/* The level nearest to the unit decides. */
Ranking rank_by_policy(const Bindings *bindings, const char *cgroup) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);
    Ranking ranking = {0};

    FOREACH (const char, level, lineage) {
        const char *unit = cgroup_unit(level);
        g_autoptr(GPtrArray) settings = bindings_settings(bindings, unit);
        const Setting *background = settings_find(settings, KEY_BACKGROUND),
                      *weight = settings_find(settings, KEY_IO_WEIGHT);

        if (background && background->number && weight && !weight->protects && !target_is_slice(unit))
            background = NULL;
        if (settings_ask_for_protection(settings))
            ranking = (Ranking){RANK_PROTECTED, "protect", N_("Protect=yes holds for it")};
        else if (background && background->number)
            ranking = (Ranking){RANK_BACKGROUND, "background", N_("Background=yes holds for it")};
        else if (streq(unit, WORKLOAD_SLICE))
            ranking = (Ranking){RANK_PROTECTED, "workload-slice", N_("it runs in workload.slice")};
        else if (background && ranking.rank != RANK_PROTECTED)
            ranking = (Ranking){RANK_SERVICE, "not-background", N_("Background=no holds for it")};
        else if (streq(unit, BACKGROUND_SLICE) || unit_is_background_scope(unit))
            ranking = (Ranking){RANK_BACKGROUND, "background-slice",
                                N_("it runs in background.slice or under \"slicectl run\"")};
    }
    return ranking;
}

uint64_t rank_own_weight(const Bindings *bindings, const Host *host, const char *cgroup) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, cgroup, NULL);
    bool is_in_kernel = host->iocost && !bindings_observe(bindings);
    g_autoptr(GPtrArray) settings = is_in_kernel ? NULL : bindings_settings(bindings, cgroup_unit(cgroup));
    const Setting *given = settings_find(settings, KEY_IO_WEIGHT);

    return given ? given->number : host->iocost ? cgroup_io_weight(directory, "io.weight", 0) : DEFAULT_WEIGHT;
}

/* A user's manager holds that user's services and containers, but also the scopes of terminals. */
static bool holds_mostly_a_terminal(const Host *host, const char *manager) {
    g_autofree char *innermost = cgroup_follow_memory(host->unit_root, manager);
    const char *unit = cgroup_unit(innermost);

    return g_str_has_suffix(unit, ".scope") && !unit_is_container(unit);
}

static Ranking rank_by_kind(const Host *host, const char *cgroup, const ServiceFacts *facts) {
    const char *unit = cgroup_unit(cgroup);
    bool is_manager = g_str_has_prefix(unit, "user@");

    if (text_matches_any(unit, STRINGS("session-*.scope")) || (is_manager && holds_mostly_a_terminal(host, cgroup)))
        return (Ranking){RANK_JOB, "login", N_("it holds the commands of a login")};
    if (service_is_job_scheduler(unit))
        return (Ranking){RANK_JOB, "cron", N_("it holds the jobs of cron or at")};
    if (g_str_has_suffix(unit, ".service") && !unit_is_lxc(unit) && !is_manager && !facts->is_answered)
        return (Ranking){RANK_SERVICE};
    /* Most units are services, so that is also the guess if systemd gives no answer. */
    if (!facts->type || !facts->state || !facts->triggers ||
        !service_runs_to_an_end(facts->type, facts->state, facts->triggers))
        return (Ranking){RANK_SERVICE, "long-running", N_("nothing says that it runs to an end")};
    return service_is_running_oneshot(facts->type, facts->state)
               ? (Ranking){RANK_JOB, "oneshot", N_("it has Type=oneshot")}
               : (Ranking){RANK_JOB, "timer", N_("a timer starts it")};
}

Ranking rank_of(const Bindings *bindings, const Host *host, const char *cgroup, const ServiceFacts *facts,
                bool is_idle) {
    g_autofree char *directory = g_strconcat(host->unit_root, cgroup, NULL);
    Ranking given = rank_by_policy(bindings, cgroup);

    if (streq(given.reason, "protect") || (given.reason && given.rank == RANK_BACKGROUND))
        return given;

    bool is_unit = !cgroup_holds_units(cgroup),
         is_raised = is_unit && host->cgroup_root && rank_own_weight(bindings, host, cgroup) > DEFAULT_WEIGHT;
    Ranking ranking =
        is_unit && (is_idle || cgroup_is_all_idle(directory))
            ? (Ranking){is_raised ? RANK_JOB : RANK_BACKGROUND, "idle-class", N_("its I/O has the idle class")}
        : given.reason ? given
                       : rank_by_kind(host, cgroup, facts);
    ranking.keeps_share = is_raised;
    return ranking;
}

uint64_t rank_io_weight(const Bindings *bindings, const Host *host, const char *cgroup, Rank rank) {
    const char *unit = cgroup_unit(cgroup);
    g_autoptr(GPtrArray) settings = bindings_settings(bindings, unit);
    const Setting *given = settings_find(settings, KEY_IO_WEIGHT);
    uint64_t weight = rank_own_weight(bindings, host, cgroup);

    /* A slice's weight was chosen for its normal work, of which there is none now. */
    if (rank == RANK_BACKGROUND && target_is_slice(unit))
        return LEAST_WEIGHT;
    if (given ? given->origin.layer != LAYER_DEFAULT || given->number != weight : weight != DEFAULT_WEIGHT)
        return 0;
    return rank == RANK_BACKGROUND ? LEAST_WEIGHT : MAX(weight / SERVICE_PER_JOB, LEAST_WEIGHT);
}

const char *rank_name(Rank rank) {
    static const char *const names[] = {"background", "job", "service", "protected"};

    return names[rank];
}
