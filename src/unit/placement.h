#pragma once

/* Which service goes in which slice. The generator writes it as Slice= drop-ins, which take hold at a unit's next
 * start. */

#include "config/merge.h"
#include "unit/catalog.h"

#define DROP_IN_NAME "00-sliced.conf"

typedef struct Assignment {
    char *service; /* with aliases resolved */
    char *slice;
    Setting *source;
} Assignment;

/* Why a Slice= drop-in would keep a service from starting, or NULL. */
char *placement_describe_obstacle(const Catalog *catalog, const char *slice);

/* A table from service to Assignment. Two names of one service in two slices of one layer give an error. */
GHashTable *assignments_from_policy(const Policy *policy, const Catalog *catalog, GPtrArray *findings);

/* The daemon leaves its assignments for the generator, so that a daemon-reload does not pick up a config that is only
 * half edited. Loading gives NULL before the daemon's first start. */
int assignments_save(const Policy *policy, GHashTable *assignments, char **error);
Policy *assignments_load(void);
/* The generator then reads the config. */
void assignments_forget(void);

/* A table from service to slice: the drop-ins that should exist now. It leaves out services whose unit file names a
 * slice and those that could not start in theirs, and is empty unless sliced is enabled, protects and is not released.
 */
GHashTable *placement_wanted(const Policy *policy, GHashTable *assignments, const Catalog *catalog);

/* The same as if all of that held. */
GHashTable *placement_once_enabled(GHashTable *assignments, const Catalog *catalog);

/* The drop-ins that do exist. */
GHashTable *placement_generated(void);

/* Whether the generator has to run. */
bool placement_is_out_of_date(const Policy *policy, GHashTable *assignments, const Catalog *catalog);

/* What SELF_PLACED_FILE should hold. */
char *placement_list_self_placed(GHashTable *assignments, const Catalog *catalog);

int placement_write(GHashTable *placement, const char *directory, char **error);

/* Adds a change for each installed service on which the two differ. */
void placement_list_changes(GHashTable *from, GHashTable *to, const Catalog *catalog, GPtrArray *changes);
