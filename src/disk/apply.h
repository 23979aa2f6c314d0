#pragma once

/* Reads and writes a disk's knobs: io.cost.* in the root cgroup, and its queue in sysfs. */

#include "disk/plan.h"
#include "host/host.h"

/* io.cost.model and io.cost.qos list all disks, so they are read once for many. */
typedef struct CostTable {
    GHashTable *models, *qos; /* device number -> line */
} CostTable;

void cost_table_read(const Host *host, CostTable *ret);
void cost_table_clear(CostTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CostTable, cost_table_clear)

/* A write to a hung disk's queue, anyone's, holds a lock that reading the queue needs. */
void disk_observe(const Disk *disk, const CostTable *table, DiskState *ret);
void disk_observe_without_queue(const Disk *disk, const CostTable *table, DiskState *ret);

/* A dry run: returns the report, and appends what would change unless changes is NULL. */
GVariant *disk_predict(const Disk *disk, const CostTable *table, const Policy *policy, const Host *host,
                       GPtrArray *changes);

/* Brings the record up to date: saves what the plan is about to overwrite, and forgets what has been restored. */
int disk_prepare(const Disk *disk, DiskState *state, const DiskPlan *plan, char **error);

/* Saves every knob, for a disk that someone else is about to change. */
int disk_prepare_loan(const Disk *disk, DiskState *state, char **error);

/* Each write can freeze the disk's queue, and then waits for as long as the disk does. */
int disk_write(const Host *host, const Disk *disk, const DiskPlan *plan, char **error);
