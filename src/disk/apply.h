#pragma once

/* The steps before and after a disk's writes, which never wait for the disk. disk/queue.h has those that do. */

#include "disk/plan.h"
#include "host/host.h"

/* io.cost.model and io.cost.qos list all disks, so they are read once for many. */
typedef struct CostTable {
    GHashTable *models, *qos; /* device number -> line */
} CostTable;

void cost_table_read(const Host *host, CostTable *ret);
void cost_table_clear(CostTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CostTable, cost_table_clear)

/* Puts a disk's state together from the table, its record and what was read from its queue, which may be NULL. */
void disk_observe(const Disk *disk, const CostTable *table, const Knobs *queue, DiskState *ret);

/* Whether the disk's lines are no longer those of this state. */
bool cost_table_differs(const CostTable *table, const Disk *disk, const DiskState *state);

/* Brings the record up to date: saves what the plan is about to overwrite, and forgets what has been restored. */
int disk_prepare(const Disk *disk, DiskState *state, const DiskPlan *plan, char **error);

/* Saves every knob, for a disk that someone else is about to change. */
int disk_prepare_loan(const Disk *disk, DiskState *state, char **error);
