#pragma once

/* What is protected and what is not: the conclusion from the daemon's states and the host's gaps, for status and
 * metrics. */

#include "cli/client.h"

/* Dictionaries with resource (io, memory or login), subject (a disk, for io), protected, extent, reason,
 * message and causes. */
GPtrArray *coverage_list(const Snapshot *snapshot);

void coverage_show(const GPtrArray *coverage);
