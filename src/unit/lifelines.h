#pragma once

/* Where the units run that an operator needs to log in. */

#include "config/merge.h"
#include "disk/location.h"
#include "host/host.h"
#include "unit/facts.h"

/* The most vital that runs in the slice or below it. Looks only if one of the slice's settings depends on it. */
Lifeline lifeline_running_in(const UnitInput *input);

/* Adds an error for each value that needs force. */
void hazards_check(const Policy *policy, const Host *host, const Locations *locations, GPtrArray *findings);
