#pragma once

#include "unit/status.h"

/* The status of a target, from its settings and the UnitStatus of each unit that it stands for. Each setting is
 * reported as it is in the running unit where it fares worst. The result borrows the name. */
UnitStatus target_summarize(const char *name, const GPtrArray *settings, const GPtrArray *units, Reason restraint);
