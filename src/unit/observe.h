#pragma once

/* Gathers a slice's facts and carries out its plan. */

#include "base/bus-util.h"
#include "unit/plan.h"

/* Changes nothing. On failure the facts hold only what the kernel shows, and must not be acted on. */
int unit_observe(sd_bus *bus, const UnitInput *input, UnitFacts *ret, char **error);

int unit_apply(sd_bus *bus, const UnitInput *input, const UnitFacts *facts, const UnitPlan *plan, char **error);

/* Refreshes what is in force, after the plan was applied. */
void unit_read_back(sd_bus *bus, const UnitInput *input, UnitFacts *facts);

/* A dry run: appends what would change, and returns the settings' report. */
int unit_predict(sd_bus *bus, const UnitInput *input, GPtrArray *changes, GPtrArray **ret_settings, char **error);
