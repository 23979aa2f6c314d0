#pragma once

/* What holds for one cgroup, and why. The dictionary is the JSON of "slicectl explain". */

#include "cli/inventory.h"

/* Without a path, it covers every disk. */
GVariant *explanation_new(const Inventory *inventory, const char *cgroup, const char *path);
