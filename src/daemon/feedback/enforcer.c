#include "daemon/feedback/enforcer.h"

#include <math.h>
#include <signal.h>

#include "base/log.h"
#include "base/text.h"
#include "config/names.h"
#include "control/turns.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"
#include "unit/freeze.h"
#include "unit/hazard.h"

#define LOOK_INTERVAL USEC_PER_SEC
#define TIME_FOR_HOOKS (5 * USEC_PER_SEC)
#define FORGET_AFTER (2 * USEC_PER_MINUTE)
/* Should the looks fail to come, the freezer ends the pause itself. */
#define FREEZE_BACKSTOP ((uint64_t)(2 * LONGEST_FREEZE_SECONDS) * USEC_PER_SEC)

struct Enforcer {
    sd_event *event;
    const Host *host;
    JobQueue *jobs;
    const Bindings *bindings;
    Freezer *freezer;
    Recorder *recorder;
    KillWarning warn;
    void *data;
    GHashTable *cases; /* by the culprit's cgroup */
    bool released;
};

typedef struct Case {
    Enforcer *enforcer;
    Sighting sighting; /* the last one, with strings of its own */
    GStringChunk *strings;
    Turns turns;
    uint64_t freeze_end; /* tells its own freeze from one that somebody has asked for since */
    enum {
        WATCHING,
        WAITING_FOR_SYSTEMD,
        FROZEN,
        WARNED
    } state;
    sd_event_source *timer;
    Job *job;
} Case;

static void case_free(void *data) {
    Case *c = data;

    job_cancel(&c->job);
    sd_event_source_disable_unref(c->timer);
    g_string_chunk_free(c->strings);
    g_free(c);
}

static void keep_sighting(Case *c, const Sighting *sighting) {
    c->sighting = *sighting;
    for (size_t i = 1; i < CULPRITS_MAX; i++)
        c->sighting.culprits[i] = (Party){0};
    g_string_chunk_clear(c->strings);

    const char **texts[] = {&c->sighting.disk, &c->sighting.victim.name, &c->sighting.victim.cgroup,
                            &c->sighting.culprits[0].name, &c->sighting.culprits[0].cgroup};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*texts[i])
            *texts[i] = g_string_chunk_insert(c->strings, *texts[i]);
}

/* Requests for a victim of I/O, if its cgroup counts them, and otherwise CPU time. */
static double read_progress(const char *directory, Resource resource) {
    g_autoptr(GArray) disks = resource == RESOURCE_IO ? cgroup_io_read(directory) : NULL;
    g_autofree char *cpu = disks ? NULL : attribute_read(directory, "cpu.stat");
    double requests = 0;
    uint64_t used = 0;

    for (size_t i = 0; disks && i < disks->len; i++) {
        const CgroupIo *done = &g_array_index(disks, DiskIo, i).done;
        requests += done->requests[READS] + done->requests[WRITES];
    }
    text_find_number(cpu, "usage_usec", &used);
    return disks ? requests : (double)used;
}

static Health read_health(const Case *c) {
    Resource resource = c->sighting.resource;
    g_autofree char *directory = g_strconcat(c->enforcer->host->cgroup_root, c->sighting.victim.cgroup, NULL);
    g_autofree char *file = g_strconcat(directory, "/", pressure_resources[resource], ".pressure", NULL);
    Pressure pressure = {0};

    pressure_read(file, &pressure);
    return (Health){now_seconds(), (double)pressure.some.total / USEC_PER_SEC, read_progress(directory, resource)};
}

static OnPressure allowed_against(const Enforcer *enforcer, const char *cgroup) {
    const char *unit = cgroup_unit(cgroup);

    /* A slice that is blamed holds units that cannot be told apart. In a login, someone may be mending the trouble. */
    if (enforcer->released || cgroup_holds_units(cgroup) || unit_holds_shells(unit))
        return ON_PRESSURE_NONE;

    OnPressure action = bindings_inherited_choice(enforcer->bindings, cgroup, KEY_ON_PRESSURE, ON_PRESSURE_NONE);
    g_autofree char *hazard = action != ON_PRESSURE_NONE ? freeze_describe_hazard(enforcer->host, cgroup) : NULL;
    return hazard ? ON_PRESSURE_NONE : action;
}

/* On the root slice, "kill" is the switch that ends leaks, and so must not end a backup. */
static bool is_only_for_leaks(const Enforcer *enforcer, const char *cgroup, OnPressure action) {
    return action == ON_PRESSURE_KILL &&
           bindings_choice_below_root(enforcer->bindings, cgroup, KEY_ON_PRESSURE, ON_PRESSURE_NONE) != action;
}

static void report(const Case *c, Response response, double stall, double seconds) {
    Sighting sighting = c->sighting;

    sighting.response = response;
    sighting.stall = stall;
    sighting.seconds = seconds;
    sighting.idle_culprit = true;
    recorder_note_response(c->enforcer->recorder, &sighting);
}

