#include "monitor/episode.h"

#include <math.h>

#include "base/text.h"
#include "config/names.h"
#include "monitor/incident.h"
#include "unit/service-kind.h"

/* A backup pauses between its steps. */
#define PAUSE_WITHIN_A_RUN (10 * USEC_PER_MINUTE)
/* A scheduler's other process belongs to the same job only if it follows at once. */
#define PAUSE_WITHIN_A_SCRIPT (30 * USEC_PER_SEC)
/* A victim matters if one of its incidents lasts this long, or all together do so each time. */
#define NOTABLE_SECONDS 10.0
/* Waiting for asynchronous I/O, or losing pages, shows as no stall. */
#define LEAST_STAKE 0.05

/* An episode while it is being gathered. Each lookup in an incident walks through its fields, so these are kept. */
typedef struct Group {
    Episode episode;
    const char *resource, *disk, *process;
    bool own_limit, has_memory;
    GHashTable *culprits, *victims;
} Group;

static void group_free(void *data) {
    Group *group = data;

    g_ptr_array_unref(group->episode.incidents);
    g_ptr_array_unref(group->episode.tolls);
    g_free(group->episode.cause);
    g_hash_table_unref(group->culprits);
    g_hash_table_unref(group->victims);
    g_free(group);
}

bool incident_is_at_own_limit(GVariant *incident) {
    return string_in(dict_string(incident, "cause"), STRINGS("cap", "memory-limit", "cpu-quota")) ||
           streq(dict_string(incident, "reason"), "own-limit");
}

bool incident_is_forecast(GVariant *incident) {
    return streq(dict_string(incident, "cause"), "memory-forecast");
}

static Group *group_of(GVariant *incident) {
    uint64_t start = dict_number(incident, "start"), duration = dict_number(incident, "duration-usec");
    Group group = {{g_ptr_array_new(), NULL, dict_string(incident, "culprit"), start, start, start + duration, duration,
                    1, dict_number(incident, "end") == 0, g_ptr_array_new_with_free_func(g_free)},
                   dict_string(incident, "resource"),
                   dict_string(incident, "disk"),
                   dict_number(incident, "kills") ? "" : dict_string(incident, "process"),
                   incident_is_at_own_limit(incident),
                   streq(dict_string(incident, "resource"), "memory"),
                   string_set_new(),
                   string_set_new()};
    g_autoptr(GPtrArray) others = dict_strings(incident, "other-culprits");

    g_ptr_array_add(group.episode.incidents, incident);
    string_set_add(group.victims, dict_string(incident, "victim"));
    string_set_add(group.culprits, group.episode.culprit);
    FOREACH (const char, other, others)
        string_set_add(group.culprits, other);
    return g_memdup2(&group, sizeof group);
}

/* Takes the second. */
static void join(Group *group, Group *other) {
    Episode *episode = &group->episode;

    g_ptr_array_extend(episode->incidents, other->episode.incidents, NULL, NULL);
    episode->start = MIN(episode->start, other->episode.start);
    episode->end = MAX(episode->end, other->episode.end);
    episode->is_open = episode->is_open || other->episode.is_open;
    group->has_memory = group->has_memory || other->has_memory;
    FOREACH_VALUE (const char, name, other->culprits)
        string_set_add(group->culprits, name);
    FOREACH_VALUE (const char, name, other->victims)
        string_set_add(group->victims, name);
    group_free(other);
}

static bool share_a_victim(const Group *group, const Group *other) {
    FOREACH_VALUE (const char, name, other->victims)
        if (g_hash_table_contains(group->victims, name))
            return true;
    return false;
}

/* A flood of ten seconds does not explain a disk that is slow all day, and a busy CPU explains no kill. */
static bool may_explain(const Group *group, const Group *single) {
    const Episode *one = &single->episode, *all = &group->episode;
    uint64_t start = MAX(one->start, all->start), end = all->is_open ? one->end : MIN(one->end, all->end);

    return 2 * (MAX(end, start) - start) >= one->duration && (group->has_memory || !single->has_memory);
}

/* A backup takes the disk, the cache and the CPUs, and a leak ends in swapping and a kill. An incident without a
 * culprit goes to whatever else has hurt its victim or its resource just then. */
