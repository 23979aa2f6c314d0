#pragma once

/* Where a slice's assigned services really run. */

#include "base/reason.h"
#include "unit/catalog.h"
#include "unit/job.h"

typedef struct MembersInput {
    const char *slice;
    GHashTable *assignments;
    const Catalog *catalog;
    Reason restraint; /* see policy_restraint() */
} MembersInput;

/* Asks systemd, and on success replaces the result with an array of SettingStatus. The slice's name and the catalog
 * have to outlast the task. */
Task members_task(const MembersInput *input, GPtrArray **ret);
