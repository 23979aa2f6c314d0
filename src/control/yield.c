#include "control/yield.h"

#include <math.h>

#include "base/files.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "monitor/users.h"

#define ROOT "/"
#define IDLE_LINGER 5.0
/* A service with pauses between its requests must not lose its slice's share in each of them. */
#define NORMAL_LINGER 15.0
/* Fewer writes that stall nobody are the write-back of a log file. */
#define NOTABLE_WRITES 20

typedef struct LastUse {
    double idle, normal;
} LastUse;

Yielding yielding_new(void) {
    return (Yielding){string_table_new()};
}

void yielding_clear(Yielding *yielding) {
    g_clear_pointer(&yielding->slices, g_hash_table_unref);
}

static void note_use(Yielding *yielding, const char *cgroup, bool idle) {
    LastUse *use = g_hash_table_lookup(yielding->slices, cgroup);

    if (!use) {
        use = g_memdup2(&(LastUse){-INFINITY, -INFINITY}, sizeof *use);
        g_hash_table_insert(yielding->slices, g_strdup(cgroup), use);
    }
    *(idle ? &use->idle : &use->normal) = yielding->counted;
}

static bool counts(const DiskUser *user) {
    if (user->yields)
        return true;
    return !user->has_ended && user_requests(user) > 0 && (!user->is_swapped || user->stalled >= STUCK) &&
           (user->requests[READS] > 0 || user->stalled > 0 || user->requests[WRITES] >= NOTABLE_WRITES);
}

static gboolean is_out_of_date(void *cgroup, void *data, void *now) {
    const LastUse *use = data;

    return *(double *)now - use->idle > IDLE_LINGER && *(double *)now - use->normal > NORMAL_LINGER;
}

void yielding_count(Yielding *yielding, const GPtrArray *users, double now) {
    yielding->counted = now;
    FOREACH (const DiskUser, user, users) {
        g_autoptr(GPtrArray) lineage = counts(user) ? cgroup_lineage(user->cgroup) : NULL;

        FOREACH (const char, cgroup, lineage)
            if (!streq(cgroup, user->cgroup))
                note_use(yielding, cgroup, user->yields);
        if (lineage)
            note_use(yielding, ROOT, user->yields);
    }
    g_hash_table_foreach_remove(yielding->slices, is_out_of_date, &now);
}

static bool has_normal_user(const Yielding *yielding, const char *cgroup) {
    const LastUse *use = g_hash_table_lookup(yielding->slices, cgroup);

    return use && yielding->counted - use->normal <= NORMAL_LINGER;
}

GPtrArray *yielding_slices(const Yielding *yielding) {
    g_autoptr(GPtrArray) cgroups = has_normal_user(yielding, ROOT) ? sorted_keys(yielding->slices) : NULL;
    GPtrArray *slices = g_ptr_array_new();

    FOREACH (char, cgroup, cgroups)
        if (!has_normal_user(yielding, cgroup) && !path_is_within(cgroup, "/" HOSTCRITICAL_SLICE))
            g_ptr_array_add(slices, cgroup);
    return slices;
}

bool yielding_is_active(const Yielding *yielding) {
    const LastUse *use = g_hash_table_lookup(yielding->slices, ROOT);

    return use && yielding->counted - use->idle <= IDLE_LINGER;
}
