#pragma once

/* Calls to the service manager. */

#include "base/bus-util.h"
#include "unit/value.h"

#define SYSTEMD_BUS_NAME "org.freedesktop.systemd1"
#define SYSTEMD_PATH "/org/freedesktop/systemd1"
#define SYSTEMD_MANAGER SYSTEMD_BUS_NAME ".Manager"
#define OOMD_BUS_NAME "org.freedesktop.oom1"

/* The interface is "Unit", "Service", "Slice" or "Scope". */
int systemd_get(sd_bus *bus, const char *unit, const char *interface, const char *property, GVariant **ret,
                char **error);

/* "" if it cannot be had. */
char *systemd_get_string(sd_bus *bus, const char *unit, const char *interface, const char *property);

/* The unit file and the drop-ins that systemd has loaded, in the order in which they apply. */
int systemd_list_unit_files(sd_bus *bus, const char *unit, GPtrArray **ret, char **error);

/* The loaded instances of a template. */
GPtrArray *systemd_list_instances(sd_bus *bus, const char *template);

/* Sets, for this boot, each key that has a value. */
int systemd_set_properties(sd_bus *bus, const char *unit, const UnitValue *const values[N_PROPERTY_KEYS], char **error);

/* One of the ManagedOOM keys, which no kernel file shows. */
int systemd_get_oom_value(sd_bus *bus, const char *unit, KeyId key, uint64_t *ret);

int systemd_start_slice(sd_bus *bus, const char *slice, char **error);

/* Takes the floating arguments of StartTransientUnit. */
int systemd_start_transient(sd_bus *bus, GVariant *arguments, char **error);

/* Runs a command once, at a time on CLOCK_MONOTONIC, as NAME.timer and NAME.service. A timer of that name counts as
 * started. */
int systemd_start_timer(sd_bus *bus, const char *name, uint64_t when, const char *const *command, char **error);

/* A restart is no stop job. */
bool systemd_has_stop_job(sd_bus *bus, const char *unit);
bool systemd_is_shutting_down(sd_bus *bus);

/* systemd enables the io controller for a slice's units only if one of them asks for it. The anchor is that unit: a
 * service that has ended and holds no process. A slice would not do, as user-*.slice stops when nothing needs it. */
int systemd_add_anchor(sd_bus *bus, const char *slice, char **error);
int systemd_remove_anchor(sd_bus *bus, const char *slice, char **error);

/* After a release. systemd 257 can leave the io controller on at the root, with no unit asking for it, until a unit
 * starts there. */
void systemd_drop_unused_controllers(sd_bus *bus);
