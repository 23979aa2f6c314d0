#pragma once

/* Finds contradictions and doubtful values in a merged policy. */

#include "config/merge.h"
#include "disk/location.h"
#include "host/host.h"

/* Finds contradictions (errors) and doubtful values (warnings). Without locations, paths are not compared. */
void policy_check(const Policy *policy, const Host *host, const Locations *locations, GPtrArray *findings);

/* Warns of protection that an ancestor voids. For a policy in force, the kernel's values tell better. */
void policy_check_ancestors(const Policy *policy, const Host *host, GPtrArray *findings);
