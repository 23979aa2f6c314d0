#pragma once

#include <stdlib.h>

#include "config/keys.h"

#define EXIT_USAGE 2

typedef struct Invocation {
    char **arguments; /* after the verb; NULL-terminated */
    unsigned count;
    gboolean json, runtime, temporary, dry_run, force, all, yes;
    gboolean allow_thin, thorough, memory, compare, hwdb, no_save;
    gboolean undo, io_memory_only;
    gboolean full, brief, follow, test, report;
    gboolean batch, no_ask_password, help, version;
    char *duration; /* --for */
    char *solution, *iops, *bps;
    char *minimum, *host;
    char *since, *until, *id;
    GPtrArray *properties;
    char *delay, *iterations, *sort, *output;
} Invocation;

typedef struct Verb {
    const char *name;
    const char *synopsis;  /* completion reads it too */
    unsigned fewest, most; /* arguments */
    const char *options;   /* besides the common ones */
    int (*run)(const Invocation *invocation);
    const char *summary; /* NULL hides the verb */
    const char *example; /* its arguments */
    const char *heading; /* of the group of verbs that it opens in the help */
} Verb;

/* The first is the default, and the last has no name. */
extern const Verb verbs[];

const Verb *verb_find(const char *name);

/* For one verb, or for NULL the overview. */
void print_help(const Verb *verb);

/* Each returns the exit status. */
int verb_status(const Invocation *invocation);
int verb_slices(const Invocation *invocation);
int verb_disks(const Invocation *invocation);
int verb_pressure(const Invocation *invocation);
int verb_set(const Invocation *invocation);
int verb_reset(const Invocation *invocation);
int verb_protect(const Invocation *invocation);
int verb_unprotect(const Invocation *invocation);
int verb_background(const Invocation *invocation);
int verb_freeze(const Invocation *invocation);
int verb_thaw(const Invocation *invocation);
int verb_run(const Invocation *invocation);
int verb_set_disk(const Invocation *invocation);
int verb_reset_disk(const Invocation *invocation);
int verb_assign(const Invocation *invocation);
int verb_unassign(const Invocation *invocation);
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
int verb_top(const Invocation *invocation);
int verb_incidents(const Invocation *invocation);
int verb_metrics(const Invocation *invocation);
int verb_mode(const Invocation *invocation);
int verb_report(const Invocation *invocation);
int verb_notify(const Invocation *invocation);
int verb_complete(const Invocation *invocation);

/* What "plan" does, as if the host had this mode unless that is NULL. */
int plan_with_mode(const Invocation *invocation, const Mode *mode);
