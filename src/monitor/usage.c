#include "monitor/usage.h"

#include <math.h>

#include "monitor/queue.h"
#include "unit/protection.h"

/* So that the view does not jump between disks that are about as busy. */
#define MUCH_BUSIER 0.25

#define NOTABLE_GROWTH (1 << 20)
#define AT_LIMIT 0.95
#define REFETCHING 50
/* A page that is used again at once leaves the swap without a read, so the swap may grow by less than is written. If it
 * grows by far more, it is on another device. */
#define SWAP_MISMATCH 2

typedef struct Interval {
    const Sample *before, *after;
    const DiskRow *disk;
} Interval;

static void add_disks(Frame *frame, const Interval *interval) {
    FOREACH (const DiskCounters, after, interval->after->disks) {
        const DiskCounters *before = sample_find_disk(interval->before, after->device);
        Traffic traffic = before ? traffic_between(before->traffic, after->traffic) : (Traffic){0};
        DiskRow *row = g_new(DiskRow, 1);

        if (!traffic_is_sound(traffic))
            traffic = (Traffic){.seconds = 1};
        *row = (DiskRow){.disk = after,
                         .traffic = traffic,
                         .busy = fmin(traffic_busy(traffic), 1),
                         .vrate = after->vrate > 0 ? (double)after->vrate / HUNDRED_PERCENT : NAN,
                         .raid = traffic_requests(traffic) > 0 ? after->raid : (RaidSync){0}};
        g_ptr_array_add(frame->disks, row);
    }
}

/* An LVM volume is as busy as its disk, but weights act on the disk. */
static double interest_of(const DiskRow *row, const char *last) {
    return row->disk->kind != DISK_REGULAR ? -1 : row->busy + (streq(row->disk->name, last) ? MUCH_BUSIER : 0);
}

static const DiskRow *choose_disk(const Frame *frame, const char *name, bool pinned) {
    const DiskRow *chosen = NULL;

    FOREACH (const DiskRow, row, frame->disks) {
        if (pinned && streq(row->disk->name, name))
            return row;
        if (!chosen || interest_of(row, name) > interest_of(chosen, name))
            chosen = row;
    }
    return chosen;
}

/* A new unit has no earlier counters, and gains nothing but its I/O. */
static double seconds_between(const Counters *before, const Counters *after) {
    return before == after ? 1 : after->seconds - before->seconds;
}

/* A counter that falls belongs to a unit that has started again. */
static double gain(double before, double after) {
    return after < before ? after : after - before;
}

/* Leaves the time as an amount, which share_out() turns into a share. */
static void measure_io(Row *row, const DiskRow *disk, const Counters *before, const Counters *after) {
    IoCounters then = counters_io(before, disk->disk->device), now = counters_io(after, disk->disk->device);
    double seconds = seconds_between(before, after);

    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        row->iops.now[d] = gain(then.done.requests[d], now.done.requests[d]) / seconds;
        row->bps.now[d] = gain(then.done.bytes[d], now.done.bytes[d]) / seconds;
        row->iops.cap[d] = now.iops_max[d];
        row->bps.cap[d] = now.bps_max[d];
    }
    double discarded =
        queue_is_of_discards(disk->traffic) ? gain(then.done.discarded, now.done.discarded) / seconds : 0;
    row->time = rate_total(&row->iops) + (rate_total(&row->bps) + discarded) / REQUEST_BYTES;
    row->cost = gain(then.done.cost, now.done.cost) / seconds;
    /* The kernel shares a disk only among those who use it. */
    if (row->time > 0 || row->cost > 0)
        row->weight = now.weight;
}

