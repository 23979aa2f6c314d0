#include "monitor/incident.h"

#include <math.h>

#include "base/dict.h"
#include "base/text.h"
#include "host/pressure.h"

#define SUSPECTS_MAX 16
#define FIRST_STEP 2.0
#define FAR_OFF (365 * 86400.0)
/* What a flood has queued still delays the victim for this long after the ceiling is there. */
#define DRAIN_SECONDS 6.0
/* Another suspect is named if its share is at least this fraction of the culprit's. */
#define ACCOMPLICE_PART 0.4
/* An action has helped, fully or in part, if at most this much of the victim's wait is left. */
#define LEFT_IF_HELPED 0.5
#define LEFT_IF_HELPED_PARTLY 0.8
/* A victim that always has a request under way waits as much as before, but gets more done. A few requests a second
 * are too few to tell that. */
#define GAIN_IF_HELPED 2.0
#define FEWEST_REQUESTS 5.0
/* A smaller wait may be small because sliced has acted early. */
#define HARMFUL_PERCENT 10.0
/* A survey that has seen less of a unit's I/O has missed whoever does it, and would name a bystander. */
#define TELLING_PART 0.02
#define PROGRAMS_MAX 64
/* Of the RAM. */
#define MINOR_MEMORY 0.005

typedef struct Program {
    char *name, *user;
    double amount;
} Program;

static void program_free(void *data) {
    Program *program = data;

    g_free(program->name);
    g_free(program->user);
    g_free(program);
}

static void suspect_free(void *data) {
    Suspect *suspect = data;

    g_free(suspect->name);
    g_free(suspect->cgroup);
    g_ptr_array_unref(suspect->programs);
    g_free(suspect);
}

Incident *incident_new(const Sighting *sighting, double now, uint64_t now_realtime) {
    Incident *incident = g_new(Incident, 1);

    *incident = (Incident){.start_usec = now_realtime - (uint64_t)(sighting->seconds * USEC_PER_SEC),
                           .began = now - sighting->seconds,
                           .seen = now,
                           .resource = sighting->resource,
                           .victim = g_strdup(sighting->victim.name),
                           .victim_cgroup = g_strdup(sighting->victim.cgroup),
                           .disk = g_strdup(sighting->disk),
                           .own_limit = cause_is_own_limit(sighting->cause),
                           .foreseen = cause_is_foreseen(sighting->cause) ? sighting->cause : CAUSE_NONE,
                           .suspects = g_ptr_array_new_with_free_func(suspect_free),
                           .response = sighting->response,
                           .acted = INFINITY,
                           .step = FIRST_STEP};
    return incident;
}

void incident_free(Incident *incident) {
    g_free(incident->victim);
    g_free(incident->victim_cgroup);
    g_free(incident->disk);
    g_ptr_array_unref(incident->suspects);
    g_free(incident);
}

static void mean_add(Mean *mean, double value, double seconds) {
    if (!isnan(value))
        *mean = (Mean){mean->sum + value * seconds, mean->seconds + seconds};
}

static double mean_of(Mean mean) {
    return mean.seconds > 0 ? mean.sum / mean.seconds : 0;
}

static void halve(Mean *trace) {
    for (size_t i = 0; i < TRACE_POINTS; i++)
        trace[i] = i >= TRACE_POINTS / 2 ? (Mean){0}
                                         : (Mean){trace[2 * i].sum + trace[2 * i + 1].sum,
                                                  trace[2 * i].seconds + trace[2 * i + 1].seconds};
}

static void add_to_traces(Incident *incident, const Sighting *sighting, double now) {
    double end = now - incident->began, start = fmax(end - sighting->seconds, 0), share = 0;

    while (end > incident->step * TRACE_POINTS) {
        halve(incident->victim_trace);
        halve(incident->culprit_trace);
        incident->step *= 2;
    }
    for (size_t i = 0; i < CULPRITS_MAX && !sighting->idle_culprit; i++)
        share += sighting->culprits[i].share;
    for (size_t i = (size_t)(start / incident->step); i < TRACE_POINTS && (double)i * incident->step < end; i++) {
        double overlap = fmin(end, (double)(i + 1) * incident->step) - fmax(start, (double)i * incident->step);
        mean_add(&incident->victim_trace[i], sighting->stall, overlap);
        mean_add(&incident->culprit_trace[i], fmin(share, 1), overlap);
    }
}

