#pragma once

/* Values that could lock the operator out. They apply only with force, wherever they come from. */

#include "unit/plan.h"

/* What the unit of this name is to an operator who needs to log in. */
Lifeline lifeline_of(const char *unit);

/* Whether a login could not work under this value. It matters only where something needs one to. */
bool setting_starves(const Setting *setting, const Host *host);

/* Why the setting needs force, or NULL. "running" is what runs in the slice now; the policy tells what will. */
char *hazard_describe(const UnitInput *input, const Setting *setting, Lifeline running);

/* Whether that cannot be told yet, since the disks beneath the system's directories are not known. */
bool hazard_awaits_paths(const UnitInput *input, const Setting *setting, Lifeline running);

/* Whether a new MemoryHigh or MemoryMax leaves too little room above what the slice cannot give back. */
bool limit_is_below_use(KeyId key, uint64_t limit, const UnitFacts *facts);
