#pragma once

/* Knows the disks beneath the policy's paths. Workers resolve them, so a dead mount holds up only its own path. */

#include "disk/location.h"
#include "loop/worker.h"

typedef struct Paths Paths;

/* Runs whenever an answer arrives, and says whether it differs from the one before. */
typedef void (*PathAnswered)(void *data, const char *path, bool changed);

Paths *paths_new(sd_event *event, Workers *readers, PathAnswered answered, void *data);
void paths_free(Paths *paths);

/* The answers so far. The table lasts, but an answer in it only until the loop runs again. */
const Locations *paths_locations(const Paths *paths);

/* Starts to resolve those of a set that are new. Returns whether all of them have an answer. */
bool paths_want(Paths *paths, GHashTable *wanted);

/* These resolve again, and the old answer holds meanwhile. */
void paths_refresh(Paths *paths, const char *path);
void paths_refresh_all_soon(Paths *paths);
/* Those without disks, since no event tells when a directory is made. */
void paths_refresh_missing(Paths *paths);

/* Whether an answer for this path, or for any if it is NULL, is on its way and not overdue. */
bool paths_are_busy(const Paths *paths, const char *path);

/* Forgets every path that is not in the set. */
void paths_keep_only(Paths *paths, GHashTable *used);