static double measure_iops_elsewhere(const Interval *interval, const Counters *before, const Counters *after) {
    double most = 0;

    for (size_t i = 0; i < after->io->len; i++) {
        const IoCounters *now = &g_array_index(after->io, IoCounters, i);
        const DiskCounters *disk = sample_find_disk(interval->after, now->device);
        CgroupIo then = counters_io(before, now->device).done;

        if (disk && disk != interval->disk->disk && disk->kind == DISK_REGULAR)
            most = fmax(most, gain(then.requests[READS] + then.requests[WRITES],
                                   now->done.requests[READS] + now->done.requests[WRITES]));
    }
    return most / seconds_between(before, after);
}

static uint64_t effective_protection(const Row *row) {
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(MemoryLevel));

    for (; row->parent; row = row->parent) {
        MemoryLevel level = {row->counters->cgroup, row->counters->memory_min, row->counters->memory_low,
                             row->counters->memory_max};
        g_array_append_val(levels, level);
    }
    return MAX(protection_effective(levels, KEY_MEMORY_MIN).effective,
               protection_effective(levels, KEY_MEMORY_LOW).effective);
}

static void measure_memory(Row *row, uint64_t ram, const Counters *before, const Counters *after) {
    uint64_t protection = effective_protection(row);

    row->memory = (double)after->memory;
    row->limit = MIN(after->memory_high, after->memory_max);
    row->protection = (double)MIN(protection, ram);
    if (before->memory == UNLIMITED)
        return;

    double seconds = seconds_between(before, after);
    row->earlier_memory = before->memory;
    row->growth = ((double)(after->memory + after->swap) - (double)(before->memory + before->swap)) / seconds;
    row->lasting_growth = ((double)after->unreclaimable - (double)before->unreclaimable) / seconds;
    row->refaults = gain((double)before->refaults, (double)after->refaults) / seconds;
    row->is_refetching = gain((double)before->restores, (double)after->restores) / seconds >= REFETCHING;
}

static Row *row_new(const Interval *interval, const Counters *after, Row *parent) {
    const Counters *known = g_hash_table_lookup(interval->before->by_cgroup, after->cgroup),
                   *before = known ? known : after;
    const Rate unknown = {{NAN, NAN}, {UNLIMITED, UNLIMITED}};
    Row *row = g_new(Row, 1);

    *row = (Row){.cgroup = after->cgroup,
                 .counters = after,
                 .parent = parent,
                 .children = g_ptr_array_new(),
                 .time = NAN,
                 .due = NAN,
                 .iops = unknown,
                 .bps = unknown,
                 .memory = NAN,
                 .limit = UNLIMITED};
    for (Resource r = 0; r < N_RESOURCES; r++)
        row->stalled[r] = after->stalled[r] == UNLIMITED || before->stalled[r] == UNLIMITED
                              ? NAN
                              : fmin(gain((double)before->stalled[r], (double)after->stalled[r]) / USEC_PER_SEC /
                                         seconds_between(before, after),
                                     1);
    row->cpus = gain((double)before->cpu_usec, (double)after->cpu_usec) / USEC_PER_SEC / seconds_between(before, after);
    row->throttled = gain((double)before->throttled_usec, (double)after->throttled_usec) / USEC_PER_SEC /
                     seconds_between(before, after);
    row->swap_growth = ((double)after->swap - (double)before->swap) / seconds_between(before, after);
    if (after->io && interval->disk) {
        /* A cgroup that has just got the controller has done all of its I/O since. */
        const Counters *host = array_at(interval->before->groups, 0), nothing = {.seconds = host ? host->seconds : 0};
        const Counters *earlier = known && known->io ? known : host && parent ? &nothing : after;

        measure_io(row, interval->disk, earlier, after);
        row->iops_elsewhere = measure_iops_elsewhere(interval, earlier, after);
    }
    if (after->memory != UNLIMITED)
        measure_memory(row, interval->after->ram, before, after);
    if (row_binding_limit(row))
        row_count_refetching(row);
    return row;
}