Suspect *incident_find_suspect(const Incident *incident, const char *name) {
    FOREACH (Suspect, suspect, incident->suspects)
        if (streq(suspect->name, name))
            return suspect;
    return NULL;
}

static void add_suspect(Incident *incident, const Party *party, double seconds) {
    Suspect *suspect = incident_find_suspect(incident, party->name);

    if (!suspect && incident->suspects->len == SUSPECTS_MAX)
        return;
    if (!suspect) {
        suspect = g_memdup2(&(Suspect){g_strdup(party->name), g_strdup(party->cgroup)}, sizeof(Suspect));
        suspect->programs = g_ptr_array_new_with_free_func(program_free);
        g_ptr_array_add(incident->suspects, suspect);
    }
    mean_add(&suspect->share, party->share, seconds);
    if (party->ranking.reason)
        suspect->ranking = party->ranking;
    /* A leak that has filled the host can grow no more, and a unit that yields the CPUs shows little of its wish. */
    if (party->rate > 0 &&
        !(incident->resource == RESOURCE_CPU && incident->acted < incident->seen && suspect->rate.sum > 0))
        mean_add(&suspect->rate, party->rate, seconds);
}

static void add_to_stage(Incident *incident, const Sighting *sighting, double now) {
    double stall = sighting->stall;
    Stage *stage = isinf(incident->acted)                  ? &incident->before
                   : now < incident->acted + DRAIN_SECONDS ? &incident->draining
                                                           : &incident->after;

    if (sighting->response >= RESPONSE_HELD && isinf(incident->acted)) {
        incident->acted = now;
        /* This sighting may cover time from before the ceiling too. */
        stall = fmax(sighting->unaided_stall, stall);
    } else if (sighting->response >= RESPONSE_HELD && sighting->response > incident->response) {
        /* An action is not judged by the time of the weaker one before it. */
        incident->acted = now;
        incident->draining = incident->after = (Stage){0};
        stage = &incident->draining;
    }
    mean_add(&stage->stall, stall, sighting->seconds);
    if (!sighting->idle_culprit)
        mean_add(&stage->requests, sighting->requests, sighting->seconds);
}

/* A kill takes no time, and may be all that there is. */
static double weight_of(const Sighting *sighting) {
    return sighting->seconds > 0 ? sighting->seconds : 1;
}

static uint64_t realtime_of(const Incident *incident, double time) {
    return incident->start_usec + (uint64_t)(int64_t)((time - incident->began) * USEC_PER_SEC);
}

void incident_add(Incident *incident, const Sighting *sighting, double now) {
    /* The disks of a RAID array report the same time, which must count only once. */
    incident->evidence += incident->evidence > 0 ? fmin(sighting->seconds, now - incident->seen) : sighting->seconds;
    incident->seen = now;
    incident->causes[sighting->cause] += weight_of(sighting);
    if (sighting->seconds_left != 0)
        incident->exhaustion_usec =
            sighting->seconds_left < FAR_OFF ? realtime_of(incident, now + sighting->seconds_left) : 0;
    if (sighting->seconds_grown > 0)
        incident->growth_usec = realtime_of(incident, now - sighting->seconds_grown);
    incident->latest_rate = sighting->culprits[0].rate;
    add_to_stage(incident, sighting, now);
    incident->response = MAX(incident->response, sighting->response);
    incident->intent = MAX(incident->intent, sighting->intent);
    if (sighting->victim.ranking.reason)
        incident->victim_ranking = sighting->victim.ranking;
    mean_add(&incident->victim_share, sighting->victim.share, sighting->seconds);
    add_to_traces(incident, sighting, now);
    for (size_t i = 0; i < CULPRITS_MAX && sighting->culprits[i].name; i++)
        add_suspect(incident, &sighting->culprits[i], weight_of(sighting));
}

