#pragma once

/* All that touches a disk's request queue, and so can hang.
 *
 * A write to io.cost.* or to a queue attribute freezes the queue, and waits for as long as the disk does. Meanwhile it
 * holds a lock that reading the queue's attributes needs. That is so for anyone's write, not only for ours. */

#include "disk/plan.h"

/* Reads the scheduler, nomerges, write-back throttling, the largest request size and iostats. */
void queue_read(const char *sysfs, Knobs *ret);

/* Carries out the writes of a plan. */
int disk_write(const Host *host, const Disk *disk, const DiskPlan *plan, char **error);
