#pragma once

/* Follows systemd's reloads, and asks for one when the generator has to run. */

#include "daemon/manager.h"

int systemd_link_start(Manager *manager);

/* After the policy or the unit files have changed. */
void systemd_link_update_assignments(Manager *manager);

void systemd_link_reconcile(Manager *manager);
bool systemd_link_busy(const Manager *manager);
