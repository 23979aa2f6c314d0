#pragma once

/* systemd's unit files, read from the disk. The generator may not ask systemd. */

#include "config/syntax.h"

/* The assignments in one section of a unit file or drop-in, as an array of Line. Empty if there is no such file. */
GPtrArray *unit_file_read(const char *path, const char *section);

/* The last Slice= of a service's file, or NULL. */
char *unit_file_slice(const char *path);

/* The name behind an alias, or the name itself. */
char *service_canonical_name(const char *service);

/* The service's unit file, or its template's, or NULL. */
char *service_find_file(const char *service);

/* Whether some target wants sliced.service, and it is not masked. */
bool sliced_is_enabled(void);
