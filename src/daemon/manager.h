#pragma once

/* Creates the subsystems and connects them. Each owns its state, calls only those below it, and reports upwards
 * through callbacks that end here. docs/architecture.md shows the whole. */

#include "base/basics.h"
#include "base/bus-util.h"
#include "loop/timer.h"

typedef struct Manager Manager;

Manager *manager_new(sd_event *event, sd_bus *bus);
void manager_free(Manager *manager);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manager, manager_free)

/* Loads the policy and starts to apply it. The bus name and READY=1 follow once it is in force. */
int manager_start(Manager *manager);

void manager_reload(Manager *manager);
