#pragma once

/* Talking to systemd without waiting for it.
 *
 * A task is a list of steps. Each step may make calls to systemd and ask for files, and the next step runs when all the
 * answers are in. A job is a task under way. It ends after its last step, or at its first error. */

#include "base/bus-util.h"
#include "loop/worker.h"

#define SYSTEMD_BUS_NAME "org.freedesktop.systemd1"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define SYSTEMD_MANAGER SYSTEMD_BUS_NAME ".Manager"
#define OOMD_BUS_NAME "org.freedesktop.oom1"

typedef struct Job Job;
/* A step fails by setting the error. */
typedef void (*JobStep)(Job *job, void *data, char **error);

typedef struct Task {
    const JobStep *steps; /* ends with NULL */
    void *data;
    GDestroyNotify free_data; /* may be NULL */
} Task;

/* The calls of all jobs on one connection. The jobs take turns, so a long one cannot hold up the others. */
typedef struct JobQueue JobQueue;

JobQueue *job_queue_new(sd_bus *bus, Workers *readers);
/* Its jobs must have ended or been cancelled. */
void job_queue_free(JobQueue *queue);

/* The error is NULL on success. If no step has to wait, this is called before job_start() returns. */
typedef void (*JobDone)(void *owner, const char *error);

/* The slot holds the job until just before "done" is called. */
void job_start(JobQueue *queue, Task task, JobDone done, void *owner, Job **slot);
/* For shutting down: the other jobs do not get its turn. What has been sent to systemd still takes effect. */
void job_cancel(Job **slot);

/* For programs without a loop: runs a task to its end. */
int job_run(sd_bus *bus, Task task, char **error);

/* The rest is for steps. Results are stored before the next step runs, and belong to the caller. */

/* Reads a unit's property of the given type. The interface is "Unit", "Service", "Slice" or "Scope". The name "" with
 * "Manager" reads one of systemd itself. */
void job_get(Job *job, const char *unit, const char *interface, const char *property, const char *type, GVariant **ret);

/* The same for a property of any type that systemd may lack. Without an answer, the result stays as it is. */
void job_try_get(Job *job, const char *unit, const char *interface, const char *property, GVariant **ret);

/* Runs a whole task before the next step. Of several, the last goes first. */
void job_insert(Job *job, Task task);

/* Calls a method of systemd's manager with a floating tuple, or with NULL. The tolerated error, which may be NULL,
 * counts as success. */
void job_call(Job *job, const char *method, GVariant *arguments, const char *tolerated);
/* The same for a method that returns one value of the given type. */
void job_ask(Job *job, const char *method, GVariant *arguments, const char *type, GVariant **ret);

/* Asks for a unit's object without loading the unit. The result stays NULL unless systemd has it in memory. */
void job_find_unit(Job *job, const char *unit, GVariant **ret);

/* Adds a file's content, as GBytes, to a table from job_files_new(). A missing file is empty. All files of one
 * step go to the same table. */
void job_read_file(Job *job, const char *path, GHashTable *files);
GHashTable *job_files_new(void);

/* For a kernel file whose write may take long; one in a step. Only reading it back tells whether that has worked. */
void job_write_attribute(Job *job, const char *directory, const char *name, const char *text);
