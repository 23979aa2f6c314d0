#pragma once

/* Has systemd run each command of [Notify] in a unit of its own, and keeps a finding for each that has failed. */

#include "config/merge.h"
#include "loop/timer.h"
#include "unit/job.h"

typedef struct Courier Courier;

typedef struct Notice {
    const char *event, *message, *details, *json;
} Notice;

/* The callback tells that the findings have changed. */
Courier *courier_new(sd_event *event, JobQueue *jobs, void (*changed)(void *data), void *data);
void courier_free(Courier *courier);

void courier_set_policy(Courier *courier, const Policy *policy);
bool courier_has_commands(const Courier *courier);

/* Called once all commands have ended, with a line for each that has failed, or NULL. */
typedef void (*Delivered)(void *data, const char *failure);

/* The callback may be NULL. */
void courier_send(Courier *courier, const Notice *notice, Delivered done, void *data);

/* For systemd's signal JobRemoved. */
void courier_note_job(Courier *courier, const char *unit, const char *result);

const GPtrArray *courier_findings(const Courier *courier);
