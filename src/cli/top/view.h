#pragma once

/* Follows the host from sample to sample. */

#include "cli/inventory.h"
#include "cli/top/history.h"
#include "monitor/usage.h"

typedef struct Watch {
    Inventory inventory;
    uint64_t inventory_expires;
    Sample *before, *after;
    char *disk;
    bool pinned;      /* otherwise it follows the busiest disk */
    Frame *frame;     /* NULL until the first update */
    GPtrArray *holds; /* see activity_beyond_disks() */
    char *activity;   /* of the daemon on that disk; may be NULL */
    History *history;
} Watch;

/* Takes the first sample. The disk may be NULL. Tells the user of a fault. */
bool watch_start(Watch *watch, const char *disk);

void watch_update(Watch *watch);

/* Pins the disk after the present one, or goes back to following the busiest. */
void watch_change_disk(Watch *watch, bool pinned);

void watch_clear(Watch *watch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)
