#pragma once

/* An episode is all incidents that have one cause. Times are microseconds of CLOCK_REALTIME. */

#include "base/dict.h"
#include "policy/rank.h"

/* A reader may add this to an incident: how much of it lies outside of the period that is summed up. */
#define USEC_OUTSIDE "outside-usec"

/* What one victim has been through. */
typedef struct Toll {
    const char *name, *cgroup;
    Rank rank;
    bool matters;  /* it is no idle helper */
    bool is_minor; /* it is one, or has only waited for moments */
    bool is_culprit;
    uint64_t kills;
    double seconds, longest; /* for which its incidents have lasted, together and at most */
    double waited, saved,
        stake; /* the last is what it would have waited without sliced, or a little where that is unknown */
    double worst_stake;
    GVariant *worst, *kill; /* of its incidents; either may be NULL */
} Toll;

typedef struct Episode {
    GPtrArray *incidents; /* borrowed */
    char *cause;          /* the same for each time that it comes */
    const char *culprit;  /* "" for none */
    uint64_t start, latest_start, end;
    uint64_t duration; /* of all times together */
    unsigned times;
    bool is_open;
    GPtrArray *tolls; /* the victim that matters most comes first */
} Episode;

/* Incidents belong together unless a longer pause lies between them. The result borrows from them. */
GPtrArray *episodes_group(const GPtrArray *incidents, uint64_t pause);

/* For a report: one episode for each cause, however often it has come. Those that matter most come first. */
GPtrArray *episodes_sum_up(const GPtrArray *incidents);

static inline const Toll *episode_victim(const Episode *episode) {
    return episode->tolls->pdata[0];
}

static inline bool episode_is_minor(const Episode *episode) {
    return episode_victim(episode)->is_minor;
}

uint64_t episode_kills(const Episode *episode);

/* A leak's forecast that still holds, or NULL. */
GVariant *episode_forecast(const Episode *episode);

/* The incident that tells most of the cause. */
GVariant *episode_lead(const Episode *episode);

/* Whether a limit of the victim's own, or of a slice above it, is the cause. */
bool incident_is_at_own_limit(GVariant *incident);
bool incident_is_forecast(GVariant *incident);
