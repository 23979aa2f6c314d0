#include "monitor/users.h"

#include <math.h>

#include "host/cgroup-tree.h"
#include "unit/attributes.h"

/* Cgroups are read one after another, so a smaller share of the disk than this may be an error of timing. */
#define NOTABLE_REMAINDER 0.4
/* How many times as much as a sibling a cgroup may get for its weight, before that counts as taking from it. */
#define FAIR_ENOUGH 1.5

const Row *row_principal(const Row *row) {
    const Row *worst = NULL;

    FOREACH (const Row, child, row->children)
        if (isnan(child->time) && (!worst || child->stalled[RESOURCE_IO] > worst->stalled[RESOURCE_IO]))
            worst = child;
    return worst && (row->children->len == 1 || worst->stalled[RESOURCE_IO] > 0) ? row_principal(worst) : row;
}

const char *user_crowded_slice(const DiskUser *user) {
    const Row *row = user->row;

    while (row->children->len == 1)
        row = row->children->pdata[0];
    return row->children->len > 1 && !user->has_ended ? cgroup_unit(row->cgroup) : NULL;
}

static double weight_of(const Row *row) {
    return (double)(row->weight > 0 ? row->weight : DEFAULT_WEIGHT);
}

/* What a row has done besides its present units: the write-back of one that has ended, or the kernel's own I/O. */
static double remainder_of(const Row *row, double busy) {
    double time = (row->parent ? row->time : busy) - row_time_of_children(row);

    return time >= NOTABLE_REMAINDER * busy ? time : 0;
}

/* Weights hold among siblings, so each level on the way up is compared by itself. */
static bool is_outdone(const Row *row, double busy) {
    double taken = 0;

    for (; row->parent; row = row->parent) {
        double fair = FAIR_ENOUGH * row->time / weight_of(row);

        taken += fmax(remainder_of(row->parent, busy) - fair * DEFAULT_WEIGHT, 0);
        FOREACH (const Row, sibling, row->parent->children)
            taken += fmax(sibling->time - fair * weight_of(sibling), 0);
    }
    return taken > NOTABLE_SHARE * busy;
}

static DiskUser user_of(Row *row, double busy) {
    bool is_account = row_is_account(row, RESOURCE_IO);
    double time = is_account ? row->time : remainder_of(row, busy), part = is_account ? 1 : time / row->time;

    return (DiskUser){row->cgroup,
                      cgroup_unit(row_principal(row)->cgroup),
                      {part * row->iops.now[READS], part * row->iops.now[WRITES]},
                      part * rate_total(&row->bps),
                      busy > 0 ? time / busy : 0,
                      row->due,
                      is_account ? row->stalled[RESOURCE_IO] : 0,
                      .has_ended = !is_account,
                      .is_swapped = row_is_swapped(row),
                      .rank = RANK_SERVICE,
                      .row = row};
}

GPtrArray *disk_users(const Frame *frame) {
    GPtrArray *users = g_ptr_array_new_with_free_func(g_free);

    FOREACH (Row, row, frame->disk ? frame->rows : NULL) {
        if (!row->parent || isnan(row->time))
            continue;

        DiskUser user = user_of(row, frame->disk->busy);
        if (user_requests(&user) > 0 || user.share > 0 || user.stalled > 0) {
            user.is_outdone = is_outdone(row, frame->disk->busy);
            g_ptr_array_add(users, g_memdup2(&user, sizeof user));
        }
    }
    return users;
}
