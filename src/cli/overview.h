#pragma once

/* "slicectl status" on one screen, or on one line. */

#include "cli/client.h"

typedef struct Overview {
    const Snapshot *snapshot;
    const GPtrArray *coverage, *episodes, *frozen; /* of dictionaries; the episodes are those of the last day */
} Overview;

void overview_print(const Overview *overview);

void overview_print_brief(const Overview *overview);

/* Why a host has no overview. */
typedef enum Absence {
    ABSENCE_NOT_RUNNING,
    ABSENCE_NO_ANSWER
} Absence;

void overview_print_brief_absence(Absence absence);
