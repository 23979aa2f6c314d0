#include "control/yield.h"

#include <math.h>

#include "base/files.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "monitor/users.h"

#define IDLE_LINGER 5.0
/* A service with pauses between its requests must not lose its slice's share in each of them. */
#define NORMAL_LINGER 15.0
/* Fewer writes that stall nobody are the write-back of a log file. */
#define NOTABLE_WRITES 20

/* A new job may be counted before its class is known, so only a user's latest kind is kept. */
typedef struct LastUse {
    double when;
    bool yields;
} LastUse;

Yielding yielding_new(void) {
    return (Yielding){string_table_new()};
}

void yielding_clear(Yielding *yielding) {
    g_clear_pointer(&yielding->users, g_hash_table_unref);
}

static bool counts(const DiskUser *user) {
    if (user->yields)
        return true;
    return !user->has_ended && user_requests(user) > 0 && (!user->is_swapped || user->stalled >= STUCK) &&
           (user->requests[READS] > 0 || user->stalled > 0 || user->requests[WRITES] >= NOTABLE_WRITES);
}

static gboolean is_out_of_date(void *cgroup, void *data, void *now) {
    const LastUse *use = data;

    return *(double *)now - use->when > (use->yields ? IDLE_LINGER : NORMAL_LINGER);
}

void yielding_count(Yielding *yielding, const GPtrArray *users, double now) {
    FOREACH (const DiskUser, user, users) {
        if (!counts(user))
            continue;

        /* A slice counts as one user only until its units are told apart. */
        g_autoptr(GPtrArray) lineage = cgroup_lineage(user->cgroup);
        FOREACH (const char, cgroup, lineage)
            g_hash_table_remove(yielding->users, cgroup);
        g_hash_table_insert(yielding->users, g_strdup(user->cgroup),
                            g_memdup2(&(LastUse){now, user->yields}, sizeof(LastUse)));
    }
    g_hash_table_foreach_remove(yielding->users, is_out_of_date, &now);
}

/* The slices above the users of one kind, and "" for the host if there is such a user. */
static GHashTable *slices_above(const Yielding *yielding, bool yields) {
    g_autoptr(GPtrArray) users = sorted_keys(yielding->users);
    GHashTable *slices = string_set_new();

    FOREACH (const char, user, users) {
        const LastUse *use = g_hash_table_lookup(yielding->users, user);
        if (use->yields != yields)
            continue;

        g_autoptr(GPtrArray) lineage = cgroup_lineage(user);
        string_set_add(slices, "");
        FOREACH (const char, cgroup, lineage)
            if (!streq(cgroup, user))
                string_set_add(slices, cgroup);
    }
    return slices;
}

GPtrArray *yielding_slices(const Yielding *yielding) {
    GPtrArray *slices = g_ptr_array_new_with_free_func(g_free);
    if (!yielding_is_active(yielding))
        return slices;

    g_autoptr(GHashTable) idle = slices_above(yielding, true), normal = slices_above(yielding, false);
    g_autoptr(GPtrArray) cgroups = g_hash_table_size(normal) > 0 ? sorted_keys(idle) : NULL;
    FOREACH (const char, cgroup, cgroups)
        if (!g_hash_table_contains(normal, cgroup) && !path_is_within(cgroup, "/" HOSTCRITICAL_SLICE))
            g_ptr_array_add(slices, g_strdup(cgroup));
    return slices;
}

bool yielding_is_active(const Yielding *yielding) {
    FOREACH_VALUE (const LastUse, use, yielding->users)
        if (use->yields)
            return true;
    return false;
}
