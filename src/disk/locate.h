#pragma once

/* From a path or a device node down to the disks beneath it. These never fail, but they hang on a dead mount. */

#include "disk/location.h"
#include "host/mounts.h"

Location *locate_path(const char *path);

/* The same for a path of the policy, which means what belongs on a mount point, and not the directory beneath. */
Location *locate_policy_path(const char *path);

/* The same for a mount and for a device, without the journal. They touch no file system, unless it is an overlay. */
Location *locate_mount(MountTable *table, Mount *mount);
Location *locate_device(dev_t device);

/* Adds those of a set of the policy's paths that the table lacks. */
void locate_missing(Locations *locations, GHashTable *paths);
