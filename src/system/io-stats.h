#pragma once

/* What a disk has done since it appeared. Reading these never waits for the disk. */

#include "policy/disk.h"
#include "policy/host.h"
#include "policy/traffic.h"

/* All zero, but for the time, once the disk has gone. */
Traffic disk_traffic(const Disk *disk);

/* The rate at which IOCost runs a disk now, in hundredths of a percent, or 0 if it is off. */
uint64_t disk_vrate(const Host *host, dev_t device);

/* The modelled device time that IOCost has let through, in microseconds. */
uint64_t disk_cost_usage(const Host *host, dev_t device);
