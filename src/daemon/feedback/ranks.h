#pragma once

/* Knows the ranks of the units that are asked about, without waiting for systemd. policy/rank.h has the rules. */

#include "daemon/feedback/idle-class.h"
#include "policy/rank.h"

typedef struct Ranks Ranks;

Ranks *ranks_new(const Host *host, JobQueue *jobs, const Bindings *bindings, const IdleClass *idle);
void ranks_free(Ranks *ranks);

/* The first call for a service only asks systemd about it, and the ranking has no reason until the answer has come. */
Ranking ranks_get(Ranks *ranks, const char *cgroup);

/* The cgroup has gone, or its unit has started again. */
void ranks_forget(Ranks *ranks, const char *cgroup);
/* For a new policy, and for the slow tick. */
void ranks_review(Ranks *ranks);
