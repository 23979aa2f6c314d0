#pragma once

/* One incident while it lasts: the sum of its sightings. Times are seconds on the monotonic clock. */

#include "monitor/processes.h"
#include "monitor/sighting.h"

#define TRACE_POINTS 48

typedef struct Mean {
    double sum, seconds;
} Mean;

/* How the victim fared in one part of an incident. */
typedef struct Stage {
    Mean stall, requests;
} Stage;

/* What is known of one unit that has been blamed. */
typedef struct Suspect {
    char *name, *cgroup;
    Mean share, rate;
    Ranking ranking;
    /* What its programs have done in all surveys so far, by the latest measure. */
    GPtrArray *programs;
    Measure measure;
    double next_survey;
} Suspect;

typedef struct Incident {
    uint64_t id;         /* 0 until it has lasted long enough to count */
    uint64_t start_usec; /* CLOCK_REALTIME */
    double began, seen, evidence;

    Resource resource;
    char *victim, *victim_cgroup, *disk;
    bool own_limit;
    Cause foreseen;          /* CAUSE_NONE for harm that is being done */
    double causes[N_CAUSES]; /* for how long each was seen */
    GPtrArray *suspects;
    Response response, intent;
    Ranking victim_ranking;
    Mean victim_share;
    double acted;             /* when the strongest action began */
    uint64_t exhaustion_usec; /* when a leak will have used up memory and swap, on CLOCK_REALTIME; or 0 */
    uint64_t growth_usec;     /* for a forecast: when the growth began */
    double latest_rate;
    Stage before, draining, after;

    /* When the points run out, each two become one. */
    double step;
    Mean victim_trace[TRACE_POINTS], culprit_trace[TRACE_POINTS];
} Incident;

/* The sighting covers the time up to now, and still has to be added. */
Incident *incident_new(const Sighting *sighting, double now, uint64_t now_realtime);
void incident_free(Incident *incident);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Incident, incident_free)

void incident_add(Incident *incident, const Sighting *sighting, double now);

Cause incident_cause(const Incident *incident);

/* Both may be NULL. There is no culprit if the evidence is weak. */
Suspect *incident_find_suspect(const Incident *incident, const char *name);
Suspect *incident_culprit(const Incident *incident);

/* Whether the victim is one of the host's own helpers, or holds next to no memory to lose. The share may be NAN. */
bool victim_is_minor(const char *name, Resource resource, double share);

/* What tells the culprit's processes apart, given the cause. */
Measure incident_measure(const Incident *incident);

/* Adds a result of processes_survey(). */
void suspect_add_programs(Suspect *suspect, Measure measure, GVariant *programs);

/* The dictionary that org.sliced.Sliced1(5) describes, without its message. */
GVariant *incident_to_dict(const Incident *incident, bool ended);

/* Whether the action in such a dictionary has helped, by its figures. This is the only judge of that. */
const char *incident_outcome(GVariant *incident);

/* The dictionary for a kill, which has only one sighting, and for that incident after the same kill has come again. */
GVariant *incident_of_kill(const Sighting *sighting, uint64_t id, uint64_t realtime, const char *process,
                           const char *user);
GVariant *incident_with_another_kill(GVariant *incident, uint64_t realtime);

/* As dict_with(), in the place of the old one. */
void incident_change(GVariant **incident, const char *key, GVariant *value);
