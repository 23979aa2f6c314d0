#pragma once

/* Pressure stall information. */

#include "policy/host.h"

extern const char *const pressure_resources[];

/* The file for a slice, or for the host if that is NULL. NULL if the slice has no cgroup. */
char *psi_file(const Host *host, const char *slice, const char *resource);

/* some-avg10, some-avg60, some-avg300 (d, percent) and some-total (t, microseconds); the same for full. */
int psi_read(const char *file, GVariant **ret);

/* Returns a descriptor that reports EPOLLPRI. The kind is "some" or "full". */
int psi_open_trigger(const char *file, const char *kind, uint64_t threshold_usec, uint64_t window_usec);