static bool belongs_to(const Group *single, const Group *group, uint64_t pause) {
    const Episode *one = &single->episode, *all = &group->episode;
    bool is_alike = streq(single->resource, group->resource) && streq(single->disk, group->disk);
    bool is_next_job = *single->process && *group->process && !streq(single->process, group->process) &&
                       service_is_job_scheduler(one->culprit);
    uint64_t allowed = is_next_job ? MIN(pause, PAUSE_WITHIN_A_SCRIPT) : *one->culprit || !*all->culprit ? pause : 0;

    if ((!all->is_open && one->start > all->end + allowed) || (!one->is_open && all->start > one->end + allowed) ||
        single->own_limit != group->own_limit)
        return false;
    if (!*one->culprit)
        return (is_alike || share_a_victim(group, single)) && (!*all->culprit || may_explain(group, single));
    return g_hash_table_contains(group->culprits, one->culprit) &&
           (!single->own_limit || streq(single->resource, group->resource));
}

static int compare_for_grouping(const void *a, const void *b) {
    const Episode *x = *(const Episode *const *)a, *y = *(const Episode *const *)b;

    return !*x->culprit != !*y->culprit ? !*x->culprit - !*y->culprit : (x->start > y->start) - (x->start < y->start);
}

static double seconds_waited(GVariant *incident, double seconds) {
    g_autoptr(GVariant) trace = dict_value(incident, "victim-trace", "aq");
    size_t count = 0;
    const uint16_t *percents = trace ? g_variant_get_fixed_array(trace, &count, sizeof *percents) : NULL;
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += percents[i];
    return seconds * fmin(count > 0 ? sum / (double)count : fmax(dict_figure(incident, "stall-percent"), 0), 100) / 100;
}

static Toll *find_toll(Episode *episode, GVariant *incident) {
    const char *name = dict_string(incident, "victim");

    FOREACH (Toll, toll, episode->tolls)
        if (streq(toll->name, name))
            return toll;

    Toll *toll = g_memdup2(&(Toll){name, dict_string(incident, "victim-cgroup"), RANK_SERVICE,
                                   .is_culprit = streq(name, dict_string(incident, "culprit"))},
                           sizeof(Toll));
    g_ptr_array_add(episode->tolls, toll);
    return toll;
}

static void add_toll(Episode *episode, GVariant *incident) {
    Toll *toll = find_toll(episode, incident);
    const char *rank = dict_string(incident, "victim-rank");
    uint64_t kills = dict_number(incident, "kills"), duration = dict_number(incident, "duration-usec");

    toll->kills += kills;
    if (kills > 0) {
        toll->kill = incident;
        toll->matters = true;
        return;
    }

    double seconds = (double)(duration - MIN(dict_number(incident, USEC_OUTSIDE), duration)) / USEC_PER_SEC;
    double waited = seconds_waited(incident, seconds);
    double unaided = seconds * CLAMP(fmax(dict_figure(incident, "stall-percent"), 0), 0, 100) / 100;
    double stake = fmax(fmax(unaided, waited), LEAST_STAKE * seconds);
    bool of_memory = streq(dict_string(incident, "resource"), "memory") && !incident_is_at_own_limit(incident);

    for (Rank each = 0; each <= RANK_PROTECTED; each++)
        toll->rank = streq(rank, rank_name(each)) ? each : toll->rank;
    toll->matters = toll->matters || toll->rank == RANK_PROTECTED || incident_is_forecast(incident) ||
                    !victim_is_minor(toll->name, of_memory ? RESOURCE_MEMORY : RESOURCE_IO,
                                     dict_figure(incident, "victim-share-percent") / 100);
    toll->seconds += seconds;
    toll->waited += waited;
    toll->longest = fmax(toll->longest, seconds);
    toll->stake += stake;
    if (string_in(dict_string(incident, "outcome"), STRINGS("helped", "partly")))
        toll->saved += fmax(unaided - waited, 0);
    if (stake >= toll->worst_stake) {
        toll->worst_stake = stake;
        toll->worst = incident;
    }
}

static int compare_figures(const double *x, const double *y, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (x[i] != y[i])
            return x[i] > y[i] ? -1 : 1;
    return 0;
}

static int compare_tolls(const void *a, const void *b) {
    const Toll *x = *(const Toll *const *)a, *y = *(const Toll *const *)b;

    return compare_figures((double[]){!x->is_minor, !x->is_culprit, x->kills > 0, x->rank, x->stake},
                           (double[]){!y->is_minor, !y->is_culprit, y->kills > 0, y->rank, y->stake}, 5);
}

static void count_tolls(Episode *episode) {
    FOREACH (GVariant, incident, episode->incidents)
        add_toll(episode, incident);
    FOREACH (Toll, toll, episode->tolls) {
        bool is_brief = fmax(toll->longest, toll->seconds / episode->times) < NOTABLE_SECONDS;
        toll->is_minor = toll->kills == 0 && (!toll->matters || is_brief);
    }
    g_ptr_array_sort(episode->tolls, compare_tolls);
}

