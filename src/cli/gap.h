#pragma once

/* A gap is something about a host that defeats a protection although sliced's settings are in force. */

#include "base/reason.h"

/* How far a protection holds. The best comes first. */
typedef enum Extent {
    EXTENT_FULL,
    EXTENT_PARTIAL,
    EXTENT_NONE,
} Extent;

typedef struct Gap {
    Reason reason;
    Severity severity;
    char *subject; /* a mount point, a device or a cgroup; NULL for the host */
    char *message, *evidence, *fix;

    /* What it leaves of each protection. */
    Extent memory, login;
    GHashTable *disks;    /* a disk's name -> Extent */
    const char *diskless; /* stands in for the disk's name, if a file system lies on none that is known */
} Gap;

GPtrArray *gaps_new(void);

/* The gap gets its reason's severity. The caller fills in the rest. */
Gap *gaps_add(GPtrArray *gaps, Reason reason, const char *subject, const char *format, ...) G_GNUC_PRINTF(4, 5);

bool gaps_contain(const GPtrArray *gaps, Reason reason);

void gap_set_disk(Gap *gap, const char *disk, Extent extent);
Extent gap_on_disk(const Gap *gap, const char *disk);
/* Also where the protection holds in full, but at a cost that its fix would save. */
bool gap_is_on_disk(const Gap *gap, const char *disk);
