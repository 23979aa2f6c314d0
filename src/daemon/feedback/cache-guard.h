#pragma once

/* Keeps a unit that streams files from pushing a higher rank's pages out of the cache. Dropping clean pages raises no
 * pressure, so it is told of the units that may be streaming, and follows each for as long as it does. */

#include "daemon/feedback/ranks.h"
#include "daemon/feedback/recorder.h"

typedef struct CacheGuard CacheGuard;

CacheGuard *cache_guard_new(sd_event *event, const Host *host, const Bindings *bindings, Ranks *ranks,
                            Recorder *recorder);
void cache_guard_free(CacheGuard *guard);

void cache_guard_note_start(CacheGuard *guard, const char *cgroup);
/* The unit reads or writes this many bytes a second, which may go through the cache. */
void cache_guard_note_traffic(CacheGuard *guard, const char *cgroup, double bytes);

void cache_guard_set_released(CacheGuard *guard, bool released);
