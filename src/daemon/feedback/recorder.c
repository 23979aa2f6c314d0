#include "daemon/feedback/recorder.h"

#include <math.h>

#include "base/files.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "config/names.h"
#include "daemon/feedback/kill-watch.h"
#include "daemon/feedback/process-watch.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"
#include "monitor/filler.h"
#include "monitor/incident-text.h"
#include "monitor/ledger.h"

#define DEPARTED_MAX 32
/* A service that is killed and restarted over and over must not crowd out all other incidents. */
#define KILL_REPEAT (10 * USEC_PER_MINUTE)
/* A slow leak is surveyed only at the slow tick, and the journal tells of a kill late, when the unit has gone or
 * started again. */
#define KILL_DELAY (135 * USEC_PER_SEC)

/* What was known of the units before a kill. */
typedef struct Expectation {
    uint64_t until;
    char *grower, *grower_cgroup, *raised, *spared;
} Expectation;

struct Recorder {
    const Bindings *bindings;
    const Roster *roster;
    Ranks *ranks;
    RecorderCallbacks callbacks;
    void *data;

    IncidentStore *store;
    FullnessStore *fullness;
    Ledger *ledger;
    KillWatch *kills;
    ProcessWatch *processes;
    sd_event_source *timer;

    GHashTable *departed;         /* a container's unit -> its name */
    Expectation expected, former; /* the second is the last with another unit raised */
    uint64_t counts[N_RESOURCES][N_CAUSES];
    bool observes;
};

/* "journalctl -u" also shows what root has logged about a unit in this field. A container goes by its scope. */
static void add_unit_field(GString *fields, const char *cgroup) {
    if (*cgroup && !unit_is_lxc(cgroup))
        g_string_append_printf(fields, "OBJECT_SYSTEMD_UNIT=%s\n", cgroup_unit(cgroup));
}

static void log_incident(GVariant *incident, bool ended) {
    static const char *const fields[][2] = {{"resource", "RESOURCE"}, {"disk", "DISK"},       {"cause", "CAUSE"},
                                            {"victim", "VICTIM"},     {"culprit", "CULPRIT"}, {"process", "PROCESS"},
                                            {"user", "USER"},         {"action", "ACTION"},   {"outcome", "OUTCOME"}};
    uint64_t id = dict_number(incident, "id"), duration = dict_number(incident, "duration-usec");
    g_autofree char *text = incident_describe(incident),
                    *span = format_timespan((duration + USEC_PER_SEC / 2) / USEC_PER_SEC * USEC_PER_SEC);
    g_autofree char *message = !ended ? g_strdup_printf("Incident %" PRIu64 " has begun: %s", id, text)
                               : duration > 0
                                   ? g_strdup_printf("Incident %" PRIu64 " has ended after %s: %s", id, span, text)
                                   : g_strdup_printf("Incident %" PRIu64 ": %s", id, text);
    g_autoptr(GString) more = g_string_new(NULL);

    g_string_printf(more, "SLICED_INCIDENT=%" PRIu64 "\nSLICED_START_USEC=%" PRIu64 "\nSLICED_END_USEC=%" PRIu64 "\n",
                    id, dict_number(incident, "start"), dict_number(incident, "end"));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (*dict_string(incident, fields[i][0]))
            g_string_append_printf(more, "SLICED_%s=%s\n", fields[i][1], dict_string(incident, fields[i][0]));
    add_unit_field(more, dict_string(incident, "victim-cgroup"));
    if (!streq(dict_string(incident, "culprit-cgroup"), dict_string(incident, "victim-cgroup")))
        add_unit_field(more, dict_string(incident, "culprit-cgroup"));
    bool is_warning = !ended && streq(dict_string(incident, "cause"), cause_name(CAUSE_FORECAST));
    log_with_fields(is_warning ? LOG_WARNING : LOG_NOTICE, ended ? MESSAGE_INCIDENT_ENDED : MESSAGE_INCIDENT_BEGAN,
                    dict_string(incident, "victim"), more->str, message);
}

static uint64_t number_incident(void *data) {
    return incident_store_next_id(((Recorder *)data)->store);
}

static void on_grew(void *data, const Incident *incident) {
    g_autoptr(GVariant) dict = incident_to_dict(incident, false);

    incident_store_put(((Recorder *)data)->store, dict);
}

static void on_began(void *data, const Incident *incident) {
    const Recorder *recorder = data;
    g_autoptr(GVariant) dict = incident_to_dict(incident, false);

    incident_store_put(recorder->store, dict);
    log_incident(dict, false);
    recorder->callbacks.changed(recorder->data, dict, false);
}

