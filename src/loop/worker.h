#pragma once

/* Runs whatever can hang in processes of their own, which hold none of the caller's descriptors.
 *
 * Threads would not do: one that hangs in the kernel keeps its process from exiting, and so blocks a restart. A worker
 * is forked when there is work, takes one piece after another, and exits when it is idle. Its copy of the caller's
 * memory is out of date, so all input and output are GVariants. Workers are not waited for. A program that lives long
 * has to ignore SIGCHLD. */

#include <systemd/sd-event.h>

#include "base/basics.h"
#include "loop/timer.h"

typedef struct Workers Workers;
typedef struct Work Work;

typedef enum WorkOrder {
    WORK_IN_ORDER,    /* each piece waits for the one before it */
    WORK_INDEPENDENT, /* a slow piece keeps its worker, and the others get a new one */
} WorkOrder;

Workers *workers_new(sd_event *event, WorkOrder order);
void workers_free(Workers *workers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Workers, workers_free)

/* Keeps one worker while there is no work, since forking is least reliable just when a host is in trouble. */
void workers_keep_one(Workers *workers, bool keep);

#define WORK_PATIENCE (5 * USEC_PER_SEC)

typedef struct WorkType {
    /* Runs in the worker. */
    GVariant *(*run)(GVariant *argument);
    /* The result is NULL if the worker has died or could not be started. */
    void (*done)(void *data, GVariant *result);
    /* Optional. The work has run for WORK_PATIENCE, and goes on. This must not submit or cancel any. */
    void (*overdue)(void *data);
} WorkType;

/* Takes a floating argument. The callbacks come from the loop, never from this call. The slot, which may be NULL,
 * holds the work until just before "done" is called. */
void work_submit(Workers *workers, const WorkType *type, GVariant *argument, void *data, Work **slot);

/* Empties the slot, and kills the worker if the work has begun. No callback follows. */
void work_cancel(Work **slot);

/* Both are false for NULL. Work is awaited until it is overdue. */
bool work_is_overdue(const Work *work);
bool work_is_awaited(const Work *work);

#define WORKER_FAILED N_("a helper process has died or could not be started")

/* For arguments and results: texts of any encoding, any of which may be NULL. Unpacking one makes a copy. */
GVariant *texts_pack(char *const *texts, size_t count);
char *texts_unpack(GVariant *packed, size_t index);
