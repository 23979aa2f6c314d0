#pragma once

/* Which threads of a cgroup, and of those below it, have the idle class of ionice. */

#include "base/basics.h"

typedef enum IdleThreads {
    IDLE_NONE, /* also without any thread */
    IDLE_SOME,
    IDLE_ALL,
} IdleThreads;

IdleThreads cgroup_idle_threads(const char *directory);

/* Whether every thread has the idle class. It stops at the first that has not. */
bool cgroup_is_all_idle(const char *directory);

/* What the threads of either kind have read and written. */
typedef struct ClassBytes {
    uint64_t idle, normal;
} ClassBytes;

/* Counts for this long. It can hang on a process that hangs. */
ClassBytes cgroup_count_by_class(const char *directory, uint64_t usec);

/* Whether it runs under SCHED_IDLE. */
bool thread_has_idle_policy(pid_t thread);

/* Gives the calling thread, and all that it starts, the idle class. */
int io_class_become_idle(void);
