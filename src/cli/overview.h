#pragma once

/* "slicectl status" on one screen, or on one line. */

#include "cli/client.h"

typedef struct Overview {
    const Snapshot *snapshot;
    const GPtrArray *coverage, *episodes, *frozen; /* of dictionaries; the episodes are those of the last day */
} Overview;

void overview_print(const Overview *overview);

/* NULL says that the daemon is not running. */
void overview_print_brief(const Overview *overview);
