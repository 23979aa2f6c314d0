#pragma once

/* The metrics that come from the counters of cgroups. */

#include "cli/client.h"
#include "cli/prometheus.h"
#include "host/host.h"

/* For the report of a running slice of the policy. */
void metrics_add_slice(Metrics *out, const Host *host, GVariant *slice, const GPtrArray *disks);

/* For services, containers and pods, up to a fixed number of them. */
void metrics_add_units(Metrics *out, const Host *host, const Snapshot *snapshot);
