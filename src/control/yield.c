#include "control/yield.h"

#include <math.h>

#include "base/files.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "monitor/users.h"

/* In seconds. A service with pauses between its requests must not lose its slice's share in each of them. */
#define LINGER 15.0
/* In a second. Fewer writes that stall nobody are the write-back of a log file. */
#define NOTABLE_WRITES 20

/* A new job may be counted before its rank is known, so only a user's latest is kept. */
typedef struct LastUse {
    double when;
    double needed; /* when it last took more than a slice that yields as a job would leave it */
    bool is_needy;
    Rank rank;
} LastUse;

Yielding yielding_new(void) {
    return (Yielding){string_table_new()};
}

void yielding_clear(Yielding *yielding) {
    g_clear_pointer(&yielding->users, g_hash_table_unref);
}

static bool counts(const DiskUser *user) {
    if (user->rank == RANK_BACKGROUND)
        return true;
    return !user->has_ended && user_requests(user) > 0 && (!user->is_swapped || user->stalled >= STUCK) &&
           (user->requests[READS] > 0 || user->stalled > 0 || user->requests[WRITES] >= NOTABLE_WRITES);
}

static gboolean is_out_of_date(void *cgroup, void *data, void *now) {
    LastUse *use = data;

    use->is_needy = *(double *)now - use->needed <= LINGER;
    return *(double *)now - use->when > (use->rank < RANK_SERVICE ? LINGER / 3 : LINGER);
}

void yielding_count(Yielding *yielding, const GPtrArray *users, double now) {
    FOREACH (const DiskUser, user, users) {
        if (!counts(user))
            continue;

        const LastUse *last = g_hash_table_lookup(yielding->users, user->cgroup);
        bool needs = user->share >= fmin(NOTABLE_SHARE, user->due) / 2;
        LastUse use = {now, needs ? now : last ? last->needed : -INFINITY, .rank = user->rank};
        /* A slice counts as one user only until its units are told apart. */
        g_autoptr(GPtrArray) lineage = cgroup_lineage(user->cgroup);
        FOREACH (const char, cgroup, lineage)
            g_hash_table_remove(yielding->users, cgroup);
        g_hash_table_insert(yielding->users, g_strdup(user->cgroup), g_memdup2(&use, sizeof use));
    }
    g_hash_table_foreach_remove(yielding->users, is_out_of_date, &now);
}

/* RANK_SERVICE stands for a cgroup that does not yield. A protected unit has its lead from its own weight already. */
static Rank rank_to_yield_as(const Yielding *yielding, const GPtrArray *users, const char *cgroup) {
    bool above_background[2] = {0}, needy_service[2] = {0};

    FOREACH (const char, user, users) {
        const LastUse *use = g_hash_table_lookup(yielding->users, user);
        bool inside = path_is_within(user, cgroup);

        above_background[inside] |= use->rank > RANK_BACKGROUND;
        needy_service[inside] |=
            (use->rank == RANK_SERVICE && use->is_needy) || (inside && use->rank == RANK_PROTECTED);
    }
    if (!above_background[true] && above_background[false])
        return RANK_BACKGROUND;
    return !needy_service[true] && needy_service[false] ? RANK_JOB : RANK_SERVICE;
}

GPtrArray *yielding_cgroups(const Yielding *yielding, Rank rank) {
    g_autoptr(GPtrArray) users = sorted_keys(yielding->users);
    GPtrArray *cgroups = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const char, user, users) {
        const LastUse *use = g_hash_table_lookup(yielding->users, user);
        g_autoptr(GPtrArray) lineage = use->rank < RANK_SERVICE ? cgroup_lineage(user) : NULL;

        FOREACH (const char, cgroup, lineage)
            if (!streq(cgroup, "/" HOSTCRITICAL_SLICE) && !strings_contain(cgroups, cgroup) &&
                rank_to_yield_as(yielding, users, cgroup) == rank)
                g_ptr_array_add(cgroups, g_strdup(cgroup));
    }
    return cgroups;
}

bool yielding_is_active(const Yielding *yielding) {
    FOREACH_VALUE (const LastUse, use, yielding->users)
        if (use->rank == RANK_BACKGROUND)
            return true;
    return false;
}
