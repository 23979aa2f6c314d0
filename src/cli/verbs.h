#pragma once

#include <stdlib.h>

#include "base/basics.h"

#define EXIT_USAGE 2

typedef struct Invocation {
    char **arguments; /* after the verb; NULL-terminated */
    unsigned count;
    gboolean json, runtime, dry_run, force, all, yes;
    gboolean thorough, memory, compare, hwdb, no_save;
    gboolean undo, io_memory_only;
    char *duration; /* --for */
    char *solution, *iops, *bps;
    char *minimum;
} Invocation;

/* Each returns the exit status. */
int verb_status(const Invocation *invocation);
int verb_slices(const Invocation *invocation);
int verb_disks(const Invocation *invocation);
int verb_pressure(const Invocation *invocation);
int verb_set(const Invocation *invocation);
int verb_reset(const Invocation *invocation);
int verb_set_disk(const Invocation *invocation);
int verb_reset_disk(const Invocation *invocation);
int verb_assign(const Invocation *invocation);
int verb_reload(const Invocation *invocation);
int verb_release(const Invocation *invocation);
int verb_check(const Invocation *invocation);
int verb_plan(const Invocation *invocation);
int verb_calibrate(const Invocation *invocation);
int verb_verify(const Invocation *invocation);
int verb_doctor(const Invocation *invocation);
int verb_explain(const Invocation *invocation);
int verb_probe(const Invocation *invocation);
int verb_migrate(const Invocation *invocation);
