#include "control/cpu-shares.h"

#include <math.h>

#include "host/cgroup-tree.h"
#include "monitor/blame.h"
#include "monitor/users.h"

/* As shares of the time that a unit waits for its rivals. A short wait for each request already shows in a p99. */
#define LOSS_TO_ACT_ON 0.02
#define LOSS_TO_RECORD 0.15
#define WAIT_OF_THE_NEEDY 0.05 /* for any cause */
/* In CPUs. A helper that has waited once, and is idle since, is no victim to record. */
#define AT_WORK 0.01
/* In seconds. Within a rank a moment's wait says nothing, since each unit has its bursts. */
#define LASTING 3.0
/* In seconds. Each change is work for systemd, and a backup pauses for its disk. */
#define LINGER 15.0

typedef struct Contender {
    const char *cgroup;
    Rank rank;
    Row *row; /* in the frame that is being judged */
    double last_busy;
    double outvoted_for;
    bool is_busy, outvotes, keeps_share;
    /* The weights hide the harm that they prevent, so these last for as long as it has a rival. */
    bool has_waited, is_needy, is_hurt;
} Contender;

CpuShares cpu_shares_new(void) {
    return (CpuShares){string_table_new()};
}

void cpu_shares_clear(CpuShares *shares) {
    g_clear_pointer(&shares->contenders, g_hash_table_unref);
}

static bool is_rival(const Contender *rival, const Contender *of) {
    return rival != of && rival->is_busy && !rival->keeps_share &&
           (rival->rank < of->rank || (rival->rank == of->rank && rival->outvotes && !of->outvotes));
}

static void admit(CpuShares *shares, const Frame *frame, Row *row, RankFinder find_rank, void *data, double now) {
    const Row *host = frame->rows->pdata[0];
    Contender *contender = g_hash_table_lookup(shares->contenders, row->cgroup);
    /* One that yields gets little, but goes on asking for more. */
    bool is_busy = row->cpus >= NOTABLE_SHARE * fmax(host->cpus, 2) ||
                   (contender && contender->is_busy && row->stalled[RESOURCE_CPU] >= STUCK);
    Ranking ranking = contender || is_busy || row->stalled[RESOURCE_CPU] >= LOSS_TO_ACT_ON
                          ? find_rank(data, row->cgroup)
                          : (Ranking){0};

    if (!ranking.reason)
        return;
    if (!contender) {
        contender = g_memdup2(&(Contender){g_strdup(row->cgroup), .last_busy = -INFINITY}, sizeof *contender);
        g_hash_table_insert(shares->contenders, (char *)contender->cgroup, contender);
    }
    contender->rank = ranking.rank;
    contender->keeps_share = ranking.keeps_share;
    contender->row = row;
    contender->last_busy = is_busy ? now : contender->last_busy;
    contender->is_busy = now - contender->last_busy <= LINGER;
    contender->outvotes = contender->outvotes && contender->is_busy;
}

/* A unit also waits for its own threads, so only the rivals' part of the CPUs counts against them. */
static void judge_wait(Contender *victim, const GPtrArray *busy, const Frame *frame) {
    const Row *host = frame->rows->pdata[0], *busiest = NULL;
    Row *row = victim->row;
    Blame blame = blame_for_row(frame, RESOURCE_CPU, row);
    double taken = 0;

    victim->outvoted_for = blame.cause == CAUSE_CPU_HOG ? victim->outvoted_for + frame->seconds : 0;
    FOREACH (Contender, other, busy) {
        other->outvotes = other->outvotes || (victim->outvoted_for >= LASTING && blame.culprit == other->row &&
                                              other->rank == victim->rank);
        if (!is_rival(other, victim))
            continue;
        taken += other->row->cpus;
        busiest = !busiest || other->row->cpus > busiest->cpus ? other->row : busiest;
    }
    row->cpu_lost =
        taken > 0 && !row_throttling_quota(row) ? row->stalled[RESOURCE_CPU] * fmin(taken / host->cpus, 1) : 0;
    victim->is_needy = busiest && (victim->is_needy || row->stalled[RESOURCE_CPU] >= WAIT_OF_THE_NEEDY);
    victim->has_waited = busiest && (victim->has_waited || row->cpu_lost >= LOSS_TO_ACT_ON);
    victim->is_hurt = busiest && (victim->is_hurt || row->cpu_lost >= LOSS_TO_RECORD);
    row->cpu_rival = victim->is_hurt && row->cpus >= AT_WORK && busiest->cpus > 0 ? busiest : NULL;
}