static void on_ended(void *data, const Incident *incident) {
    Recorder *recorder = data;
    g_autoptr(GVariant) dict = incident_to_dict(incident, true);

    recorder->counts[incident->resource][incident_cause(incident)]++;
    incident_store_put(recorder->store, dict);
    log_incident(dict, true);
    recorder->callbacks.changed(recorder->data, dict, true);
}

static void survey(void *data, const char *cgroup, Measure measure) {
    process_watch_ask(((Recorder *)data)->processes, cgroup, measure);
}

static void on_programs_found(void *data, const char *cgroup, Measure measure, GVariant *programs) {
    ledger_note_programs(((Recorder *)data)->ledger, cgroup, measure, programs, now_seconds());
}

static void expire(Recorder *recorder) {
    double next = ledger_expire(recorder->ledger, now_seconds());

    timer_set(recorder->timer, isinf(next) ? NEVER : (uint64_t)(next * USEC_PER_SEC) + 1);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *recorder) {
    expire(recorder);
    return 0;
}

static bool is_victim(void *data, Resource resource, const char *name) {
    return ledger_find(((Recorder *)data)->ledger, resource, name) != NULL;
}

static Ranking find_rank(void *data, const char *cgroup) {
    return isempty(cgroup) ? (Ranking){0} : ranks_get(((Recorder *)data)->ranks, cgroup);
}

/* The guards decide alike in both modes, so what they report while observing is only what they would have done. */
static void turn_into_intent(const Recorder *recorder, Sighting *sighting) {
    if (!recorder->observes || sighting->response < RESPONSE_HELD)
        return;
    sighting->intent = sighting->response;
    sighting->response = RESPONSE_OBSERVING;
}

static void note(Recorder *recorder, Sighting sighting) {
    sighting.victim.ranking = find_rank(recorder, sighting.victim.cgroup);
    for (size_t i = 0; i < CULPRITS_MAX; i++)
        sighting.culprits[i].ranking = find_rank(recorder, sighting.culprits[i].cgroup);
    turn_into_intent(recorder, &sighting);
    ledger_note(recorder->ledger, &sighting, now_seconds(), (uint64_t)g_get_real_time());
}

static void on_sighting(void *data, const Sighting *sighting) {
    Recorder *recorder = data;

    note(recorder, *sighting);

    const Incident *incident = ledger_find(recorder->ledger, sighting->resource, sighting->victim.name);
    const Suspect *culprit = incident && incident->id > 0 ? incident_culprit(incident) : NULL;
    if (culprit && streq(culprit->name, sighting->culprits[0].name))
        recorder->callbacks.sighted(recorder->data, sighting);
}

static void judge(Recorder *recorder, const Frame *frame, Resource resource, const Roles *roles) {
    sight_victims(frame, resource, roles, &(Witness){recorder->roster, is_victim, on_sighting, recorder});
    expire(recorder);
}

static bool is_blamed(void *data, Resource resource, const char *cgroup) {
    return ledger_blames(((Recorder *)data)->ledger, resource, cgroup, now_seconds());
}

static Filling find_filling(Recorder *recorder, const Frame *frame, Resource resource, double fullness) {
    Filling filling = fullness > 0 ? frame_find_filler(frame, resource, find_rank, is_blamed, recorder) : (Filling){0};

    filling.seconds = fullness * frame->seconds;
    filling.unit = filling.unit ? roster_title(recorder->roster, cgroup_unit(filling.unit)) : NULL;
    return filling;
}

void recorder_note_disk(Recorder *recorder, const Frame *frame, const Roles *roles, double fullness,
                        const Location *beneath) {
    judge(recorder, frame, RESOURCE_IO, roles);

    Filling filling = find_filling(recorder, frame, RESOURCE_IO, fullness);
    if (!beneath)
        fullness_store_add(recorder->fullness, RESOURCE_IO, frame->disk->disk->name, filling);
    FOREACH (const BlockDevice, disk, beneath ? beneath->disks : NULL)
        fullness_store_add(recorder->fullness, RESOURCE_IO, disk->name, filling);
}

void recorder_note_memory(Recorder *recorder, const Frame *frame, const Roles *roles) {
    bool is_full = frame_lacks_memory(frame) ||
                   (frame->is_short_of_memory && frame->leak && g_hash_table_size(roles->sheltered) > 0);

    judge(recorder, frame, RESOURCE_MEMORY, roles);
    fullness_store_add(recorder->fullness, RESOURCE_MEMORY, NULL,
                       find_filling(recorder, frame, RESOURCE_MEMORY, is_full));
    kill_watch_check(recorder->kills);
}

