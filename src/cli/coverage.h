#pragma once

/* What is protected and what is not: the conclusion from the daemon's states and the host's gaps, for status and
 * metrics. */

#include "cli/client.h"

/* Dictionaries with resource (io, memory or login), subject (a disk, for io), protected, extent, reason,
 * message and causes. */
GPtrArray *coverage_list(const Snapshot *snapshot);

/* One entry for all disks that read alike, with the verdict in words as "text". */
GPtrArray *coverage_sum_up(const GPtrArray *coverage, unsigned most_disks);
/* Not yet translated. */
const char *coverage_label(GVariant *entry);

/* With the causes and their fixes. */
void coverage_show(const GPtrArray *coverage);
