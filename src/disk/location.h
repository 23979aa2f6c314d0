#pragma once

/* The disks beneath a path, as plain data. disk/locate.h finds them. */

#include <sys/types.h>

#include "base/reason.h"

typedef struct BlockDevice {
    char *name;
    dev_t number;
    uint64_t instance; /* a disk that has come back has lost its limits */
} BlockDevice;

/* A counted reference. Text that does not apply is NULL. */
typedef struct Location {
    GPtrArray *disks;  /* of BlockDevice, by name */
    GPtrArray *layers; /* the same, for each device-mapper or md device on the way */
    char *chain;       /* the way down, for people */
    char *mount;       /* where the path's file system is mounted */

    char *journal;      /* the mount point of an ext4 file system with an ordered journal on one of the disks */
    char *unattributed; /* the path's file system, if it does not charge buffered writes to cgroups */

    /* If there are no disks. */
    Reason reason;
    char *message;
    char *similar; /* for a path that does not exist, one that does and differs by a slip */
} Location;

Location *location_new(void);
Location *location_nowhere(Reason reason, const char *message);
void location_unref(Location *location);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Location, location_unref)

void block_devices_add(GPtrArray *devices, const char *name, dev_t number, uint64_t instance);
bool block_devices_contain(const GPtrArray *devices, dev_t number);

/* As a disk or as a layer. */
bool location_includes(const Location *location, dev_t device);

/* For the way back from a worker. Packing gives a floating reference. */
GVariant *location_pack(const Location *location);
Location *location_unpack(GVariant *packed);
bool location_equal(const Location *a, const Location *b);

/* A table from path to Location. A path that it lacks has not been resolved yet, and NULL lacks them all. */
typedef GHashTable Locations;

Locations *locations_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Locations, g_hash_table_unref)

/* A table of its own with what is known now of a set of paths. */
Locations *locations_select(const Locations *locations, GHashTable *paths);

static inline const Location *locations_find(const Locations *locations, const char *path) {
    return locations ? g_hash_table_lookup((Locations *)locations, path) : NULL;
}

/* NULL, which is an empty array, for a path that has not been resolved. */
static inline const GPtrArray *locations_find_disks(const Locations *locations, const char *path) {
    const Location *location = locations_find(locations, path);
    return location ? location->disks : NULL;
}
