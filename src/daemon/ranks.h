#pragma once

/* Tells services from work that runs to an end or has been told to yield: the commands of a login, oneshots, whatever
 * a timer or cron starts, and the idle class. */

#include "daemon/idle-class.h"
#include "unit/job.h"

typedef struct Ranks Ranks;

Ranks *ranks_new(const Host *host, JobQueue *jobs, const IdleClass *idle);
void ranks_free(Ranks *ranks);

/* The first call for a service only asks systemd about it, and the result is false until the answer has come. */
bool ranks_is_service(Ranks *ranks, const char *cgroup);

/* Drops systemd's answers. */
void ranks_forget(Ranks *ranks);