/* A slice's weight holds back all that is in it, so a small unit of a lower rank yields as well as the rivals do. */
static void mark_those_that_yield(CpuShares *shares) {
    const Contender *first = NULL;

    FOREACH_VALUE (const Contender, victim, shares->contenders)
        if (victim->has_waited &&
            (!first || victim->rank > first->rank || (victim->rank == first->rank && first->outvotes)))
            first = victim;
    FOREACH_VALUE (Contender, other, shares->contenders)
        if (first && other->row && !other->keeps_share)
            other->row->yields_cpus = other->rank < first->rank || is_rival(other, first);
}

static gboolean is_out(void *cgroup, void *pointer, void *unused) {
    const Contender *contender = pointer;

    return !contender->row ||
           (!contender->is_busy && !contender->has_waited && !contender->is_needy && contender->outvoted_for == 0);
}

void cpu_shares_judge(CpuShares *shares, Frame *frame, RankFinder find_rank, void *data, double now) {
    g_autoptr(GPtrArray) busy = g_ptr_array_new();

    FOREACH_VALUE (Contender, contender, shares->contenders)
        contender->row = NULL;
    FOREACH (Row, row, frame->rows)
        if (row_is_account(row, RESOURCE_CPU) && !cgroup_holds_units(row->cgroup))
            admit(shares, frame, row, find_rank, data, now);
    FOREACH_VALUE (Contender, contender, shares->contenders)
        if (contender->row && contender->is_busy)
            g_ptr_array_add(busy, contender);
    FOREACH_VALUE (Contender, contender, shares->contenders)
        if (contender->row)
            judge_wait(contender, busy, frame);
    mark_those_that_yield(shares);
    g_hash_table_foreach_remove(shares->contenders, is_out, NULL);
}

/* A weight counts only among siblings, so it goes to where the paths of two units part. */
static char *branch_of(const char *cgroup, const char *other) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);

    FOREACH (const char, level, lineage)
        if (!path_is_within(other, level))
            return g_strdup(level);
    return g_strdup(cgroup);
}

static Rank highest_rank_in_need(const CpuShares *shares, const char *cgroup) {
    Rank rank = RANK_BACKGROUND;

    FOREACH_VALUE (const Contender, contender, shares->contenders)
        if ((contender->is_busy || contender->is_needy) && path_is_within(contender->cgroup, cgroup))
            rank = MAX(rank, contender->rank);
    return rank;
}

/* The default weight only makes systemd turn the controller on, and so gives way to any other. */
static void put_weight(GHashTable *weights, const char *cgroup, uint64_t number, const Contender *victim) {
    const CpuWeight *known = g_hash_table_lookup(weights, cgroup);
    const char *unit = g_intern_string(cgroup_unit(victim->cgroup));

    if (!known || (known->number == number ? strcmp(unit, known->victim) < 0 : number != DEFAULT_WEIGHT))
        g_hash_table_insert(weights, g_strdup(cgroup), g_memdup2(&(CpuWeight){number, unit}, sizeof(CpuWeight)));
}

static void weigh_pair(const CpuShares *shares, const Contender *victim, const Contender *rival, GHashTable *weights) {
    g_autofree char *own = branch_of(victim->cgroup, rival->cgroup), *other = branch_of(rival->cgroup, victim->cgroup);
    /* A slice does not yield while it also holds a higher rank that needs its share. */
    Rank rank = highest_rank_in_need(shares, other);

    if (rank >= victim->rank)
        put_weight(weights, other, DEFAULT_WEIGHT, victim);
    else if (rank == RANK_SERVICE)
        put_weight(weights, own, LEADING_CPU_WEIGHT, victim);
    else
        put_weight(weights, other, rank == RANK_JOB ? JOB_CPU_WEIGHT : 1, victim);
}

GHashTable *cpu_shares_list_weights(const CpuShares *shares) {
    GHashTable *weights = string_table_new();

    FOREACH_VALUE (const Contender, victim, shares->contenders)
        FOREACH_VALUE (const Contender, rival, shares->contenders)
            if (victim->has_waited && is_rival(rival, victim))
                weigh_pair(shares, victim, rival, weights);
    return weights;
}
