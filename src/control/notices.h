#pragma once

/* Decides when an operator is told that an episode has begun or ended. Times are microseconds of CLOCK_REALTIME. */

#include "monitor/episode.h"

/* An episode has ended once it has been quiet for so long. */
#define EPISODE_PAUSE (30 * USEC_PER_SEC)

typedef struct Notices {
    GHashTable *followed; /* an incident's number -> whether its episode's beginning has been told */
    GPtrArray *told;      /* the beginnings of the last hour */
    unsigned skipped;     /* the episodes that the rate limit has cost since the last notice */
} Notices;

Notices notices_new(void);
void notices_clear(Notices *notices);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notices, notices_clear)

void notices_follow(Notices *notices, uint64_t incident);

typedef void (*Tell)(void *data, const Episode *episode, bool ended, unsigned skipped);

/* Takes all incidents on record, and the settings of [Notify]. Returns whether it still follows any. */
bool notices_review(Notices *notices, const GPtrArray *incidents, const GPtrArray *settings, uint64_t now, Tell tell,
                    void *data);

/* The incidents whose end is still to be told, for the next daemon. The text to restore may be NULL. */
char *notices_format(const Notices *notices);
void notices_restore(Notices *notices, const char *text);
