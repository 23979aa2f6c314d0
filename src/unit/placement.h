#pragma once

/* Which service goes in which slice. The generator writes it as Slice= drop-ins, which take hold at a unit's next
 * start. */

#include "base/bus-util.h"
#include "config/merge.h"

#define DROP_IN_NAME "00-sliced.conf"

typedef struct Assignment {
    char *service; /* with aliases resolved */
    char *slice;
    Setting *source;
} Assignment;

/* A table from service to Assignment. Two names of one service in two slices of one layer give an error. */
GHashTable *assignments_from_policy(const Policy *policy, GPtrArray *findings);

/* The daemon leaves its assignments for the generator, so that a daemon-reload does not pick up a config that is only
 * half edited. Loading gives NULL before the daemon's first start. */
int assignments_save(const Policy *policy, char **error);
Policy *assignments_load(void);

/* A table from service to slice: the drop-ins that should exist now. It leaves out services whose unit file names a
 * slice, and is empty unless sliced is enabled and not released. */
GHashTable *placement_wanted(GHashTable *assignments);

/* The same as if sliced were enabled and not released. */
GHashTable *placement_once_enabled(GHashTable *assignments);

/* The drop-ins that do exist. */
GHashTable *placement_generated(void);

/* Whether the generator has to run. */
bool placement_is_out_of_date(GHashTable *assignments);

/* Generators run side by side, so ours cannot see that another's unit names its own slice. The daemon can, and leaves a
 * list of those for this boot and the next. Returns whether the list has changed. */
bool placement_note_generated_units(GHashTable *assignments);

int placement_write(GHashTable *placement, const char *directory, char **error);

/* Adds a row for each installed service on which the two differ, unless changes is NULL. Returns whether any differ. */
bool placement_compare(GHashTable *from, GHashTable *to, GPtrArray *changes);

/* Asks systemd where a slice's assigned services are. An array of dictionaries. */
GPtrArray *members_report(sd_bus *bus, const char *slice, GHashTable *assignments);