Cause incident_cause(const Incident *incident) {
    /* Growth weighs more, because it stops once memory is full. An unclear cause weighs less than any other. */
    static const double extra_weights[N_CAUSES] = {[CAUSE_GROWTH] = 9, [CAUSE_UNCLEAR] = -0.7};
    Cause likeliest = CAUSE_NONE;

    for (Cause cause = 0; cause < N_CAUSES; cause++)
        if (incident->causes[cause] * (1 + extra_weights[cause]) >
            incident->causes[likeliest] * (1 + extra_weights[likeliest]))
            likeliest = cause;
    return likeliest;
}

Suspect *incident_culprit(const Incident *incident) {
    Suspect *culprit = NULL;

    FOREACH (Suspect, suspect, incident_cause(incident) != CAUSE_UNCLEAR ? incident->suspects : NULL)
        if (!culprit || suspect->share.sum > culprit->share.sum)
            culprit = suspect;
    return culprit;
}

bool victim_is_minor(const char *name, Resource resource, double share) {
    return (resource == RESOURCE_MEMORY && share < MINOR_MEMORY) ||
           text_matches_any(name, STRINGS("systemd-*", "sliced-*", "init.scope", "dbus*.service", "polkit.service",
                                          "cron.service", "crond.service", "atd.service", "rsyslog.service",
                                          "syslog-ng.service", "auditd.service", "chrony*.service", "ntp*.service",
                                          "irqbalance.service", "multipathd.service", "*getty@*"));
}

Measure incident_measure(const Incident *incident) {
    Cause cause = incident_cause(incident);

    if (cause == CAUSE_GROWTH || cause == CAUSE_SWAP)
        return MEASURE_GROWTH;
    return incident->resource == RESOURCE_IO || cause == CAUSE_STREAM ? MEASURE_IO
           : incident->resource == RESOURCE_CPU                       ? MEASURE_CPU
                                                                      : MEASURE_MEMORY;
}

static void add_program(Suspect *suspect, const char *name, const char *user, double amount) {
    FOREACH (Program, program, suspect->programs)
        if (streq(program->name, name) && streq(program->user, user)) {
            program->amount += amount;
            return;
        }
    g_ptr_array_add(suspect->programs, g_memdup2(&(Program){g_strdup(name), g_strdup(user), amount}, sizeof(Program)));
}

static int compare_amounts(const void *a, const void *b) {
    double x = (*(const Program *const *)a)->amount, y = (*(const Program *const *)b)->amount;

    return (x < y) - (x > y);
}

void suspect_add_programs(Suspect *suspect, Measure measure, GVariant *programs) {
    double least = measure == MEASURE_IO ? TELLING_PART * mean_of(suspect->rate) * SURVEY_SECONDS : 0, amount;
    const char *name, *user;
    GVariantIter iter;

    for (g_variant_iter_init(&iter, programs); g_variant_iter_next(&iter, "(&s&sd)", &name, &user, &amount);) {
        if (amount < least)
            continue;
        if (measure != suspect->measure)
            g_ptr_array_set_size(suspect->programs, 0);
        suspect->measure = measure;
        add_program(suspect, name, user, amount);
    }
    g_ptr_array_sort(suspect->programs, compare_amounts);
    g_ptr_array_set_size(suspect->programs, (int)MIN(suspect->programs->len, PROGRAMS_MAX));
}

static void put_figure(Dict *dict, const char *key, double value) {
    dict_put(dict, key, g_variant_new_double(value));
}

static void put_percent(Dict *dict, const char *key, Mean mean) {
    put_figure(dict, key, round(mean_of(mean) * 100));
}

static void put_rank(Dict *dict, const char *key, Ranking ranking) {
    if (ranking.reason)
        dict_put_string(dict, key, rank_name(ranking.rank));
}

