#pragma once

/* Notices when the kernel's count of OOM kills has risen, and has a worker find the victims in the journal. It also
 * finds those of the minutes before its start. */

#include "loop/worker.h"

typedef struct KillWatch KillWatch;

/* All texts are "" for a kill that the journal does not have. */
typedef struct Kill {
    uint64_t realtime;
    const char *cgroup, *limited, *process, *user;
    bool before_start; /* so a daemon that has crashed may have recorded it */
} Kill;

KillWatch *kill_watch_new(sd_event *event, Workers *readers, void (*killed)(void *data, const Kill *kill), void *data);
void kill_watch_free(KillWatch *watch);

/* For any occasion on which there may have been one. It reads one counter. */
void kill_watch_check(KillWatch *watch);
