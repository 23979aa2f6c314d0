#pragma once

/* What is known of one unit before its plan is made. */

#include "config/merge.h"
#include "unit/value.h"

typedef enum Presence {
    KERNEL_ABSENT,  /* no cgroup, or the controller is off in it */
    KERNEL_LACKS,   /* the controller is on and has no such file */
    KERNEL_PRESENT, /* for the ManagedOOM keys: systemd's value */
} Presence;

typedef struct KeyFacts {
    bool recorded;
    char *own_file;
    UnitValue own;
    char *foreign_file; /* the last that sets the key */
    bool foreign_understood;
    bool written_directly; /* that file is the kernel's, and a runtime or the administrator has written it */
    char *direct_line;     /* the first in it */
    UnitValue foreign;
    Presence presence;
    UnitValue kernel;
} KeyFacts;

/* What an operator needs to get into the host, the most vital last. */
typedef enum Lifeline {
    LIFELINE_NONE,
    LIFELINE_LOGINS,
    LIFELINE_SLICED,
    LIFELINE_JOURNAL,
    LIFELINE_BUS,
    LIFELINE_SSH,
    N_LIFELINES,
} Lifeline;

typedef struct UnitFacts {
    char *cgroup;   /* below the cgroup root; NULL if it does not exist */
    bool active;    /* for a service or scope: it has a cgroup too */
    bool exited;    /* it is a service that counts as active without one */
    bool forgotten; /* systemd holds no values for it, so there is nothing to take back but files */
    bool has_files;
    bool populated;
    bool io_below; /* its units get the io controller */
    bool anchored;
    bool is_stopping; /* known only of a slice that has lost its anchor */
    bool frozen;
    Lifeline lifeline;      /* that runs in it, if a setting depends on that */
    uint64_t memory_pinned; /* its use, less the caches that the kernel can drop */
    uint64_t bfq_weight;
    GArray *memory_levels;
    KeyFacts keys[N_PROPERTY_KEYS];
} UnitFacts;

void unit_facts_clear(UnitFacts *facts);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UnitFacts, unit_facts_clear)

/* What a unit's plan is made from, besides its facts. */
typedef struct UnitInput {
    const char *name;
    const GPtrArray *settings; /* NULL: take everything back */
    const Host *host;
    const Locations *locations;
    const Policy *policy; /* that the settings are from */
    bool split;           /* its units have to share the disks by their weights, even if it has none itself */
    const char *cgroup;   /* of a service or scope; NULL while it has none */
    bool passive;         /* it is never started, and gets its values once someone else has done that */
    bool container;
    bool newborn; /* it has started under these settings, so its limits apply whatever it uses by now */
} UnitInput;

/* See cgroup_find(). */
static inline const char *unit_place(const UnitInput *input) {
    return input->cgroup ? input->cgroup : input->name;
}