static void watch(Case *c) {
    c->state = WATCHING;
    timer_set(c->timer, now_monotonic() + FORGET_AFTER);
}

static void on_frozen(void *data, const char *error) {
    Case *c = data;

    if (error) {
        log_warning("OnPressure=freeze: %s", error);
        turns_stand_back(&c->turns, now_seconds());
        watch(c);
        return;
    }
    if (c->turns.thawed == 0)
        log_event(LOG_NOTICE, MESSAGE_ON_PRESSURE, c->sighting.culprits[0].name,
                  "Freezing %s, with regular turns, for as long as it hurts %s.", c->sighting.culprits[0].name,
                  c->sighting.victim.name);
    turns_note_freeze(&c->turns, read_health(c));
    c->freeze_end = freezer_end_of(c->enforcer->freezer, c->sighting.culprits[0].cgroup);
    c->state = FROZEN;
    timer_set(c->timer, now_monotonic() + LOOK_INTERVAL);
}

static void look_after_frozen(Case *c) {
    const Enforcer *enforcer = c->enforcer;
    const Party *culprit = &c->sighting.culprits[0];
    g_autofree char *victim = g_strconcat(enforcer->host->cgroup_root, c->sighting.victim.cgroup, NULL);
    Health before = c->turns.last, now = read_health(c);
    double span = now.seconds - before.seconds;
    bool is_ours = freezer_end_of(enforcer->freezer, culprit->cgroup) == c->freeze_end;
    bool is_over =
        !is_ours || !cgroup_is_populated(victim) || allowed_against(enforcer, culprit->cgroup) != ON_PRESSURE_FREEZE;
    Turn turn = is_over ? TURN_THAW : turns_judge(&c->turns, now);

    if (is_over)
        turns_stand_back(&c->turns, now.seconds);
    else
        report(c, turn == TURN_GIVE_UP ? RESPONSE_THAWED : RESPONSE_FROZEN,
               CLAMP((now.stalled - before.stalled) / span, 0, 1), span);
    if (turn == TURN_STAY_FROZEN) {
        timer_set(c->timer, now_monotonic() + LOOK_INTERVAL);
        return;
    }
    if (turn == TURN_GIVE_UP)
        log_event(LOG_WARNING, MESSAGE_ON_PRESSURE, culprit->name,
                  "Thawed %s, as %s stood still meanwhile. It may have waited for a lock.", culprit->name,
                  c->sighting.victim.name);
    if (is_ours)
        freezer_thaw(enforcer->freezer, culprit->cgroup, NULL);
    watch(c);
}

static void send_kill(Job *job, void *data, char **error) {
    const Case *c = data;
    const char *unit = cgroup_unit(c->sighting.culprits[0].cgroup);

    if (!unit_is_lxc(unit)) {
        job_call(job, "KillUnit", g_variant_new("(ssi)", unit, "all", SIGKILL), NULL);
        return;
    }
    g_autofree char *directory = g_strconcat(c->enforcer->host->cgroup_root, unit, NULL);
    int r = attribute_write(directory, "cgroup.kill", "1");
    if (r < 0)
        error_set(error, "%s", g_strerror(-r));
}

static void on_killed(void *data, const char *error) {
    Case *c = data;
    const char *culprit = c->sighting.culprits[0].name;

    if (error)
        log_warning("Cannot kill %s: %s", culprit, error);
    else
        report(c, RESPONSE_KILLED, NAN, 0);
    c->turns = (Turns){0};
    watch(c);
}

static void kill_culprit(Case *c) {
    static const JobStep killing[] = {send_kill, NULL};

    c->state = WAITING_FOR_SYSTEMD;
    job_start(c->enforcer->jobs, (Task){killing, c}, on_killed, c, &c->job);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *data) {
    Case *c = data;
    const Enforcer *enforcer = c->enforcer;
    const char *cgroup = c->sighting.culprits[0].cgroup;

    if (c->state == FROZEN)
        look_after_frozen(c);
    else if (c->state == WARNED && enforcer_may_kill(enforcer, cgroup) && !bindings_observe(enforcer->bindings))
        kill_culprit(c);
    else if (c->state != WAITING_FOR_SYSTEMD)
        g_hash_table_remove(enforcer->cases, cgroup);
    return 0;
}

static bool only_report(Case *c, OnPressure action) {
    if (!bindings_observe(c->enforcer->bindings))
        return false;
    report(c, action == ON_PRESSURE_KILL ? RESPONSE_KILLED : RESPONSE_FROZEN, NAN, 0);
    watch(c);
    return true;
}

