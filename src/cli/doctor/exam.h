#pragma once

/* What "slicectl doctor" knows and has found. Every check only reads, and passes over what it may not read. */

#include "cli/client.h"
#include "cli/inventory.h"
#include "cli/top/tally.h"

typedef struct Exam {
    Inventory inventory;
    const Host *host;
    sd_bus *bus;           /* may be NULL */
    Snapshot daemon;       /* empty unless it runs */
    GPtrArray *cgroups;    /* below host->unit_root */
    GPtrArray *diagnoses;  /* of dictionaries */
    GPtrArray *causes;     /* the same, for what holds a unit back now; they are shown first */
    GPtrArray *explained;  /* the disks whose slowness is no fault of their model */
    Tally *tally;          /* of the first look */
    GHashTable *baselines; /* counter -> its first reading */
    GPtrArray *texts;
} Exam;

void exam_begin(Exam *exam);
void exam_clear(Exam *exam);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exam, exam_clear)

typedef struct Diagnosis {
    Severity severity;
    const char *reason;
    const char *subject; /* may be NULL */
    const char *message, *evidence, *fix;
} Diagnosis;

void diagnose(Exam *exam, const Diagnosis *diagnosis);
void diagnose_cause(Exam *exam, const Diagnosis *diagnosis);
bool exam_has_cause(const Exam *exam, const char *subject);

/* The fix for a limit, with the command of whoever has set it. */
const char *exam_advise_raising(Exam *exam, const char *unit, const char *key);

/* Translates and formats a text that lasts as long as the exam. */
const char *say(Exam *exam, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same for paths and commands, which no translation may change. */
#define verbatim(exam, ...) keep((exam), g_strdup_printf(__VA_ARGS__))

/* Keeps a text as long as the exam. */
const char *keep(Exam *exam, char *text);

/* A name as one word of a command that is safe to paste. */
const char *shell_word(Exam *exam, const char *name);

/* Checks that need a rate run twice, a moment apart. The first time this notes a counter and returns 0; the second time
 * it returns the counter's gain a second. */
double exam_rate(Exam *exam, const char *subject, const char *counter, double value);

/* Whether a unit of this name holds a process. */
bool exam_unit_runs(const Exam *exam, const char *unit);

void check_host(Exam *exam);
void check_policy(Exam *exam);
void check_disks(Exam *exam);
void check_mounts(Exam *exam);
void check_memory(Exam *exam);
void check_placement(Exam *exam);
void check_power(Exam *exam);
void check_weights(Exam *exam);
void check_kills(Exam *exam);

/* These take two looks. */
void watch_causes(Exam *exam);
void watch_vrates(Exam *exam);
void watch_idle_states(Exam *exam);
void watch_system_time(Exam *exam);
