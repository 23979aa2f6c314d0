#pragma once

/* cgroup.subtree_control on the v2 mount of a hybrid host, where systemd leaves it alone. */

#include "host/host.h"

/* Gives io and memory to the slice's children, and so to the slice and its ancestors. Always both: buffered writes are
 * charged through the memory cgroup, and IOCost does not throttle what is charged to an inner node. */
int controllers_enable_below(const Host *host, const char *slice, char **error);

/* Takes back what we have enabled and no slice's record needs any more. */
void controllers_disable_unused(const Host *host);
