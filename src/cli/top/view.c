#include "cli/top/view.h"

#include "base/log.h"
#include "cli/client.h"
#include "cli/top/activity.h"
#include "disk/layer.h"
#include "disk/locate.h"
#include "monitor/harm.h"

/* Asking udev costs more than a sample does. */
#define INVENTORY_LIFE (5 * USEC_PER_SEC)
/* Each look at a hung disk stops the display for seconds, and leaves a process behind that hangs too. */
#define INVENTORY_LIFE_WITH_HUNG_DISK (5 * USEC_PER_MINUTE)

static void refresh_inventory(Watch *watch) {
    if (now_monotonic() < watch->inventory_expires)
        return;
    inventory_clear(&watch->inventory);
    inventory_take(&watch->inventory);
    watch->inventory_expires =
        now_monotonic() + (inventory_has_hung_disk(&watch->inventory) ? INVENTORY_LIFE_WITH_HUNG_DISK : INVENTORY_LIFE);
}

bool watch_start(Watch *watch, const char *disk) {
    g_autofree char *name = disk ? disk_argument(disk) : NULL;

    *watch = (Watch){.pinned = disk, .history = history_new()};
    refresh_inventory(watch);
    if (!watch->inventory.host.cgroup_root) {
        log_error("This needs a cgroup v2 mount; see \"slicectl migrate\".");
        return false;
    }
    FOREACH (const Disk, candidate, name ? watch->inventory.disks : NULL)
        if (candidate->size > 0 && disk_is_called(candidate, name))
            replace_string(&watch->disk, g_strdup(candidate->name));
    if (disk && !watch->disk) {
        log_error("There is no whole disk \"%s\".", disk);
        return false;
    }
    watch->after = inventory_sample(&watch->inventory, NULL);
    return true;
}

/* A flood on a disk may be held in a layer above it. */
static char *activity_of_stack(const Inventory *inventory, const DiskCounters *shown) {
    char *activity = activity_of_disk(shown->name);

    FOREACH (const Disk, layer, activity ? NULL : inventory->disks) {
        g_autoptr(Location) beneath =
            layer->kind == DISK_STACKED && layer_fault(layer->device) ? locate_device(layer->device) : NULL;
        if (beneath && block_devices_contain(beneath->disks, shown->device))
            return activity_of_disk(layer->name);
    }
    return activity;
}

static void make_frame(Watch *watch) {
    g_clear_pointer(&watch->frame, frame_free);
    watch->frame = frame_new(watch->before, watch->after, watch->disk, watch->pinned);
    frame_judge_disk(watch->frame);

    const char *shown = watch->frame->disk ? watch->frame->disk->disk->name : NULL;
    replace_string(&watch->activity, shown ? activity_of_stack(&watch->inventory, watch->frame->disk->disk) : NULL);
    g_clear_pointer(&watch->holds, g_ptr_array_unref);
    watch->holds = activity_beyond_disks();
    watch->pinned = watch->pinned && streq(shown, watch->disk);
    replace_string(&watch->disk, g_strdup(shown));
}

static void remember(const Watch *watch) {
    FOREACH (const DiskRow, row, watch->frame->disks) {
        history_add(watch->history, row->disk->name, "busy", row->busy);
        history_add(watch->history, row->disk->name, "vrate", row->vrate);
    }
    /* The disk's name is the figure, so that another disk starts with an empty graph. */
    FOREACH (const Row, row, watch->frame->rows) {
        history_add(watch->history, row->cgroup, watch->disk, row->time);
        history_add(watch->history, row->cgroup, "stall", row_worst_stall(row));
    }
    history_sweep(watch->history);
}

void watch_update(Watch *watch) {
    refresh_inventory(watch);
    g_clear_pointer(&watch->before, sample_unref);
    watch->before = watch->after;
    watch->after = inventory_sample(&watch->inventory, watch->before);
    make_frame(watch);
    remember(watch);
}

void watch_change_disk(Watch *watch, bool pinned) {
    unsigned index = 0;

    if (!watch->frame || !g_ptr_array_find(watch->frame->disks, watch->frame->disk, &index))
        return;

    const DiskRow *next = watch->frame->disks->pdata[(index + 1) % watch->frame->disks->len];
    replace_string(&watch->disk, pinned ? g_strdup(next->disk->name) : NULL);
    watch->pinned = pinned;
    make_frame(watch);
}

void watch_clear(Watch *watch) {
    g_clear_pointer(&watch->frame, frame_free);
    g_clear_pointer(&watch->before, sample_unref);
    g_clear_pointer(&watch->after, sample_unref);
    g_clear_pointer(&watch->history, g_hash_table_unref);
    g_clear_pointer(&watch->disk, g_free);
    g_clear_pointer(&watch->activity, g_free);
    g_clear_pointer(&watch->holds, g_ptr_array_unref);
    inventory_clear(&watch->inventory);
}
