#pragma once

/* Kills by the kernel's OOM killer. A unit's counters go with its cgroup, so only the kernel's log knows of them all.
 */

#include "base/basics.h"

#define KILLS_MAX 32

/* How many there have been since the boot. */
uint64_t kills_count(void);

/* For a worker: the first KILLS_MAX that the journal has from after a time on CLOCK_MONOTONIC. It is an a(ttssss) of
 * both clocks' times, the cgroup that has lost the process, the cgroup whose limit was reached or "", and the process's
 * name and user. */
GVariant *kills_read(GVariant *since);

/* One of the kernel's messages as an (ssss), or NULL if it tells of no kill. */
GVariant *kill_parse(const char *message);
