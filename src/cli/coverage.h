#pragma once

/* What is protected and what is not: the conclusion from all of the daemon's states, for status and metrics. */

#include "cli/client.h"

/* Dictionaries with resource (io, memory or login), subject (a disk, for io), protected, reason and message. */
GPtrArray *coverage_list(const Snapshot *snapshot);

void coverage_show(const GPtrArray *coverage);
