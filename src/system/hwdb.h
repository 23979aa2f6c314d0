#pragma once

/* Cost models in systemd's hardware database: IOCOST_SOLUTIONS, IOCOST_MODEL_<NAME> and IOCOST_QOS_<NAME>. */

#include <systemd/sd-device.h>

#include "policy/disk.h"

/* Fills disk->solutions from the device's properties. Bad entries are left out. */
void hwdb_find_solutions(sd_device *device, Disk *disk);
