#pragma once

/* Which programs do a cgroup's work. Reading another process's files in /proc can wait for that process, so this is for
 * a worker. */

#include "base/basics.h"

#define SURVEY_SECONDS 1.0

typedef enum Measure {
    MEASURE_IO,     /* bytes read from disks, or made dirty */
    MEASURE_CPU,    /* clock ticks */
    MEASURE_MEMORY, /* bytes in the RAM */
    MEASURE_GROWTH, /* bytes gained besides caches, in the RAM or in swap */
} Measure;

/* Watches the processes in a cgroup's directory and below it for SURVEY_SECONDS. Processes with the same name and user
 * count as one program. Returns an a(ssd) of name, user and amount for the few that have most, in printable text. */
GVariant *processes_survey(const char *directory, Measure measure);

/* From /etc/passwd alone, since a directory service can hang. Any other user's name is the number. */
char *user_name(uid_t uid);
