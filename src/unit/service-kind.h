#pragma once

/* Tells jobs from services that go on running. */

#include "base/basics.h"

/* These take systemd's Type, ActiveState and TriggeredBy. */
bool service_is_running_oneshot(GVariant *type, GVariant *state);
bool service_runs_to_an_end(GVariant *type, GVariant *state, GVariant *triggers);

/* cron and the like, whose cgroups hold other people's jobs and do no work of their own. */
bool service_is_job_scheduler(const char *unit);
