#pragma once

#include "config/merge.h"
#include "disk/location.h"
#include "host/host.h"

/* The host's config, or the named files on top of the defaults. NULL if the findings have gained an error. */
Config *load_config(char *const *files, GPtrArray *findings);

/* Merges and checks it. NULL for a NULL config too. */
Policy *check_config(const Config *config, const Host *host, Locations *locations, GPtrArray *findings);
