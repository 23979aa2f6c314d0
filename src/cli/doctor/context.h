#pragma once

/* What "slicectl doctor" knows and has found. Every check only reads, and passes over what it may not read. */

#include "cli/client.h"
#include "cli/gaps.h"
#include "cli/inventory.h"
#include "monitor/sample.h"

typedef struct Context {
    Inventory inventory;
    const Host *host;
    sd_bus *bus;           /* may be NULL */
    Snapshot daemon;       /* empty unless it runs */
    GPtrArray *cgroups;    /* below host->unit_root */
    GPtrArray *gaps;       /* of Gap */
    GPtrArray *diagnoses;  /* of dictionaries */
    GPtrArray *causes;     /* the same, for what holds a unit back now; they are shown first */
    GPtrArray *explained;  /* the disks whose slowness is no fault of their model */
    Sample *sample;        /* of the first look */
    GHashTable *baselines; /* counter -> its first reading */
    GPtrArray *texts;
} Context;

void context_begin(Context *context);
void context_clear(Context *context);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Context, context_clear)

typedef struct Diagnosis {
    Severity severity;
    const char *reason;
    const char *subject; /* may be NULL */
    const char *message, *evidence, *fix;
} Diagnosis;

void diagnose(Context *context, const Diagnosis *diagnosis);
void diagnose_cause(Context *context, const Diagnosis *diagnosis);
bool context_has_cause(const Context *context, const char *subject);

/* The fix for a limit, with the command of whoever has set it. */
const char *context_advise_raising(Context *context, const char *unit, const char *key);
/* The command, up to its "=", that changes the value where it is set now: in sliced's policy or in systemd. */
const char *context_command_to_set(Context *context, const char *unit, const char *key);

/* Translates and formats a text that lasts as long as the context. */
const char *say(Context *context, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for paths and commands, which no translation may change. */
#define verbatim(context, ...) keep((context), g_strdup_printf(__VA_ARGS__))

/* Keeps a text as long as the context. */
const char *keep(Context *context, char *text);

/* A name as one word of a command that is safe to paste. */
const char *shell_word(Context *context, const char *name);

/* Checks that need a rate run twice, a moment apart. The first time this notes a counter and returns 0; the second time
 * it returns the counter's gain a second. */
double context_rate(Context *context, const char *subject, const char *counter, double value);

/* Whether a unit of this name holds a process. */
bool context_unit_runs(const Context *context, const char *unit);

void check_host(Context *context);
void check_policy(Context *context);
void check_disks(Context *context);
void check_mounts(Context *context);
void check_memory(Context *context);
void check_placement(Context *context);
void check_power(Context *context);
void check_weights(Context *context);
void check_kills(Context *context);

/* These checks need a rate, so they run twice. */
void watch_causes(Context *context);
void watch_vrates(Context *context);
void watch_idle_states(Context *context);
void watch_system_time(Context *context);
