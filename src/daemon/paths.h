#pragma once

/* Knows the disks beneath the policy's paths. Each is resolved in a child, so a dead mount stalls only its own. */

#include <systemd/sd-event.h>

#include "host/host.h"

typedef struct Paths Paths;

/* The callback runs whenever an answer arrives, and says whether it is news. */
Paths *paths_new(sd_event *event, void (*callback)(void *data, const char *path, bool changed), void *data);
void paths_free(Paths *paths);

/* One user's look-ups. Asking for an unknown path starts resolving it. */
typedef struct Lookup {
    Paths *paths;
    GHashTable *asked; /* the paths, as a set */
    bool incomplete;   /* one of them had no answer yet */
} Lookup;

Lookup lookup_begin(Paths *paths);
Resolver lookup_resolver(Lookup *lookup);
void lookup_clear(Lookup *lookup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, lookup_clear)

/* Resolves again; the old answer holds meanwhile. */
void paths_refresh(Paths *paths, const char *path);
void paths_refresh_all_soon(Paths *paths);

/* Those without disks: no event tells when a directory is made. */
void paths_refresh_missing(Paths *paths);

/* Whether an answer for this path, or for any if it is NULL, is on its way and not overdue. */
bool paths_busy(const Paths *paths, const char *path);

/* Forgets every path that is not in the set. */
void paths_keep_only(Paths *paths, GHashTable *used);
