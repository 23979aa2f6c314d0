#pragma once

/* The history of when each disk, the RAM and the CPUs were watched, when they were full, and who filled them. sliced(8)
 * has its format. Times are microseconds of CLOCK_REALTIME. */

#include "base/files.h"
#include "monitor/filler.h"

#define FULLNESS_FILE STATE_DIR "/fullness"
#define SPELLS_MAX 8192

typedef struct Fullness Fullness;

/* The text may be NULL. Damage costs only the lines that it has hit. */
Fullness *fullness_parse(const char *text, size_t size);
char *fullness_format(const Fullness *fullness);
void fullness_free(Fullness *fullness);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fullness, fullness_free)

/* The disk is NULL for the RAM and the CPUs. */
void fullness_watch(Fullness *fullness, Resource resource, const char *disk, bool is_watched, uint64_t now);
void fullness_add(Fullness *fullness, Resource resource, const char *disk, Filling filling, uint64_t now);

/* All that is watched has been so until now. A long silence, as in a suspend, does not count. */
void fullness_catch_up(Fullness *fullness, uint64_t now);

/* Makes the past ever coarser, and drops the oldest. */
void fullness_compact(Fullness *fullness, uint64_t now);

/* A dictionary for each resource that was watched in this span, as GetFullness gives them. */
GPtrArray *fullness_sum(const Fullness *fullness, uint64_t since, uint64_t until);
