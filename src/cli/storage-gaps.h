#pragma once

/* The gaps on the way from a file to a disk: file systems and stacked devices. */

#include "cli/gap.h"
#include "host/host.h"

/* Takes the reports of all disks. */
void storage_gaps_find(GPtrArray *gaps, const Host *host, const GPtrArray *disks);
