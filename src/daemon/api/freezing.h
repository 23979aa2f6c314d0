#pragma once

/* Freeze, Thaw and KillImminent. The target is a parsed name, and the caller has been authorised. */

#include "daemon/api/subsystems.h"

int freezing_serve_freeze(const Subsystems *all, sd_bus_message *call, const char *target, uint64_t usec,
                          sd_bus_error *error);
int freezing_serve_thaw(const Subsystems *all, sd_bus_message *call, const char *target);

void freezing_signal_kill(sd_bus *bus, const char *unit, const char *cgroup, uint64_t usec);