/* A login or a transient unit has a new name each time, and cron has one name for all of its jobs. */
static char *name_cause(const Group *group) {
    const char *culprit = group->episode.culprit, *process = "", *user = "";

    if (!*culprit || group->own_limit)
        return g_strjoin(" ", culprit, group->resource, group->disk, NULL);
    FOREACH (GVariant, incident, group->episode.incidents)
        if (!*process && !dict_number(incident, "kills") && streq(dict_string(incident, "culprit"), culprit)) {
            process = dict_string(incident, "process");
            user = dict_string(incident, "user");
        }
    /* Its name has the command, which also serves those who may not see the process. */
    if (unit_is_background_scope(culprit))
        return g_strdup_printf("%.*s %s", (int)(strrchr(culprit, '-') - culprit), culprit, process);
    if (*process &&
        (service_is_job_scheduler(culprit) || text_matches_any(culprit, STRINGS("session-*.scope", "run-*"))))
        return g_strdup_printf("%.*s %s %s", (int)strcspn(culprit, "-"), culprit, process, user);
    return g_strdup(culprit);
}

static GPtrArray *gather(const GPtrArray *incidents, uint64_t pause) {
    g_autoptr(GPtrArray) singles = g_ptr_array_new();
    GPtrArray *groups = g_ptr_array_new_with_free_func(group_free);

    FOREACH (GVariant, incident, incidents)
        g_ptr_array_add(singles, group_of(incident));
    g_ptr_array_sort(singles, compare_for_grouping);
    FOREACH (Group, single, singles) {
        unsigned i = groups->len;
        while (i > 0 && !belongs_to(single, groups->pdata[i - 1], pause))
            i--;
        if (i > 0)
            join(groups->pdata[i - 1], single);
        else
            g_ptr_array_add(groups, single);
    }
    FOREACH (Group, group, groups) {
        group->episode.latest_start = group->episode.start;
        group->episode.duration = group->episode.end - group->episode.start;
        group->episode.cause = name_cause(group);
    }
    return groups;
}

GPtrArray *episodes_group(const GPtrArray *incidents, uint64_t pause) {
    GPtrArray *episodes = gather(incidents, pause);

    FOREACH (Episode, episode, episodes)
        count_tolls(episode);
    return episodes;
}

static int compare_episodes(const void *a, const void *b) {
    const Episode *x = *(const Episode *const *)a, *y = *(const Episode *const *)b;
    const Toll *s = episode_victim(x), *t = episode_victim(y);

    return compare_figures((double[]){!s->is_minor, x->is_open, episode_kills(x) > 0, s->rank, s->stake},
                           (double[]){!t->is_minor, y->is_open, episode_kills(y) > 0, t->rank, t->stake}, 5);
}

GPtrArray *episodes_sum_up(const GPtrArray *incidents) {
    g_autoptr(GPtrArray) groups = gather(incidents, PAUSE_WITHIN_A_RUN);
    g_autoptr(GHashTable) by_cause = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *episodes = g_ptr_array_new_with_free_func(group_free);

    g_ptr_array_set_free_func(groups, NULL);
    FOREACH (Group, group, groups) {
        Group *first = g_hash_table_lookup(by_cause, group->episode.cause);
        if (!first) {
            g_hash_table_insert(by_cause, group->episode.cause, group);
            g_ptr_array_add(episodes, group);
            continue;
        }
        first->episode.times++;
        first->episode.duration += group->episode.duration;
        first->episode.latest_start = group->episode.start;
        first->episode.culprit = group->episode.culprit;
        join(first, group);
    }
    FOREACH (Episode, episode, episodes)
        count_tolls(episode);
    g_ptr_array_sort(episodes, compare_episodes);
    return episodes;
}

uint64_t episode_kills(const Episode *episode) {
    uint64_t kills = 0;

    FOREACH (const Toll, toll, episode->tolls)
        kills += toll->kills;
    return kills;
}

GVariant *episode_forecast(const Episode *episode) {
    FOREACH (GVariant, incident, episode->incidents)
        if (incident_is_forecast(incident) && dict_number(incident, "end") == 0)
            return incident;
    return NULL;
}

GVariant *episode_lead(const Episode *episode) {
    const Toll *victim = episode_victim(episode);
    GVariant *lead = victim->kill ? victim->kill : victim->worst;

    FOREACH (GVariant, incident, episode->incidents)
        if (*episode->culprit && !*dict_string(lead, "culprit"))
            lead = incident;
    return lead;
}
