#pragma once

#include "base/basics.h"

/* What the daemon is doing on a disk, as a sentence without the disk's name. It is NULL if the daemon is only watching,
 * does not run, or is slow to answer: top has to work on a host where the bus does not. */
char *activity_of_disk(const char *name);

/* The open incidents in which it holds a unit back on the CPUs or in the cache. The list is empty in the same cases. */
GPtrArray *activity_beyond_disks(void);