static void put_culprit(Dict *dict, const Incident *incident) {
    const Suspect *culprit = incident_culprit(incident), *named = culprit ? culprit : &(Suspect){0};
    const Program *busiest = array_at(named->programs, 0);
    g_autoptr(GPtrArray) others = g_ptr_array_new();

    FOREACH (const Suspect, suspect, culprit ? incident->suspects : NULL)
        if (suspect != culprit && suspect->share.sum >= ACCOMPLICE_PART * culprit->share.sum)
            g_ptr_array_add(others, suspect->name);
    dict_put_string(dict, "culprit", named->name);
    dict_put_string(dict, "culprit-cgroup", named->cgroup);
    put_rank(dict, "culprit-rank", named->ranking);
    dict_put_strings(dict, "other-culprits", others);
    dict_put_string(dict, "process", busiest ? busiest->name : NULL);
    dict_put_string(dict, "user", busiest ? busiest->user : NULL);
    put_percent(dict, "share-percent", named->share);
    put_figure(dict, "rate",
               round((incident->growth_usec > 0 ? incident->latest_rate : mean_of(named->rate)) * 100) / 100);
}

static void put_trace(Dict *dict, const char *key, const Incident *incident, const Mean *trace) {
    size_t count = MIN((size_t)ceil((incident->seen - incident->began) / incident->step), TRACE_POINTS);
    uint16_t percents[TRACE_POINTS];

    for (size_t i = 0; i < count; i++)
        percents[i] = (uint16_t)lround(mean_of(trace[i]) * 100);
    dict_put(dict, key, g_variant_new_fixed_array(G_VARIANT_TYPE_UINT16, percents, count, sizeof *percents));
}

static void put_stages(Dict *dict, const Incident *incident) {
    const Stage *after = incident->after.stall.seconds > 0 ? &incident->after : &incident->draining;

    put_percent(dict, "stall-percent", incident->before.stall);
    /* A victim that recovers from now on is no longer seen, so these seconds would stand for all that followed. */
    if (after == &incident->draining && incident->response == RESPONSE_KILLED)
        return;
    if (after->stall.seconds > 0)
        put_percent(dict, "stall-after-percent", after->stall);
    if (after->requests.seconds > 0) {
        put_figure(dict, "requests", round(mean_of(incident->before.requests)));
        put_figure(dict, "requests-after", round(mean_of(after->requests)));
    }
}

const char *incident_outcome(GVariant *incident) {
    const char *action = dict_string(incident, "action");
    double before = dict_figure(incident, "stall-percent"), after = dict_figure(incident, "stall-after-percent");
    bool gained = dict_figure(incident, "requests-after") >=
                  GAIN_IF_HELPED * fmax(dict_figure(incident, "requests"), FEWEST_REQUESTS);

    if (string_in(action, STRINGS("", "none")))
        return "";
    if (string_in(action, STRINGS("stood-back", "thawed")))
        return "no-help";
    if (streq(action, "steered") || (before >= 1 && after <= LEFT_IF_HELPED * before) ||
        (gained && after < HARMFUL_PERCENT))
        return "helped";
    if ((before >= 1 && after <= LEFT_IF_HELPED_PARTLY * before) || gained)
        return "partly";
    return after >= HARMFUL_PERCENT ? "no-help" : "unclear";
}

