#pragma once

/* Observes and changes a container that systemd knows nothing of; see unit_is_lxc(). Its values are in the kernel
 * alone. One is ours while it matches our record, and any other that is not neutral is the runtime's. */

#include "unit/job.h"
#include "unit/plan.h"

/* These stand in for unit_observe_task() and unit_apply_task(). */
Task lxc_observe_task(const UnitInput *input, UnitFacts *ret);
Task lxc_apply_task(const UnitInput *input, UnitFacts *facts, const UnitPlan *plan);