void recorder_note_cpus(Recorder *recorder, const Frame *frame) {
    bool is_full = frame_lacks_cpus(frame);

    judge(recorder, frame, RESOURCE_CPU, NULL);
    fullness_store_add(recorder->fullness, RESOURCE_CPU, NULL, find_filling(recorder, frame, RESOURCE_CPU, is_full));
}

void recorder_note_response(Recorder *recorder, const Sighting *sighting) {
    note(recorder, *sighting);
    expire(recorder);
}

void recorder_follow_mode(Recorder *recorder) {
    bool observes = bindings_observe(recorder->bindings);

    if (observes && !recorder->observes)
        ledger_expire(recorder->ledger, INFINITY);
    if (observes != recorder->observes)
        recorder->expected.until = recorder->former.until = 0;
    recorder->observes = observes;
}

/* The system's unit that holds a cgroup, by the name that it has or had. */
static Party party_at(const Recorder *recorder, const char *cgroup, GPtrArray *lineage) {
    Party party = {"", cgroup};

    FOREACH (const char, level, lineage) {
        const char *unit = cgroup_unit(level), *former = g_hash_table_lookup(recorder->departed, unit);
        party = (Party){former ? former : roster_title(recorder->roster, unit), level};
        if (!cgroup_holds_units(level))
            break;
    }
    return party;
}

static void expectation_clear(Expectation *expected) {
    g_free(expected->grower);
    g_free(expected->grower_cgroup);
    g_free(expected->raised);
    g_free(expected->spared);
}

void recorder_expect_kill(Recorder *recorder, Party grower, const char *raised, const char *spared) {
    if (recorder->expected.raised && !streq(recorder->expected.raised, raised)) {
        expectation_clear(&recorder->former);
        recorder->former = recorder->expected;
    } else
        expectation_clear(&recorder->expected);
    recorder->expected = (Expectation){now_monotonic() + KILL_DELAY, g_strdup(grower.name), g_strdup(grower.cgroup),
                                       g_strdup(raised), g_strdup(spared)};
}

static bool has_foreseen(const Expectation *expected, const Kill *kill) {
    return now_monotonic() < expected->until && expected->raised && path_is_within(kill->cgroup, expected->raised);
}

static const Expectation *find_expectation(const Recorder *recorder, const Kill *kill) {
    static const Expectation none;

    if (*kill->limited || now_monotonic() >= recorder->expected.until)
        return &none;
    /* The kernel knows of no choice then, so its victim says nothing of which one it went by. */
    if (recorder->observes)
        return &recorder->expected;
    return has_foreseen(&recorder->former, kill) && !has_foreseen(&recorder->expected, kill) ? &recorder->former
                                                                                             : &recorder->expected;
}

static GVariant *find_same_kill(const Recorder *recorder, GVariant *kill) {
    uint64_t when = dict_number(kill, "start");
    g_autoptr(GPtrArray) recent = incident_store_list(recorder->store, when - MIN(when, KILL_REPEAT));

    FOREACH (GVariant, other, recent) {
        bool same = dict_number(other, "start") <= when;
        FOREACH_STRING (key, STRINGS("cause", "victim", "culprit"))
            same = same && streq(dict_string(other, key), dict_string(kill, key));
        if (same)
            return other;
    }
    return NULL;
}

static void record_kill(Recorder *recorder, Cause cause, const Kill *kill) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(kill->cgroup), limited = cgroup_lineage(kill->limited);
    const Expectation *expected = find_expectation(recorder, kill);
    Party culprit = !isempty(expected->grower) ? (Party){expected->grower, expected->grower_cgroup}
                                               : party_at(recorder, kill->limited, limited);
    bool is_foreseen = has_foreseen(expected, kill);
    /* While observing, it is the kill in another place that sliced would have changed. */
    bool is_steered = cause == CAUSE_OOM_KILL && expected->raised && is_foreseen != recorder->observes;
    Sighting sighting = {RESOURCE_MEMORY, cause,
                         .response = *kill->limited ? RESPONSE_OWN_LIMIT
                                     : is_steered   ? RESPONSE_STEERED
                                                    : RESPONSE_NOT_AUTOMATIC,
                         .victim = party_at(recorder, kill->cgroup, lineage), .culprits = {culprit}};
    turn_into_intent(recorder, &sighting);
    /* A fast leak can end in a kill before any frame has seen the RAM full. */
    if (!isempty(expected->grower))
        fullness_store_add(recorder->fullness, RESOURCE_MEMORY, NULL, (Filling){FILLER_CULPRIT, expected->grower, 1});
    g_autoptr(GVariant) first =
        incident_of_kill(&sighting, number_incident(recorder), kill->realtime, kill->process, kill->user);
    if (is_steered && recorder->observes)
        incident_change(
            &first, "chosen",
            g_variant_new_take_string(text_printable(roster_title(recorder->roster, cgroup_unit(expected->raised)))));
    else if (is_steered)
        incident_change(&first, "spared", g_variant_new_take_string(text_printable(expected->spared)));

    GVariant *earlier = find_same_kill(recorder, first);
    g_autoptr(GVariant) dict = earlier ? incident_with_another_kill(earlier, kill->realtime) : g_variant_ref(first);

    recorder->counts[RESOURCE_MEMORY][cause]++;
    incident_store_put(recorder->store, dict);
    log_incident(dict, true);
    if (!earlier)
        recorder->callbacks.changed(recorder->data, dict, false);
    recorder->callbacks.changed(recorder->data, dict, true);
}

