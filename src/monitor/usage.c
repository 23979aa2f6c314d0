#include "monitor/usage.h"

#include <math.h>

#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/limits.h"
#include "unit/protection.h"

/* Without a model, a request counts as much as this many bytes. */
#define REQUEST_BYTES 65536
/* So that the view does not jump between disks that are about as busy. */
#define MUCH_BUSIER 0.25

typedef struct Interval {
    const Host *host;
    const Sample *before, *after;
    const DiskRow *disk;
} Interval;

static void add_disks(Frame *frame, const Inventory *inventory, const Interval *interval) {
    FOREACH (const Disk, disk, inventory->disks) {
        GVariant *report = inventory->reports->pdata[disk_index];
        bool profile = streq(dict_string(report, "ModelSource"), "class") && report_is_in_force(report);
        const Traffic *before = g_hash_table_lookup(interval->before->traffic, disk->name);
        const Traffic *after = g_hash_table_lookup(interval->after->traffic, disk->name);
        if (disk->size == 0 || !after)
            continue;

        DiskRow *row = g_new(DiskRow, 1);
        uint64_t vrate = disk_cost(interval->host, disk->device).vrate;
        Traffic traffic = before ? traffic_between(*before, *after) : (Traffic){0};
        if (!traffic_is_sound(traffic))
            traffic = (Traffic){.seconds = 1};
        *row = (DiskRow){
            disk,    dict_string(report, "WeightControl"),    profile,
            traffic, fmin(traffic.busy / traffic.seconds, 1), vrate > 0 ? (double)vrate / HUNDRED_PERCENT : NAN};
        if (disk->kind != DISK_STACKED && traffic_requests(traffic) > 0)
            row->raid = raid_sync_on(disk);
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

/* A new unit has no earlier counters, and gains nothing. */
static double seconds_between(const Counters *before, const Counters *after) {
    return before == after ? 1 : after->seconds - before->seconds;
}

/* A counter that falls belongs to a unit that has started again. */
static double gain(double before, double after) {
    return after < before ? after : after - before;
}

static void read_caps(Rate *rate, const Interval *interval, const char *directory, KeyId first) {
    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        g_auto(UnitValue) caps = {0};
        cgroup_read_key(interval->host, directory, first + d, &caps);
        rate->cap[d] = unit_value_device_number(&caps, interval->disk->disk->device);
    }
}

/* Leaves the time as an amount, which share_out() turns into a share. */
static void measure_io(Row *row, const Interval *interval, const Counters *before, const Counters *after) {
    g_autofree char *directory = g_strconcat(interval->host->cgroup_root, row->cgroup, NULL);
    dev_t device = interval->disk->disk->device;
    CgroupIo then = cgroup_io_parse(before->io_stat, device), now = cgroup_io_parse(after->io_stat, device);

    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        row->iops.now[d] = gain(then.requests[d], now.requests[d]) / seconds_between(before, after);
        row->bps.now[d] = gain(then.bytes[d], now.bytes[d]) / seconds_between(before, after);
    }
    read_caps(&row->iops, interval, directory, KEY_IO_READ_IOPS_MAX);
    read_caps(&row->bps, interval, directory, KEY_IO_READ_BANDWIDTH_MAX);
    row->time = isnan(interval->disk->vrate) ? rate_total(&row->iops) + rate_total(&row->bps) / REQUEST_BYTES
                                             : gain(then.cost, now.cost) / seconds_between(before, after);
    if ((row->time > 0 || rate_total(&row->iops) > 0) && !streq(interval->disk->control, "none"))
        row->weight =
            cgroup_io_weight(directory, streq(interval->disk->control, "bfq") ? BFQ_WEIGHT_FILE : "io.weight", device);
}

static void measure_memory(Row *row, const Interval *interval, const Counters *before, const Counters *after) {
    g_autoptr(GArray) levels = cgroup_memory_levels(interval->host, row->cgroup);
    g_autofree char *directory = g_strconcat(interval->host->cgroup_root, row->cgroup, NULL);

    row->memory = (double)after->memory;
    row->limit = MIN(cgroup_read_limit(directory, "memory.high", UNLIMITED),
                     cgroup_read_limit(directory, "memory.max", UNLIMITED));
    if (before->memory != UNLIMITED)
        row->growth = ((double)(after->memory + after->swap) - (double)(before->memory + before->swap)) /
                      seconds_between(before, after);
    for (KeyId key = KEY_MEMORY_MIN; key <= KEY_MEMORY_LOW && levels->len > 0; key++)
        row->protection =
            fmax(row->protection, (double)MIN(protection_effective(levels, key).effective, interval->host->ram));
}

