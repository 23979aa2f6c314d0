#pragma once

/* Calls to systemd that wait for the answer. They are for slicectl and for what runs after the daemon has stopped. */

#include "base/basics.h"
#include "base/bus-util.h"

/* The interface is "Unit", "Service", "Slice" or "Scope". */
int systemd_get(sd_bus *bus, const char *unit, const char *interface, const char *property, GVariant **ret,
                char **error);

/* "" if it cannot be had. */
char *systemd_get_string(sd_bus *bus, const char *unit, const char *interface, const char *property);

/* Takes the floating arguments of StartTransientUnit. */
int systemd_start_transient(sd_bus *bus, GVariant *arguments, char **error);

/* Runs a command once, at a time on CLOCK_MONOTONIC, as NAME.timer and NAME.service. A timer of that name counts as
 * started. */
int systemd_start_timer(sd_bus *bus, const char *name, uint64_t when, const char *const *command, char **error);

/* A restart is no stop job. */
bool systemd_has_stop_job(sd_bus *bus, const char *unit);

bool systemd_is_shutting_down(sd_bus *bus);
