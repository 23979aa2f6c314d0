#pragma once

/* Services come before jobs. A unit's rank tells which it is, from what the policy and systemd know. */

#include "policy/binding.h"
#include "unit/job.h"

/* With a ceiling's headroom, a service then keeps over 85% of a disk, and the job over 5%. */
#define SERVICE_PER_JOB 12

typedef enum Rank {
    RANK_BACKGROUND,
    RANK_JOB,
    RANK_SERVICE,
    RANK_PROTECTED,
} Rank;

typedef struct Ranking {
    Rank rank;
    const char *reason;  /* a public token; NULL while it depends on an answer that systemd has not given */
    const char *message; /* for people, and not yet translated */
    bool keeps_share;    /* somebody has raised its weight, so it shares the disks like a service */
} Ranking;

/* A ranking without a reason is not known yet. */
typedef Ranking (*RankFinder)(void *data, const char *cgroup);

/* What systemd says of a service. */
typedef struct ServiceFacts {
    const char *unit;
    GVariant *type, *state, *triggers;
    bool is_answered; /* the caller sets this once the task has ended, even with an error */
} ServiceFacts;

Task service_facts_task(ServiceFacts *facts);
void service_facts_clear(ServiceFacts *facts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ServiceFacts, service_facts_clear)

/* It has no reason unless the policy or a slice decides the rank. */
Ranking rank_by_policy(const Bindings *bindings, const char *cgroup);

/* The flag says that the unit's I/O is known to have the idle class, although some of its threads do not. */
Ranking rank_of(const Bindings *bindings, const Host *host, const char *cgroup, const ServiceFacts *facts,
                bool is_idle);

/* The weight that a cgroup has while it yields as this rank, or 0 if somebody has chosen its weight. */
uint64_t rank_io_weight(const Bindings *bindings, const Host *host, const char *cgroup, Rank rank);

/* The weight that it has while it does not yield. Without IOCost or while observing, only the policy tells. */
uint64_t rank_own_weight(const Bindings *bindings, const Host *host, const char *cgroup);

const char *rank_name(Rank rank);
