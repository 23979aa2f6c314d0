#pragma once

/* Incidents from text, for the tests of what is made of them. */

#include "base/dict.h"

/* Monday, 2024-04-01 00:00 UTC. */
#define MIDNIGHT (1711929600 * USEC_PER_SEC)
#define AT(seconds) ((uint64_t)((int64_t)MIDNIGHT + (int64_t)(seconds) * (int64_t)USEC_PER_SEC))

/* A line each: "START SECONDS RESOURCE CAUSE VICTIM CULPRIT KEY=VALUE...", with the start in seconds since MIDNIGHT and
 * "-" for no culprit. They are numbered from 1, and I/O is on sda. "end=0" leaves one open. */
GPtrArray *incidents_from(const char *text);
