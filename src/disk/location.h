#pragma once

/* From a path or a device node down to the disks beneath it. */

#include "host/host.h"
#include "host/mounts.h"

/* Never fails, but hangs on a dead mount. The dictionary holds:
 *   disks         aa{sv}: name, number and instance of each; a disk that came back has lost its limits
 *   chain         the way down, for people
 *   layers        aa{sv}: name and number of each device-mapper or md device on the way
 *   stacked       whether there is one
 *   anonymous     what kind of layer on the way issues requests without their cgroup, or ""
 *   journal       the mount point of an ext4 file system with an ordered journal on one of the disks, or ""
 *   unattributed  the path's file system if it does not charge buffered writes to cgroups, or ""
 *   mount         where the path's file system is mounted
 *   similar       for a path that does not exist, one that does and differs by a slip, or ""
 *   reason        "" if there are disks; otherwise a token, with a message */
GVariant *locate_path(const char *path);

/* The same for a path of the policy, which means what belongs on a mount point, and not the directory beneath. */
GVariant *locate_policy_path(const char *path);

/* The same for a mount. Unless that is an overlay, it touches no file system. */
GVariant *locate_mount(MountTable *table, Mount *mount);

/* Whether the device is among an answer's "disks" or "layers". */
bool location_includes(GVariant *location, const char *list, dev_t device);

/* An answer without disks. */
GVariant *location_nowhere(const char *reason, const char *message);

/* Resolves in the calling process, and remembers the answers. */
Resolver blocking_resolver_new(void);
void blocking_resolver_clear(Resolver *resolver);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Resolver, blocking_resolver_clear)
