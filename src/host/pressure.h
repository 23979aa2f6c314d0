#pragma once

/* Pressure stall information. */

#include "host/host.h"

extern const char *const pressure_resources[];

/* The file for a slice, or for the host if that is NULL. NULL if the slice has no cgroup. */
char *pressure_file(const Host *host, const char *slice, const char *resource);

/* some-avg10, some-avg60, some-avg300 (d, percent) and some-total (t, microseconds); the same for full. */
int pressure_read(const char *file, GVariant **ret);

/* Returns a descriptor that reports EPOLLPRI. The kind is "some" or "full". */
int pressure_open_trigger(const char *file, const char *kind, uint64_t threshold_usec, uint64_t window_usec);
