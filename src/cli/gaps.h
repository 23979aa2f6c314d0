#pragma once

/* The one list of gaps by which status, metrics and doctor all judge. Making it needs no privileges, and waits for no
 * disk and no mount. */

#include "cli/gap.h"
#include "host/host.h"

/* Takes the reports of all disks, and the daemon's own report if there is one. Returns an array of Gap. */
GPtrArray *gaps_find(const Host *host, const GPtrArray *disks, GVariant *manager);

/* The commands that bring the swap up to what is advised, or NULL if none more is advised. */
char *advise_more_swap(const Host *host);
