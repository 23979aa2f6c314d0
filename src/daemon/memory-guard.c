#include "daemon/memory-guard.h"

#include "control/shelter.h"
#include "daemon/load-watch.h"
#include "host/undo.h"
#include "monitor/leak.h"

struct MemoryGuard {
    Bindings *bindings;
    Binder *binder;
    Recorder *recorder;
    LoadWatch *watch;
    LeakFinder *finder;
    Shelters shelters;
    bool released;
};

static bool allows_shelter(const void *data, const char *cgroup, KeyId key) {
    const MemoryGuard *guard = data;

    return !guard->released && bindings_allow_shelter(guard->bindings, cgroup, key);
}

static bool on_frame(void *data, Frame *frame) {
    MemoryGuard *guard = data;
    bool had_shelters = g_hash_table_size(guard->shelters.firm) > 0;

    if (frame)
        leak_finder_judge(guard->finder, frame, now_seconds());
    shelters_update(&guard->shelters, frame, allows_shelter, guard);
    if (had_shelters || g_hash_table_size(guard->shelters.firm) > 0) {
        /* The mark comes first, as any undo record does. It stays until the daemon has ended. */
        bool marked = file_update(TRANSIENT_MARK, "") >= 0;
        bindings_set_claims(guard->bindings, marked ? shelters_list_claims(&guard->shelters, frame) : NULL);
        binder_size(guard->binder);
    }
    if (!frame)
        return false;

    Roles roles = {frame->leak ? RESPONSE_NOT_SHELTERED : RESPONSE_NOT_AUTOMATIC, .sheltered = guard->shelters.sizes};
    recorder_note_memory(guard->recorder, frame, &roles);
    return g_hash_table_size(guard->shelters.firm) > 0;
}

void memory_guard_set_released(MemoryGuard *guard, bool released) {
    guard->released = released;
}

MemoryGuard *memory_guard_new(sd_event *event, const Host *host, Bindings *bindings, Binder *binder,
                              Recorder *recorder) {
    MemoryGuard *guard = g_new(MemoryGuard, 1);

    *guard = (MemoryGuard){bindings,          binder,
                           recorder,          load_watch_new(event, host, RESOURCE_MEMORY, on_frame, guard),
                           leak_finder_new(), shelters_new()};
    return guard;
}

void memory_guard_free(MemoryGuard *guard) {
    load_watch_free(guard->watch);
    leak_finder_free(guard->finder);
    shelters_clear(&guard->shelters);
    g_free(guard);
}
