#include "monitor/blame.h"

#include <math.h>

#include "monitor/users.h"

/* As shares of the time. */
#define NOTABLE_MEMORY_STALL 0.1
#define NOTABLE_CPU_STALL 0.3
/* The share of the time in which a RAID check has to keep a disk busy. */
#define NOTABLE_TIME 0.4
/* Of a cap; the kernel lets a little less through. */
#define AT_CAP 0.85

bool rate_is_at_cap(const Rate *rate) {
    Direction d = rate_nearest_cap(rate);

    return d != N_DIRECTIONS && rate->now[d] >= AT_CAP * (double)rate->cap[d];
}

static const Row *find_binding_cap(const Row *row) {
    while (row && !rate_is_at_cap(&row->iops) && !rate_is_at_cap(&row->bps))
        row = row->parent;
    return row;
}

/* A stall does not tell on which disk it was, so it counts for those that the row uses most. */
static bool stalls_on_this_disk(const Row *row, double without_pressure) {
    return (isnan(row->stalled[RESOURCE_IO]) ? without_pressure : row->stalled[RESOURCE_IO]) >= STUCK &&
           rate_total(&row->iops) > row->iops_elsewhere / 4;
}

static bool stalls_for_memory(const Row *row, double share) {
    return isnan(row->stalled[RESOURCE_MEMORY]) ? row->is_refetching : row->stalled[RESOURCE_MEMORY] >= share;
}

bool row_is_hurt(const Row *row, Resource resource) {
    if (resource == RESOURCE_IO)
        return row->lost >= STUCK;
    if (resource == RESOURCE_CPU)
        return row->stalled[resource] >= NOTABLE_CPU_STALL;
    /* Pressure is a mean over a unit's busy CPUs, so one thread that is stuck shows only as its part of that. */
    return stalls_for_memory(row, fmin(NOTABLE_MEMORY_STALL, STUCK / row->cpus));
}

static bool is_syncing(const Frame *frame) {
    return frame->disk && frame->disk->raid.array && frame->disk->busy >= NOTABLE_TIME;
}

static Blame blame_io(const Frame *frame, const Row *row) {
    const Row *host = frame->rows->pdata[0], *capped = find_binding_cap(row);

    if (capped && stalls_on_this_disk(row, capped == row))
        return (Blame){CAUSE_OWN_CAP, row, capped};
    if (is_syncing(frame) && stalls_on_this_disk(row, rate_total(&row->iops) * traffic_latency(frame->disk->traffic)))
        return (Blame){CAUSE_RAID_SYNC, row, host};
    if (!row_is_hurt(row, RESOURCE_IO))
        return (Blame){0};
    return frame->hog ? (Blame){CAUSE_DISK_HOG, row, frame->hog} : (Blame){CAUSE_UNCLEAR, row, host};
}

const Row *row_stalling_limit(const Row *row) {
    return row_is_account(row, RESOURCE_MEMORY) && stalls_for_memory(row, NOTABLE_MEMORY_STALL) ? row_binding_limit(row)
                                                                                                : NULL;
}

static Blame blame_shortage(const Frame *frame, const Row *row) {
    const Row *grower = frame->leak ? frame->leak : frame->grower;

    /* A unit also stalls at a limit that is set within it, with any amount of memory free. */
    if (!frame->is_short_of_memory)
        return (Blame){0};
    return grower ? (Blame){CAUSE_GROWTH, row, grower} : (Blame){CAUSE_MEMORY_USE, row, frame->largest};
}

static Blame blame_memory(const Frame *frame, const Row *row) {
    const Row *limited = row_binding_limit(row);
    Blame blame = limited ? (Blame){CAUSE_OWN_LIMIT, row, limited} : blame_shortage(frame, row);

    return row_is_hurt(row, RESOURCE_MEMORY) && blame.culprit && (limited || blame.culprit != row) ? blame : (Blame){0};
}

const Row *row_throttling_quota(const Row *row) {
    while (row && row->throttled < NOTABLE_THROTTLING)
        row = row->parent;
    return row;
}

static Blame blame_cpu(const Frame *frame, const Row *row) {
    const Row *host = frame->rows->pdata[0], *hog = frame->busiest, *limited = row_throttling_quota(row);

    if (!(row->stalled[RESOURCE_CPU] >= NOTABLE_CPU_STALL))
        return (Blame){0};
    if (limited)
        return (Blame){CAUSE_OWN_QUOTA, row, limited};
    /* Jobs that are about as busy only share the CPUs. */
    return hog->cpus >= host->cpus / 2 && hog->cpus > 3 * row->cpus ? (Blame){CAUSE_CPU_HOG, row, hog} : (Blame){0};
}