static void act(Case *c, OnPressure action) {
    const Enforcer *enforcer = c->enforcer;
    const Party *culprit = &c->sighting.culprits[0];
    g_autoptr(GPtrArray) cgroups = g_ptr_array_new();

    if (only_report(c, action))
        return;
    if (action == ON_PRESSURE_KILL) {
        log_event(LOG_WARNING, MESSAGE_ON_PRESSURE, culprit->name, "Killing %s in %d seconds, as it keeps hurting %s.",
                  culprit->name, (int)(TIME_FOR_HOOKS / USEC_PER_SEC), c->sighting.victim.name);
        enforcer->warn(enforcer->data, culprit->name, culprit->cgroup, TIME_FOR_HOOKS);
        c->state = WARNED;
        timer_set(c->timer, now_monotonic() + TIME_FOR_HOOKS);
        return;
    }
    g_ptr_array_add(cgroups, (char *)culprit->cgroup);
    c->state = WAITING_FOR_SYSTEMD;
    freezer_freeze(enforcer->freezer, cgroups, FREEZE_BACKSTOP, on_frozen, c);
}

static bool is_of_case(const Case *c, const Sighting *sighting) {
    return c->sighting.resource == sighting->resource && streq(c->sighting.victim.cgroup, sighting->victim.cgroup);
}

/* A case follows one victim, until that has not been hurt for a while. But a small daemon that is seen first must not
 * hide the service that has far more to lose, and that may wait for the culprit's lock. */
static bool may_change_victim(const Case *c, const Sighting *sighting) {
    return now_seconds() >= fmax(c->turns.harmed, c->turns.thawed) + 2.5 * sighting->seconds + 5 ||
           (c->sighting.resource == sighting->resource && sighting->victim.share > 2 * c->sighting.victim.share);
}

static Case *open_case(Enforcer *enforcer, const char *cgroup) {
    Case *c = g_memdup2(&(Case){enforcer, .strings = g_string_chunk_new(256)}, sizeof(Case));

    c->timer = timer_new(enforcer->event, CLOCK_MONOTONIC, on_timer, c);
    g_hash_table_insert(enforcer->cases, g_strdup(cgroup), c);
    return c;
}

bool enforcer_may_kill(const Enforcer *enforcer, const char *cgroup) {
    return allowed_against(enforcer, cgroup) == ON_PRESSURE_KILL;
}

void enforcer_end_leak(Enforcer *enforcer, const Sighting *sighting) {
    const Party *leak = &sighting->culprits[0];
    const Case *known = g_hash_table_lookup(enforcer->cases, leak->cgroup);

    if ((known && known->state == WAITING_FOR_SYSTEMD) || !enforcer_may_kill(enforcer, leak->cgroup))
        return;

    Case *c = open_case(enforcer, leak->cgroup);
    keep_sighting(c, sighting);
    if (only_report(c, ON_PRESSURE_KILL))
        return;
    log_event(LOG_WARNING, MESSAGE_ON_PRESSURE, leak->name, "Killing %s, as it is using up the memory.", leak->name);
    enforcer->warn(enforcer->data, leak->name, leak->cgroup, 0);
    kill_culprit(c);
}

void enforcer_note(Enforcer *enforcer, const Sighting *sighting, bool is_leak) {
    const char *cgroup = sighting->culprits[0].cgroup;
    bool is_certain = !isempty(cgroup) && !sighting->culprits[0].guessed;
    /* Only stalls tell whether an action has helped. */
    bool has_stalls = enforcer->host->pressure && !enforcer->host->pressure_is_only_global;
    OnPressure action =
        sighting->hurts && is_certain && has_stalls ? allowed_against(enforcer, cgroup) : ON_PRESSURE_NONE;

    if (action == ON_PRESSURE_NONE || (!is_leak && is_only_for_leaks(enforcer, cgroup, action)) ||
        freezer_end_of(enforcer->freezer, cgroup) > 0)
        return;

    Case *c = g_hash_table_lookup(enforcer->cases, cgroup);
    if (!c)
        c = open_case(enforcer, cgroup);
    else if (c->state != WATCHING || (!is_of_case(c, sighting) && !may_change_victim(c, sighting)))
        return;
    else if (!is_of_case(c, sighting))
        c->turns = (Turns){.not_before = c->turns.not_before};

    keep_sighting(c, sighting);
    watch(c);
    if (turns_note_harm(&c->turns, read_health(c), sighting->seconds))
        act(c, action);
}

void enforcer_set_released(Enforcer *enforcer, bool released) {
    enforcer->released = released;
}

Enforcer *enforcer_new(sd_event *event, const Host *host, JobQueue *jobs, const Bindings *bindings, Freezer *freezer,
                       Recorder *recorder, KillWarning warn, void *data) {
    Enforcer enforcer = {event,    host,    jobs,
                         bindings, freezer, recorder,
                         warn,     data,    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, case_free)};

    return g_memdup2(&enforcer, sizeof enforcer);
}

void enforcer_free(Enforcer *enforcer) {
    g_hash_table_unref(enforcer->cases);
    g_free(enforcer);
}

void enforcer_note_departure(Enforcer *enforcer, const char *cgroup) {
    const Case *c = g_hash_table_lookup(enforcer->cases, cgroup);

    if (c && (c->state == WATCHING || c->state == WARNED))
        g_hash_table_remove(enforcer->cases, cgroup);
}