static void add_rows(Frame *frame, const Interval *interval) {
    Row *parent = NULL;

    FOREACH (const Counters, counters, interval->after->groups) {
        while (parent && strlen(parent->cgroup) != (size_t)(strrchr(counters->cgroup, '/') - counters->cgroup))
            parent = parent->parent;

        Row *row = row_new(interval, counters, parent);
        if (parent)
            g_ptr_array_add(parent->children, row);
        g_ptr_array_add(frame->rows, row);
        parent = row;
    }
}

/* The kernel lists a cgroup's discards only once it has read or written, so those of fstrim may show only in its slice.
 * They are put down to the unit that waits most among those that are not listed. */
static void find_unlisted_discarder(Row *slice, dev_t device) {
    double remainder = slice->time - row_time_of_children(slice);
    Row *found = NULL;

    FOREACH (Row, child, slice->children) {
        CgroupIo done = counters_io(child->counters, device).done;

        if (!isnan(child->time) && done.requests[READS] + done.requests[WRITES] == 0 &&
            child->stalled[RESOURCE_IO] > (found ? found->stalled[RESOURCE_IO] : 0))
            found = child;
    }
    if (found && remainder > slice->time / 2)
        found->time = remainder;
}

/* The kernel counts a discard for its cgroup when it is sent, and XFS sends gigabytes as one. So those that no
 * cgroup accounts for are put down to a unit that has discarded before, and now does nothing but wait. */
static void find_earlier_discarder(const Frame *frame) {
    const Row *host = frame->rows->pdata[0];
    double remainder = host->time - row_time_of_children(host);
    Row *found = NULL;

    FOREACH (Row, row, frame->rows)
        if (row_is_account(row, RESOURCE_IO) && row->time == 0 &&
            counters_io(row->counters, frame->disk->disk->device).done.discarded > 0 &&
            row->stalled[RESOURCE_IO] > (found ? found->stalled[RESOURCE_IO] : 0))
            found = row;
    for (; found && found->parent && remainder > host->time / 2; found = found->parent)
        found->time += remainder;
}

static void find_discarders(const Frame *frame) {
    for (size_t i = 1; i < frame->rows->len; i++)
        find_unlisted_discarder(frame->rows->pdata[i], frame->disk->disk->device);
    find_earlier_discarder(frame);
}

static void share_out(Row *row, double scale, double per_cost) {
    uint64_t weights = 0;
    double amount = per_cost > 0 && row->parent ? row->cost * per_cost : row->time;

    row->time = isnan(row->time) ? NAN : fmin(amount * scale, 1);
    FOREACH (const Row, child, row->children)
        weights += child->weight;
    FOREACH (Row, child, row->children) {
        if (child->weight > 0)
            child->due = row->due * (double)child->weight / (double)weights;
        share_out(child, scale, per_cost);
    }
}

static void row_free(void *pointer) {
    Row *row = pointer;
    g_ptr_array_unref(row->children);
    g_free(row);
}

static bool has_counters(const Row *row, Resource resource) {
    return resource == RESOURCE_CPU || !isnan(resource == RESOURCE_MEMORY ? row->memory : row->time);
}

bool row_is_account(const Row *row, Resource resource) {
    FOREACH (const Row, child, row->children)
        if (has_counters(child, resource))
            return false;
    return row->parent && has_counters(row, resource);
}

double row_time_of_children(const Row *row) {
    double time = 0;

    FOREACH (const Row, child, row->children)
        time += isnan(child->time) ? 0 : child->time;
    return time;
}

bool row_is_swapped(const Row *row) {
    double written = row->bps.now[WRITES];

    return row->iops.now[READS] == 0 && row->swap_growth > written / SWAP_MISMATCH &&
           row->swap_growth < written * SWAP_MISMATCH;
}

/* A slice's protection covers its units. */
static double excess(const Row *row) {
    double least = row->memory;

    for (; row; row = row->parent)
        if (row->protection > 0)
            least = fmin(least, row->memory - row->protection);
    return least;
}

