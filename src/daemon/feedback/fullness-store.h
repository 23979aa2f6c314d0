#pragma once

/* Keeps the history of monitor/fullness.h. A worker of its own writes it, so a stalled disk holds up nothing else. */

#include "loop/timer.h"
#include "monitor/fullness.h"

typedef struct FullnessStore FullnessStore;

/* It reads the file, and so comes before the loop. */
FullnessStore *fullness_store_new(sd_event *event);
/* Writes the history once more, unless that takes over a second. */
void fullness_store_free(FullnessStore *store);

void fullness_store_watch(FullnessStore *store, Resource resource, const char *disk, bool is_watched);
/* A filling without any seconds is no news. */
void fullness_store_add(FullnessStore *store, Resource resource, const char *disk, Filling filling);

/* For the slow tick. */
void fullness_store_catch_up(FullnessStore *store);

GPtrArray *fullness_store_sum(FullnessStore *store, uint64_t since, uint64_t until);
