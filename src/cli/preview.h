#pragma once

/* What a policy would change on this host, worked out without the daemon, by the daemon's own planning. */

#include "cli/verbs.h"
#include "config/merge.h"
#include "disk/location.h"
#include "host/host.h"

/* Prints the changes and the findings, and returns the exit status. A NULL policy takes everything back. */
int preview(const Invocation *invocation, const Policy *policy, Host *host, Locations *locations, GPtrArray *findings);
