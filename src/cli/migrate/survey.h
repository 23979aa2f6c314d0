#pragma once

/* What on this host depends on cgroup v1. */

#include "host/host.h"

/* For a unified hierarchy: old runtimes, old settings and other users of the v1 mounts, as warnings. */
void survey_for_unified(const Host *host, GPtrArray *findings);

/* For io and memory alone: each limit that nothing would enforce any more, as an error. */
void survey_lapsing_limits(const Host *host, GPtrArray *findings);

/* For both: a mount that would stop the boot is an error. */
void survey_boot_files(GPtrArray *findings);