Blame blame_for_row(const Frame *frame, Resource resource, const Row *row) {
    static Blame (*const judges[N_RESOURCES])(const Frame *, const Row *) = {blame_cpu, blame_memory, blame_io};

    return row_is_account(row, resource) ? judges[resource](frame, row) : (Blame){0};
}

/* One that waits at its own limit is of interest only if nobody waits for another. */
static double gravity(Blame blame, Resource resource) {
    double stall = blame.cause == CAUSE_DISK_HOG ? blame.victim->lost : blame.victim->stalled[resource];

    return fmax(stall, 0) - (cause_is_own_limit(blame.cause) ? 10 : 0);
}

static Blame blame_worst(const Frame *frame, Resource resource) {
    Blame worst = {0};

    FOREACH (const Row, row, frame->rows) {
        Blame blame = blame_for_row(frame, resource, row);
        if (blame.victim && (!worst.victim || gravity(blame, resource) > gravity(worst, resource)))
            worst = blame;
    }
    return worst;
}

Blame blame_for_io(const Frame *frame) {
    const Row *host = frame->rows->pdata[0];
    Blame worst = blame_worst(frame, RESOURCE_IO);

    return is_syncing(frame) && worst.cause != CAUSE_RAID_SYNC ? (Blame){CAUSE_RAID_SYNC, host, host} : worst;
}

Blame blame_for_memory(const Frame *frame) {
    Blame worst = blame_worst(frame, RESOURCE_MEMORY);
    const Row *culprit = frame->grower ? frame->grower : frame->largest;

    /* A leak stalls most of all itself, which is of interest only if nobody else does. */
    if ((!worst.victim || worst.cause == CAUSE_OWN_LIMIT) && culprit && frame->is_short_of_memory &&
        stalls_for_memory(culprit, NOTABLE_MEMORY_STALL) && !row_binding_limit(culprit))
        return blame_shortage(frame, culprit);
    return worst;
}

Blame blame_for_cpu(const Frame *frame) {
    return blame_worst(frame, RESOURCE_CPU);
}

#define ON(resource) (1U << (resource))

static const struct {
    const char *name;
    unsigned resources;
} causes[N_CAUSES] = {
    [CAUSE_OWN_CAP] = {"cap", ON(RESOURCE_IO)},
    [CAUSE_DISK_HOG] = {"disk-time", ON(RESOURCE_IO)},
    [CAUSE_RAID_SYNC] = {"raid-sync", ON(RESOURCE_IO)},
    [CAUSE_SWAP] = {"swap", ON(RESOURCE_IO)},
    [CAUSE_GROWTH] = {"memory-growth", ON(RESOURCE_MEMORY)},
    [CAUSE_MEMORY_USE] = {"memory-use", ON(RESOURCE_MEMORY)},
    [CAUSE_OWN_LIMIT] = {"memory-limit", ON(RESOURCE_MEMORY)},
    [CAUSE_STREAM] = {"memory-cache", ON(RESOURCE_MEMORY)},
    [CAUSE_FORECAST] = {"memory-forecast", ON(RESOURCE_MEMORY)},
    [CAUSE_OOM_KILL] = {"oom-kill", ON(RESOURCE_MEMORY)},
    [CAUSE_OOMD_KILL] = {"oomd-kill", ON(RESOURCE_MEMORY)},
    [CAUSE_OWN_QUOTA] = {"cpu-quota", ON(RESOURCE_CPU)},
    [CAUSE_CPU_HOG] = {"cpu-time", ON(RESOURCE_CPU)},
    [CAUSE_UNCLEAR] = {"unclear", ON(RESOURCE_IO) | ON(RESOURCE_MEMORY)},
};

bool cause_is_own_limit(Cause cause) {
    return cause == CAUSE_OWN_CAP || cause == CAUSE_OWN_LIMIT || cause == CAUSE_OWN_QUOTA;
}

bool cause_is_foreseen(Cause cause) {
    return cause == CAUSE_STREAM || cause == CAUSE_FORECAST;
}

bool cause_applies_to(Cause cause, Resource resource) {
    return causes[cause].resources & ON(resource);
}

const char *cause_name(Cause cause) {
    return causes[cause].name;
}