GVariant *incident_to_dict(const Incident *incident, bool ended) {
    static const char *const responses[N_RESPONSES][2] = {
        [RESPONSE_NO_CEILING] = {"none", "no-ceiling"},
        [RESPONSE_AUTO_TUNE_OFF] = {"none", "auto-tune-off"},
        [RESPONSE_BFQ] = {"none", "bfq"},
        [RESPONSE_KERNEL_IO] = {"none", "kernel-io"},
        [RESPONSE_DISCARDS] = {"none", "discards"},
        [RESPONSE_OWN_LIMIT] = {"none", "own-limit"},
        [RESPONSE_NOT_AUTOMATIC] = {"none", "not-automatic"},
        [RESPONSE_OBSERVING] = {"none", "observing"},
        [RESPONSE_STOOD_BACK] = {"stood-back", ""},
        [RESPONSE_HELD] = {"held", ""},
        [RESPONSE_NOT_SHELTERED] = {"none", "not-protected"},
        [RESPONSE_SHELTERED] = {"protected", ""},
        [RESPONSE_STEERED] = {"steered", ""},
        [RESPONSE_FROZEN] = {"froze", ""},
        [RESPONSE_THAWED] = {"thawed", ""},
        [RESPONSE_KILLED] = {"killed", ""},
    };
    uint64_t duration = (uint64_t)((incident->seen - incident->began) * USEC_PER_SEC);
    Dict dict = DICT_INIT;

    dict_put_number(&dict, "id", incident->id);
    dict_put_number(&dict, "start", incident->start_usec);
    dict_put_number(&dict, "end", ended ? incident->start_usec + duration : 0);
    dict_put_number(&dict, "duration-usec", duration);
    dict_put_string(&dict, "resource", pressure_resources[incident->resource]);
    dict_put_string(&dict, "disk", incident->disk);
    dict_put_string(&dict, "cause", cause_name(incident_cause(incident)));
    dict_put_string(&dict, "victim", incident->victim);
    dict_put_string(&dict, "victim-cgroup", incident->victim_cgroup);
    put_rank(&dict, "victim-rank", incident->victim_ranking);
    if (incident->victim_share.seconds > 0)
        put_figure(&dict, "victim-share-percent", round(mean_of(incident->victim_share) * 10000) / 100);
    put_stages(&dict, incident);
    put_culprit(&dict, incident);
    if (incident->exhaustion_usec > 0)
        dict_put_number(&dict, "exhaustion", incident->exhaustion_usec);
    if (incident->growth_usec > 0)
        dict_put_number(&dict, "growing-since", incident->growth_usec);
    dict_put_string(&dict, "action", responses[incident->response][0]);
    dict_put_string(&dict, "reason", responses[incident->response][1]);
    if (incident->response == RESPONSE_OBSERVING)
        dict_put_string(&dict, "intent", responses[incident->intent][0]);
    dict_put_number(&dict, "step-usec", (uint64_t)(incident->step * USEC_PER_SEC));
    put_trace(&dict, "victim-trace", incident, incident->victim_trace);
    put_trace(&dict, "culprit-trace", incident, incident->culprit_trace);

    g_autoptr(GVariant) figures = dict_end(&dict);
    /* No sighting follows a kill that has ended the harm, so there are no figures for it. */
    bool cured = ended && incident->response == RESPONSE_KILLED && incident->after.stall.seconds == 0;
    return dict_with(figures, "outcome", g_variant_new_string(cured ? "helped" : incident_outcome(figures)));
}

void incident_change(GVariant **incident, const char *key, GVariant *value) {
    g_autoptr(GVariant) old = *incident;

    *incident = dict_with(old, key, value);
}

GVariant *incident_of_kill(const Sighting *sighting, uint64_t id, uint64_t realtime, const char *process,
                           const char *user) {
    g_autoptr(Incident) incident = incident_new(sighting, 0, realtime);

    incident->id = id;
    incident->intent = sighting->intent;
    incident->causes[sighting->cause] = 1;
    add_suspect(incident, &sighting->culprits[0], 1);
    add_program(incident_culprit(incident), process, user, 1);

    g_autoptr(GVariant) dict = incident_to_dict(incident, true);
    return dict_with(dict, "kills", g_variant_new_uint64(1));
}

GVariant *incident_with_another_kill(GVariant *incident, uint64_t realtime) {
    g_autoptr(GVariant) counted =
        dict_with(incident, "kills", g_variant_new_uint64(dict_number(incident, "kills") + 1));
    g_autoptr(GVariant) longer =
        dict_with(counted, "duration-usec", g_variant_new_uint64(realtime - dict_number(incident, "start")));

    return dict_with(longer, "end", g_variant_new_uint64(realtime));
}
