#pragma once

/* What the unit files say about the services that a policy names, as plain data. */

#include "config/store.h"

typedef struct ServiceFile {
    char *name;    /* the one behind any alias */
    char *path;    /* of its unit file or its template's; NULL if it is not installed */
    char *slice;   /* the Slice= in that file, or NULL */
    char *similar; /* if that was asked for: an installed service whose name this one just misses, or NULL */
} ServiceFile;

typedef struct Catalog {
    GHashTable *services; /* name -> ServiceFile */
    char *enablement;     /* see sliced_enablement() */
    char *self_placed;    /* the content of SELF_PLACED_FILE; never NULL */
    char *masked_slices;  /* a line for each; never NULL */
} Catalog;

/* Generators run side by side, so ours cannot see that another's unit names its own slice. The daemon can, and keeps a
 * list of those services for this boot and the next. */
#define SELF_PLACED_FILE STATE_DIR "/self-placed"

Catalog *catalog_new(void);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* Whether it is the name of a service or a template, which may have a file and aliases. */
bool target_is_service(const char *target);

/* Add the services that Units= or a header names to a set of strings. */
void sections_list_services(const GPtrArray *sections, GHashTable *names);
void config_list_services(const Config *config, GHashTable *names);

/* Reads the files of a set of services, and those of their other names and templates. */
Catalog *catalog_read(GHashTable *names);

/* The same in three steps, so that a worker can take the second. For the services in "typed", which may be NULL, it
 * also looks for a similar name. The first two return floating values. */
GVariant *catalog_order(GHashTable *names, GHashTable *typed);
GVariant *catalog_run(GVariant *order);
void catalog_fill(Catalog *catalog, GVariant *result);

/* A service that the catalog lacks has no other name and is not installed. */
const char *catalog_name(const Catalog *catalog, const char *service);
const ServiceFile *catalog_find(const Catalog *catalog, const char *service);
