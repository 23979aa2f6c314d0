#pragma once

/* The manager's State, Reasons and Findings, for the bus, systemd and the journal. */

#include "daemon/manager.h"

void status_update(Manager *manager);

/* The findings about the policy in force. They stay the manager's. */
const GPtrArray *status_policy_findings(Manager *manager);
