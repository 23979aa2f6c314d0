#include "monitor/users.h"

#include <math.h>

#include "host/cgroup-tree.h"

/* Cgroups are read one after another, so less than this of a slice's own may be an error of timing. */
#define NOTABLE_REMAINDER 0.4
#define NOTABLE_STALL 0.1

const Row *row_principal(const Row *row) {
    const Row *worst = NULL;

    FOREACH (const Row, child, row->children)
        if (!worst || child->stalled[RESOURCE_IO] > worst->stalled[RESOURCE_IO])
            worst = child;
    return worst && (row->children->len == 1 || worst->stalled[RESOURCE_IO] > 0) ? row_principal(worst) : row;
}

static const char *find_crowded_slice(const Row *row) {
    if (row->children->len == 1)
        return find_crowded_slice(row->children->pdata[0]);
    return row->children->len > 1 && row->stalled[RESOURCE_IO] >= NOTABLE_STALL ? cgroup_unit(row->cgroup) : NULL;
}

static DiskUser user_of(const Row *row, const DiskRow *disk) {
    DiskUser user = {row->cgroup,
                     cgroup_unit(row->cgroup),
                     {row->iops.now[READS], row->iops.now[WRITES]},
                     rate_total(&row->bps),
                     disk->busy > 0 ? row->time / disk->busy : 0,
                     row->due,
                     row->stalled[RESOURCE_IO],
                     .is_swapped = row_is_swapped(row)};

    /* A unit that starts beside a flood may be stuck at its first request. */
    for (Direction d = READS; d < N_DIRECTIONS && row->is_new; d++)
        user.requests[d] = counters_io(row->counters, disk->disk->device).done.requests[d] / disk->traffic.seconds;
    return user;
}

/* Takes what its units have done off a slice. What remains was done by units that have ended, such as the write-back
 * of a large copy. Returns false if the kernel does not tell the units apart. */
static bool subtract_units(DiskUser *slice, const Row *row, const DiskRow *disk) {
    bool told_apart = false;

    FOREACH (const Row, child, row->children) {
        if (isnan(child->time))
            continue;
        DiskUser unit = user_of(child, disk);
        slice->share -= unit.share;
        slice->bytes = fmax(slice->bytes - unit.bytes, 0);
        for (Direction d = READS; d < N_DIRECTIONS; d++)
            slice->requests[d] = fmax(slice->requests[d] - unit.requests[d], 0);
        told_apart = true;
    }
    return told_apart;
}

GPtrArray *disk_users(const Frame *frame) {
    GPtrArray *users = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const Row, row, frame->disk ? frame->rows : NULL) {
        if (!row->parent || isnan(row->time))
            continue;

        DiskUser user = user_of(row, frame->disk);
        if (!subtract_units(&user, row, frame->disk)) {
            user.unit = cgroup_unit(row_principal(row)->cgroup);
            user.crowded = find_crowded_slice(row);
        } else if (user.share >= NOTABLE_REMAINDER)
            user.has_ended = true;
        else
            continue;
        if (user_requests(&user) > 0 || user.stalled > 0)
            g_ptr_array_add(users, g_memdup2(&user, sizeof user));
    }
    return users;
}
