#pragma once

/* What the daemon keeps frozen. */

#include "base/bus-util.h"

/* Of dictionaries; empty if the daemon does not tell. */
GPtrArray *frozen_fetch(sd_bus *bus);

/* A line for each. */
char *frozen_describe(GVariant *entry);
void frozen_show(const GPtrArray *frozen);
