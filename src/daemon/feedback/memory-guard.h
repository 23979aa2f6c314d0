#pragma once

/* Watches memory under pressure, shelters the units that lose it to a leak, and tells the recorder what it sees. */

#include "daemon/binder.h"
#include "daemon/feedback/cache-guard.h"
#include "daemon/feedback/oom-guard.h"
#include "daemon/feedback/recorder.h"

typedef struct MemoryGuard MemoryGuard;

MemoryGuard *memory_guard_new(sd_event *event, const Host *host, Bindings *bindings, Binder *binder, Ranks *ranks,
                              Recorder *recorder, CacheGuard *cache, OomGuard *oom);
void memory_guard_free(MemoryGuard *guard);

void memory_guard_set_released(MemoryGuard *guard, bool released);

/* A leak is coming, and has caused no pressure yet. */
void memory_guard_wake(MemoryGuard *guard);
