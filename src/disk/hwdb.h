#pragma once

/* Cost models in systemd's hardware database: IOCOST_SOLUTIONS, IOCOST_MODEL_<NAME> and IOCOST_QOS_<NAME>. */

#include <systemd/sd-device.h>

#include "disk/disk.h"
#include "disk/udev.h"

/* Fills disk->solutions from the device's properties or, as udev misses many spellings of a model and before systemd
 * 254 asks for none, from the database itself. Bad entries are left out. */
void hwdb_find_solutions(sd_device *device, Disk *disk);

/* The <NAME> of a solution. */
char *hwdb_solution_suffix(const char *solution);