/* Kills are recorded in the journal's order and with its times. */
static bool is_on_record(const Recorder *recorder, const Kill *kill) {
    g_autoptr(GPtrArray) later = incident_store_list(recorder->store, kill->realtime);

    FOREACH (GVariant, incident, later)
        if (streq(dict_string(incident, "cause"), cause_name(CAUSE_OOM_KILL)))
            return true;
    return false;
}

static void on_killed(void *recorder, const Kill *kill) {
    if (!kill->before_start || !is_on_record(recorder, kill))
        record_kill(recorder, CAUSE_OOM_KILL, kill);
}

void recorder_note_oomd_kill(Recorder *recorder, const char *cgroup) {
    record_kill(recorder, CAUSE_OOMD_KILL, &(Kill){(uint64_t)g_get_real_time(), cgroup, "", "", ""});
}

void recorder_note_departure(Recorder *recorder, const Resident *resident) {
    if (resident->container && g_hash_table_size(recorder->departed) == DEPARTED_MAX)
        g_hash_table_remove_all(recorder->departed);
    if (resident->container)
        g_hash_table_insert(recorder->departed, g_strdup(resident->unit), g_strdup(resident->container));
    kill_watch_check(recorder->kills);
}

void recorder_catch_up(Recorder *recorder) {
    kill_watch_check(recorder->kills);
    incident_store_retry(recorder->store);
    fullness_store_catch_up(recorder->fullness);
}

const IncidentStore *recorder_store(const Recorder *recorder) {
    return recorder->store;
}

FullnessStore *recorder_fullness(const Recorder *recorder) {
    return recorder->fullness;
}

GPtrArray *recorder_list_counts(const Recorder *recorder) {
    GPtrArray *list = dict_list_new();

    /* Zeros too, since a counter that appears only with its first event shows no rise. */
    for (Resource resource = 0; resource < N_RESOURCES; resource++)
        for (Cause cause = CAUSE_NONE + 1; cause < N_CAUSES; cause++) {
            if (!cause_applies_to(cause, resource))
                continue;
            Dict count = DICT_INIT;
            dict_put_string(&count, "resource", pressure_resources[resource]);
            dict_put_string(&count, "cause", cause_name(cause));
            dict_put_number(&count, "count", recorder->counts[resource][cause]);
            g_ptr_array_add(list, dict_end(&count));
        }
    return list;
}

Recorder *recorder_new(sd_event *event, const Host *host, Workers *readers, const Bindings *bindings, Ranks *ranks,
                       RecorderCallbacks callbacks, void *data) {
    static const LedgerCallbacks from_ledger = {number_incident, on_began, on_grew, on_ended, survey};
    Recorder *recorder = g_new(Recorder, 1);

    *recorder = (Recorder){bindings,
                           bindings_roster(bindings),
                           ranks,
                           callbacks,
                           data,
                           incident_store_new(event),
                           fullness_store_new(event),
                           ledger_new(from_ledger, recorder),
                           kill_watch_new(event, readers, on_killed, recorder),
                           process_watch_new(event, host->cgroup_root, on_programs_found, recorder),
                           timer_new(event, CLOCK_MONOTONIC, on_timer, recorder),
                           string_table_new()};
    fullness_store_watch(recorder->fullness, RESOURCE_MEMORY, NULL, host->homes[CONTROLLER_MEMORY] == HOME_V2);
    fullness_store_watch(recorder->fullness, RESOURCE_CPU, NULL, host->cgroup_root != NULL);
    return recorder;
}

void recorder_free(Recorder *recorder) {
    ledger_expire(recorder->ledger, INFINITY);
    ledger_free(recorder->ledger);
    incident_store_free(recorder->store);
    fullness_store_free(recorder->fullness);
    kill_watch_free(recorder->kills);
    process_watch_free(recorder->processes);
    sd_event_source_disable_unref(recorder->timer);
    g_hash_table_unref(recorder->departed);
    expectation_clear(&recorder->expected);
    expectation_clear(&recorder->former);
    g_free(recorder);
}
