#include "monitor/blame.h"

#include <math.h>

#define NOTABLE_IO_STALL 0.3
#define NOTABLE_MEMORY_STALL 0.1
#define NOTABLE_TIME 0.4
#define NOTABLE_GROWTH (1 << 20)
#define AT_CAP 0.85
#define AT_LIMIT 0.95

/* A slice stands for its units where they have no counters of their own. */
static bool is_smallest_account(const Row *row, bool of_memory) {
    FOREACH (const Row, child, row->children)
        if (!isnan(of_memory ? child->memory : child->time))
            return false;
    return row->parent && !isnan(of_memory ? row->memory : row->time);
}

bool rate_is_at_cap(const Rate *rate) {
    Direction d = rate_nearest_cap(rate);
    return d != N_DIRECTIONS && rate->now[d] >= AT_CAP * (double)rate->cap[d];
}

static const Row *find_binding_cap(const Row *row) {
    while (row && !rate_is_at_cap(&row->iops) && !rate_is_at_cap(&row->bps))
        row = row->parent;
    return row;
}

/* Whoever waits for a request is stalled. Only waiting well beyond the disk's time for it is a queue. */
static double time_in_queue(const Row *row) {
    return rate_total(&row->iops) > 0 ? row->stalled[RESOURCE_IO] - 2 * row->time : 0;
}

/* One that has all that its weight gives it, or waits for its own cap, is not being hurt by another. */
static bool is_short_changed(const Row *row) {
    return time_in_queue(row) >= NOTABLE_IO_STALL && !(row->time >= AT_CAP * row->due) && !find_binding_cap(row);
}

static Blame blame_raid_sync(const Frame *frame) {
    const Row *host = frame->rows->pdata[0], *victim = NULL;

    FOREACH (const Row, row, frame->rows)
        if (is_smallest_account(row, false) && row->stalled[RESOURCE_IO] >= NOTABLE_IO_STALL &&
            (!victim || row->stalled[RESOURCE_IO] > victim->stalled[RESOURCE_IO]))
            victim = row;
    return (Blame){CAUSE_RAID_SYNC, victim ? victim : host, host};
}

Blame blame_for_io(const Frame *frame) {
    if (frame->disk && frame->disk->raid.array && frame->disk->busy >= NOTABLE_TIME)
        return blame_raid_sync(frame);
    const Row *hog = NULL, *victim = NULL, *capped = NULL;

    FOREACH (const Row, row, frame->rows) {
        if (!is_smallest_account(row, false))
            continue;
        if (!hog || row->time > hog->time)
            hog = row;
        if (is_short_changed(row) && (!victim || time_in_queue(row) > time_in_queue(victim)))
            victim = row;
        if (find_binding_cap(row) && row->stalled[RESOURCE_IO] >= NOTABLE_IO_STALL && rate_total(&row->iops) > 0)
            capped = row;
    }
    if (victim && hog != victim && hog->time >= NOTABLE_TIME)
        return (Blame){CAUSE_DISK_HOG, victim, hog};
    return capped ? (Blame){CAUSE_OWN_CAP, capped, find_binding_cap(capped)} : (Blame){0};
}

/* A slice's protection covers its units. */
static double excess(const Row *row) {
    double least = row->memory;

    for (; row; row = row->parent)
        if (row->protection > 0)
            least = fmin(least, row->memory - row->protection);
    return least;
}

static const Row *find_binding_limit(const Row *row) {
    while (row && !(row->memory >= AT_LIMIT * (double)row->limit))
        row = row->parent;
    return row;
}

const Row *row_stalling_limit(const Row *row) {
    return is_smallest_account(row, true) && row->stalled[RESOURCE_MEMORY] >= NOTABLE_MEMORY_STALL
               ? find_binding_limit(row)
               : NULL;
}

Blame blame_for_memory(const Frame *frame) {
    const Row *grower = NULL, *largest = NULL, *victim = NULL;

    FOREACH (const Row, row, frame->rows) {
        if (!is_smallest_account(row, true))
            continue;
        if (row->growth >= NOTABLE_GROWTH && (!grower || row->growth > grower->growth))
            grower = row;
        if (!largest || excess(row) > excess(largest))
            largest = row;
    }

    /* A leak stalls most of all itself, which is of interest only if nobody else does. So is one at its own limit. */
    const Row *culprit = grower ? grower : largest, *limited = NULL;
    FOREACH (const Row, row, frame->rows) {
        if (!is_smallest_account(row, true) || !(row->stalled[RESOURCE_MEMORY] >= NOTABLE_MEMORY_STALL))
            continue;
        if (find_binding_limit(row))
            limited = row;
        else if (!victim || victim == culprit ||
                 (row != culprit && row->stalled[RESOURCE_MEMORY] > victim->stalled[RESOURCE_MEMORY]))
            victim = row;
    }
    if (victim)
        return (Blame){grower ? CAUSE_GROWTH : CAUSE_MEMORY_USE, victim, culprit};
    return limited ? (Blame){CAUSE_OWN_LIMIT, limited, find_binding_limit(limited)} : (Blame){0};
}

const char *cause_name(Cause cause) {
    static const char *const names[] = {
        [CAUSE_OWN_CAP] = "cap",           [CAUSE_DISK_HOG] = "disk-time",     [CAUSE_GROWTH] = "memory-growth",
        [CAUSE_MEMORY_USE] = "memory-use", [CAUSE_OWN_LIMIT] = "memory-limit", [CAUSE_RAID_SYNC] = "raid-sync",
    };
    return names[cause];
}
