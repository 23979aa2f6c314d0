#pragma once

/* Cost models in systemd's hardware database: IOCOST_SOLUTIONS, IOCOST_MODEL_<NAME> and IOCOST_QOS_<NAME>. */

#include <systemd/sd-device.h>

#include "disk/disk.h"

/* Takes the solutions from the device's properties, and notes the names to search for. Bad entries are left out. */
void hwdb_read_device(sd_device *device, Disk *disk);

/* udev misses many spellings of a model, and before systemd 254 it asks for none. So we search the database ourselves.
 * That reads files, and takes three steps so that a worker can take the second. The first two return floating values.
 */
bool hwdb_needs_search(const Disk *disk);
GVariant *hwdb_query(const Disk *disk);
GVariant *hwdb_search(GVariant *query);
void hwdb_take_answer(Disk *disk, GVariant *answer);

/* The <NAME> of a solution. */
char *hwdb_solution_suffix(const char *solution);
