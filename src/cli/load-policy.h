#pragma once

/* Reading and validating the config without the daemon. */

#include "config/merge.h"
#include "disk/location.h"
#include "host/host.h"

/* The host's config or, if files are given, the defaults and those. NULL if the findings hold an error. */
Policy *load_checked_policy(char *const *files, const Host *host, Locations *locations, GPtrArray *findings);
