#pragma once

/* The calls to systemd that the steps of a job make. */

#include "unit/job.h"
#include "unit/value.h"

/* The unit file and the drop-ins that systemd has loaded for a unit. */
typedef struct LoadedFiles {
    GVariant *fragment, *drop_ins;
} LoadedFiles;

void systemd_get_files(Job *job, const char *unit, LoadedFiles *ret);
/* Their paths, in the order in which they apply. */
GPtrArray *loaded_files_list(const LoadedFiles *files);
void loaded_files_clear(LoadedFiles *files);

/* One of the ManagedOOM keys, which no kernel file shows. The second makes a number of the answer. */
void systemd_get_oom_value(Job *job, const char *unit, KeyId key, GVariant **ret);
bool systemd_oom_number(KeyId key, GVariant *value, uint64_t *ret);

/* The start, stop or reload that systemd has queued for a unit. The second takes the answer, or NULL. */
void systemd_get_pending_job(Job *job, const char *unit, GVariant **ret);
bool systemd_has_pending_job(GVariant *value);

/* Adds a key's value to an a(sv) of unit properties. */
void systemd_add_property(GVariantBuilder *properties, KeyId id, const UnitValue *value);

/* Sets, for this boot, each key that has a value. */
void systemd_set_properties(Job *job, const char *unit, const UnitValue *const values[N_PROPERTY_KEYS]);

void systemd_start_slice(Job *job, const char *slice);

/* For a slice with StopWhenUnneeded= that has been sent values. If it had just stopped, they have made its cgroup
 * again, and only another start and stop removes that. */
void systemd_cycle_if_stopped(Job *job, const char *slice);

/* systemd enables the io controller for a slice's units only if one of them asks for it. The anchor is that unit: a
 * service that has ended and holds no process. A slice would not do, as user-*.slice stops when nothing needs it. */
void systemd_add_anchor(Job *job, const char *slice);
void systemd_remove_anchor(Job *job, const char *slice);

/* A daemon-reload, which runs the generator. After a release, this also has systemd drop the controllers that no unit
 * asks for any more. */
Task systemd_reload_task(const Host *host, bool released);
