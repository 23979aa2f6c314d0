#pragma once

#include "config/merge.h"
#include "disk/location.h"
#include "host/host.h"
#include "unit/catalog.h"

/* Loads all layers as they apply at start-up: where the files are broken or contradict themselves, the last good copy
 * stands in, and the findings say why. Without a copy that can be read, the good lines of the files apply. */
Config *config_load_for_startup(const Host *host, GPtrArray *findings);
/* The same as a policy, for a caller that leaves the findings to the daemon. */
Policy *policy_load_quietly(const Host *host);

/* What a policy is checked against. Without locations, paths are not compared. */
typedef struct CheckInput {
    const Host *host;
    const Locations *locations;
    const Catalog *catalog;
} CheckInput;

/* Adds the paths that the checks of a config need to a set of strings. */
void config_list_paths(const Config *config, const Host *host, GHashTable *paths);
Catalog *policy_read_catalog(const Policy *policy);

/* Runs all checks of a policy. */
void policy_validate(const Policy *policy, const CheckInput *input, GPtrArray *findings);

/* Adds the errors that a config would have, and the old one would not, once its runtime settings are gone. */
void config_check_lasting(const Config *config, const Config *old, const CheckInput *input, GPtrArray *findings);

/* Drops the temporary settings whose time is up, logs each, and saves the rest. */
void config_expire(Config *config);
