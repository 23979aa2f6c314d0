#pragma once

/* The system's units that have a cgroup now, as plain data. The cgroup tree tells that without asking systemd or a
 * container runtime. */

#include "host/host.h"

typedef struct Resident {
    char *unit, *cgroup;
    char *container; /* its name as a target, with the prefix; NULL unless it is a container or a virtual machine of
                        known name */
} Resident;

/* A table from a unit's name to its Resident. */
typedef GHashTable Roster;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, g_hash_table_unref)

Roster *roster_new(void);

static inline Resident *roster_find(const Roster *roster, const char *unit) {
    return g_hash_table_lookup((Roster *)roster, unit);
}

/* Returns the new resident. That is NULL if the cgroup is no unit's, is known, or is what a unit has left behind in
 * another slice. */
Resident *roster_admit(Roster *roster, const Host *host, const char *cgroup);

/* For programs without a loop: walks the tree, and looks up the containers' names. */
Roster *roster_scan(const Host *host);

/* What people call a unit: a container's name as a target, and otherwise its own. */
const char *roster_title(const Roster *roster, const char *unit);
