#pragma once

#include "unit/facts.h"
#include "unit/job.h"
#include "unit/plan.h"

/* Carries out a unit's plan, and refreshes the facts that only systemd can tell. The order of the steps makes a crash
 * between any two of them harmless. All three arguments have to outlast the task. */
Task unit_apply_task(const UnitInput *input, UnitFacts *facts, const UnitPlan *plan);