static Row *row_new(const Interval *interval, const Counters *after) {
    const Counters *known = g_hash_table_lookup(interval->before->by_cgroup, after->cgroup),
                   *before = known ? known : after;
    const Rate unknown = {{NAN, NAN}, {UNLIMITED, UNLIMITED}};
    Row *row = g_new(Row, 1);

    *row = (Row){g_strdup(after->cgroup),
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
    if (after->io_stat && interval->disk)
        measure_io(row, interval, before->io_stat ? before : after, after);
    if (after->memory != UNLIMITED)
        measure_memory(row, interval, before, after);
    return row;
}

static void add_rows(Frame *frame, const Interval *interval) {
    Row *parent = NULL;

    FOREACH (const Counters, counters, interval->after->groups) {
        Row *row = row_new(interval, counters);
        while (parent && strlen(parent->cgroup) != (size_t)(strrchr(row->cgroup, '/') - row->cgroup))
            parent = parent->parent;
        row->parent = parent;
        if (parent)
            g_ptr_array_add(parent->children, row);
        g_ptr_array_add(frame->rows, row);
        parent = row;
    }
}

static void share_out(Row *row, double scale) {
    uint64_t weights = 0;

    row->time = isnan(row->time) ? NAN : fmin(row->time * scale, 1);
    FOREACH (const Row, child, row->children)
        weights += child->weight;
    FOREACH (Row, child, row->children) {
        if (child->weight > 0)
            child->due = row->due * (double)child->weight / (double)weights;
        share_out(child, scale);
    }
}

static void row_free(void *pointer) {
    Row *row = pointer;
    g_free(row->cgroup);
    g_ptr_array_unref(row->children);
    g_free(row);
}

Frame *frame_new(const Inventory *inventory, const Sample *before, const Sample *after, const char *disk, bool pinned) {
    Interval interval = {&inventory->host, before, after};
    Frame *frame = g_new(Frame, 1);

    *frame = (Frame){g_ptr_array_new_with_free_func(g_free), NULL, g_ptr_array_new_with_free_func(row_free)};
    add_disks(frame, inventory, &interval);
    frame->disk = interval.disk = choose_disk(frame, disk, pinned);
    add_rows(frame, &interval);

    /* The host's counters were read a moment before the others. */
    Row *host = frame->rows->pdata[0];
    double total = 0;
    FOREACH (const Row, child, host->children)
        total += isnan(child->time) ? 0 : child->time;
    total = fmax(total, host->time);
    host->due = 1;
    share_out(host, frame->disk && total > 0 ? frame->disk->busy / total : 0);
    return frame;
}

void frame_free(Frame *frame) {
    g_ptr_array_unref(frame->disks);
    g_ptr_array_unref(frame->rows);
    g_free(frame);
}

double row_worst_stall(const Row *row) {
    return fmax(row->stalled[RESOURCE_MEMORY], row->stalled[RESOURCE_IO]);
}

Direction rate_nearest_cap(const Rate *rate) {
    if (rate->cap[READS] == UNLIMITED || rate->cap[WRITES] == UNLIMITED)
        return rate->cap[READS] != UNLIMITED ? READS : rate->cap[WRITES] != UNLIMITED ? WRITES : N_DIRECTIONS;
    return rate->now[READS] / (double)rate->cap[READS] > rate->now[WRITES] / (double)rate->cap[WRITES] ? READS : WRITES;
}

static void put_figure(Dict *dict, const char *key, double figure) {
    if (!isnan(figure))
        dict_put(dict, key, g_variant_new_double(figure));
}

static void put_rate(Dict *dict, const char *unit, const Rate *rate) {
    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        g_autofree char *key = g_strconcat(d == READS ? "read-" : "write-", unit, NULL),
                        *cap = g_strconcat(key, "-max", NULL);
        put_figure(dict, key, rate->now[d]);
        if (rate->cap[d] != UNLIMITED)
            dict_put_number(dict, cap, rate->cap[d]);
    }
}

static GVariant *describe_disk(const DiskRow *row) {
    Traffic t = row->traffic;
    Dict dict = DICT_INIT;

    dict_put_string(&dict, "disk", row->disk->name);
    dict_put_string(&dict, "enforced-by", row->control);
    put_figure(&dict, "busy-percent", row->busy * 100);
    put_figure(&dict, "vrate-percent", row->vrate * 100);
    put_rate(&dict, "iops",
             &(Rate){{t.reads.requests / t.seconds, t.writes.requests / t.seconds}, {UNLIMITED, UNLIMITED}});
    put_rate(&dict, "bps", &(Rate){{t.reads.bytes / t.seconds, t.writes.bytes / t.seconds}, {UNLIMITED, UNLIMITED}});
    return dict_end(&dict);
}

static GVariant *describe_row(const Row *row) {
    Dict dict = DICT_INIT;

    dict_put_string(&dict, "cgroup", row->parent ? row->cgroup : "/");
    put_figure(&dict, "cpu-stall-percent", row->stalled[RESOURCE_CPU] * 100);
    put_figure(&dict, "memory-stall-percent", row->stalled[RESOURCE_MEMORY] * 100);
    put_figure(&dict, "io-stall-percent", row->stalled[RESOURCE_IO] * 100);
    put_figure(&dict, "time-percent", row->time * 100);
    put_figure(&dict, "due-percent", row->due * 100);
    put_rate(&dict, "iops", &row->iops);
    put_rate(&dict, "bps", &row->bps);
    if (!isnan(row->memory)) {
        dict_put_number(&dict, "memory", (uint64_t)row->memory);
        dict_put_number(&dict, "protection", (uint64_t)row->protection);
    }
    return dict_end(&dict);
}

void dict_put_frame(Dict *dict, const Frame *frame) {
    g_autoptr(GPtrArray) disks = dict_list_new(), groups = dict_list_new();

    FOREACH (const DiskRow, row, frame->disks)
        g_ptr_array_add(disks, describe_disk(row));
    FOREACH (const Row, row, frame->rows)
        g_ptr_array_add(groups, describe_row(row));
    dict_put_list(dict, "Disks", disks);
    dict_put_string(dict, "Disk", frame->disk ? frame->disk->disk->name : NULL);
    dict_put_list(dict, "Groups", groups);
}