static void find_leaders(Frame *frame) {
    FOREACH (const Row, row, frame->rows) {
        if (row_is_account(row, RESOURCE_CPU) && (!frame->busiest || row->cpus > frame->busiest->cpus))
            frame->busiest = row;
        if (!row_is_account(row, RESOURCE_MEMORY))
            continue;
        if (row->growth >= NOTABLE_GROWTH && (!frame->grower || row->growth > frame->grower->growth))
            frame->grower = row;
        if (!frame->largest || excess(row) > excess(frame->largest))
            frame->largest = row;
    }
}

Frame *frame_new(const Sample *before, const Sample *after, const char *disk, bool pinned) {
    Interval interval = {before, after};
    Frame *frame = g_new(Frame, 1);

    *frame = (Frame){g_ptr_array_new_with_free_func(g_free), NULL, g_ptr_array_new_with_free_func(row_free)};
    frame->idle = ((double)after->idle_ticks - (double)before->idle_ticks) / (double)(after->ticks - before->ticks);
    add_disks(frame, &interval);
    frame->disk = interval.disk = choose_disk(frame, disk, pinned);
    add_rows(frame, &interval);

    if (frame->disk && queue_is_of_discards(frame->disk->traffic))
        find_discarders(frame);

    Row *host = frame->rows->pdata[0];
    double amount = row_time_of_children(host), cost = 0;
    FOREACH (const Row, child, host->children)
        cost += child->cost;
    /* The host's counters were read a moment before the others. IOCost's charges divide the cgroups' part best, but
     * know nothing of the kernel's own I/O or of discards. */
    double total = fmax(amount, host->time);
    host->due = 1;
    share_out(host, frame->disk && total > 0 ? frame->disk->busy / total : 0,
              cost > 0 && !queue_is_of_discards(frame->disk->traffic) ? amount / cost : 0);
    find_leaders(frame);

    const Counters *then = g_hash_table_lookup(before->by_cgroup, "");
    frame->seconds = seconds_between(then ? then : host->counters, host->counters);
    frame->ram = after->ram;
    frame->room = after->room;
    frame->free = after->free;
    frame->is_short_of_memory = (double)MIN(before->free, after->free) < AMPLE_FREE * (double)after->ram;
    frame->swap = after->swap;
    frame->low_is_weak = after->low_is_weak;
    frame->swap_rate = gain((double)before->swapped, (double)after->swapped) / frame->seconds;
    return frame;
}

void frame_free(Frame *frame) {
    g_ptr_array_unref(frame->disks);
    g_ptr_array_unref(frame->rows);
    g_free(frame);
}

bool frame_is_mostly_swap(const Frame *frame) {
    double bytes = traffic_bytes(frame->disk->traffic) / frame->disk->traffic.seconds;

    /* If far more is swapped than this disk moves, the swap is on another device. */
    return frame->swap_rate >= 0.5 * bytes && frame->swap_rate <= 1.5 * bytes && bytes > 0;
}

const Row *row_binding_limit(const Row *row) {
    while (row && !(row->memory >= AT_LIMIT * (double)row->limit))
        row = row->parent;
    return row;
}

void row_count_refetching(Row *row) {
    if (row->refaults >= REFETCHING)
        row->stalled[RESOURCE_MEMORY] = row_worst_stall(row);
}

double row_worst_stall(const Row *row) {
    return fmax(row->stalled[RESOURCE_MEMORY], row->stalled[RESOURCE_IO]);
}

Direction rate_nearest_cap(const Rate *rate) {
    if (rate->cap[READS] == UNLIMITED || rate->cap[WRITES] == UNLIMITED)
        return rate->cap[READS] != UNLIMITED ? READS : rate->cap[WRITES] != UNLIMITED ? WRITES : N_DIRECTIONS;
    return rate->now[READS] / (double)rate->cap[READS] > rate->now[WRITES] / (double)rate->cap[WRITES] ? READS : WRITES;
}
