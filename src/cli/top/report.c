#include "cli/top/report.h"

#include <math.h>

#include "base/dict.h"
#include "monitor/blame.h"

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
    dict_put_string(&dict, "enforced-by", row->disk->control);
    put_figure(&dict, "busy-percent", row->busy * 100);
    put_figure(&dict, "vrate-percent", row->vrate * 100);
    put_rate(&dict, "iops",
             &(Rate){{t.reads.requests / t.seconds, t.writes.requests / t.seconds}, {UNLIMITED, UNLIMITED}});
    put_rate(&dict, "bps", &(Rate){{t.reads.bytes / t.seconds, t.writes.bytes / t.seconds}, {UNLIMITED, UNLIMITED}});
    return dict_end(&dict);
}

static GVariant *describe_row(const Inventory *inventory, const Row *row) {
    Dict dict = DICT_INIT;

    dict_put_string(&dict, "cgroup", row->parent ? row->cgroup : "/");
    if (inventory_container(inventory, row->cgroup))
        dict_put_string(&dict, "container", inventory_container(inventory, row->cgroup));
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

static void put_frame(Dict *dict, const Inventory *inventory, const Frame *frame) {
    g_autoptr(GPtrArray) disks = dict_list_new(), groups = dict_list_new();

    FOREACH (const DiskRow, row, frame->disks)
        g_ptr_array_add(disks, describe_disk(row));
    FOREACH (const Row, row, frame->rows)
        g_ptr_array_add(groups, describe_row(inventory, row));
    dict_put_list(dict, "Disks", disks);
    dict_put_string(dict, "Disk", frame->disk ? frame->disk->disk->name : NULL);
    dict_put_list(dict, "Groups", groups);
}

static void put_blames(Dict *dict, const Frame *frame) {
    const Blame blames[] = {blame_for_io(frame), blame_for_memory(frame), blame_for_cpu(frame)};
    g_autoptr(GPtrArray) list = dict_list_new();

    for (size_t i = 0; i < G_N_ELEMENTS(blames); i++) {
        if (!blames[i].culprit)
            continue;
        Dict entry = DICT_INIT;
        dict_put_string(&entry, "cause", cause_name(blames[i].cause));
        dict_put_string(&entry, "victim", blames[i].victim->parent ? blames[i].victim->cgroup : "/");
        dict_put_string(&entry, "culprit",
                        blames[i].cause == CAUSE_RAID_SYNC ? frame->disk->raid.array : blames[i].culprit->cgroup);
        g_ptr_array_add(list, dict_end(&entry));
    }
    dict_put_list(dict, "Blames", list);
}

GVariant *frame_report(const Inventory *inventory, const Frame *frame, const char *activity, const GPtrArray *holds) {
    Dict dict = DICT_INIT;

    put_frame(&dict, inventory, frame);
    put_blames(&dict, frame);
    dict_put_string(&dict, "ActivityMessage", activity);
    dict_put_list(&dict, "Holds", holds);
    return dict_end(&dict);
}
