#pragma once

/* YieldInPlace, with which a service's own command has that service yield the CPUs. SCHED_IDLE counts only among the
 * processes of one cgroup, once the cpu controller is on. */

#include "daemon/api/subsystems.h"

typedef struct InPlace InPlace;

InPlace *in_place_new(const Subsystems *all);
void in_place_free(InPlace *in_place);

int in_place_serve(InPlace *in_place, sd_bus_message *message, sd_bus_error *error);
