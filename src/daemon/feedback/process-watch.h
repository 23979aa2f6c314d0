#pragma once

/* Has workers find out which programs do a cgroup's work. */

#include "loop/worker.h"
#include "monitor/processes.h"

typedef struct ProcessWatch ProcessWatch;

/* The programs are as processes_survey() returns them. */
typedef void (*ProgramsFound)(void *data, const char *cgroup, Measure measure, GVariant *programs);

ProcessWatch *process_watch_new(sd_event *event, const char *cgroup_root, ProgramsFound found, void *data);
void process_watch_free(ProcessWatch *watch);

/* It does nothing while the same survey or too many others are under way, so ask until there is an answer. */
void process_watch_ask(ProcessWatch *watch, const char *cgroup, Measure measure);
