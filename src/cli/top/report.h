#pragma once

#include "cli/inventory.h"
#include "monitor/usage.h"

/* A frame as the dictionary that "top --json" prints: Disks, Disk, Groups, Blames and ActivityMessage. See slicectl(1).
 */
GVariant *frame_report(const Inventory *inventory, const Frame *frame, const char *activity, const GPtrArray *holds);
