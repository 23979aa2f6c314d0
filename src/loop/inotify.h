#pragma once

/* inotify for many owners. sd-event would call every owner of a directory for each of its events; this looks up the
 * name, so a thousand slices under one parent stay cheap. */

#include <systemd/sd-event.h>

#include "base/basics.h"
#include "loop/timer.h"

typedef struct Inotify Inotify;
typedef struct WatchSet WatchSet;

/* Without inotify every set stays incomplete. */
Inotify *inotify_new(sd_event *event);
void inotify_free(Inotify *inotify);

/* Makes the callbacks for all that has happened so far. The loop may serve a bus call before an older event. */
void inotify_flush(Inotify *inotify);

/* The callback may only take a note; it must not add or free watches. To miss nothing, make the new set before freeing
 * the old one. */
WatchSet *watch_set_new(Inotify *inotify, void (*callback)(void *data), void *data);
void watch_set_free(WatchSet *set);

/* Writes to a file, if it exists. */
void watch_file(WatchSet *set, const char *directory, const char *name);

/* A path coming and going, also while its parents are missing. */
void watch_existence(WatchSet *set, const char *path);

/* The same, and entries coming and going in it. */
void watch_directory(WatchSet *set, const char *path);

/* A set of its own for the entries that come and go in a directory. The name is NULL if it may have been any. */
WatchSet *watch_entries(Inotify *inotify, const char *path, void (*callback)(void *data, const char *name), void *data);

/* False if the kernel ran out of watches. The owner then has to look now and then. */
bool watch_set_is_complete(const WatchSet *set);
