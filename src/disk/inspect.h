#pragma once

/* Has workers read and write disks. Each kind of work has a function that packs its argument, and one that runs. */

#include "disk/plan.h"

/* An inspection carries out a plan's writes unless the plan is NULL, and then reads the queue. */
GVariant *inspection_order(const Host *host, const Disk *disk, const DiskPlan *plan);
GVariant *inspection_run(GVariant *order);
/* Replaces the queue's knobs. Returns why a write failed, or NULL. */
char *inspection_unpack(GVariant *result, Knobs *queue);

/* A scan reads the queues of many disks in one piece of work. Its result is the names of those that have changed. */
GVariantBuilder *scan_order_new(void);
void scan_order_add(GVariantBuilder *order, const Disk *disk, const Knobs *queue);
GVariant *scan_run(GVariant *order);

/* For programs without a loop. Inspects an array of Disk, searches the hardware database for them, and returns an array
 * of DiskState. It gives up on a disk that hangs, whose queue is then not known. */
GPtrArray *disks_inspect(const Host *host, const GPtrArray *disks);
