#pragma once

/* systemd's unit files, read from the disk. The generator may not ask systemd. */

#include "config/syntax.h"

/* Where systemd stores properties that are set for this boot, and for good. */
#define RUNTIME_CONTROL_DIR "/run/systemd/system.control"
#define PERSISTENT_CONTROL_DIR "/etc/systemd/system.control"
#define TRANSIENT_DIR "/run/systemd/transient"
#define GENERATOR_DIR "/run/systemd/generator"

#define OWN_SERVICE "sliced.service"

/* The assignments in one section of a unit file or drop-in, or in all if that is NULL, as an array of Line. Empty if
 * there is no such file. */
GPtrArray *unit_file_read(const char *path, const char *section);

/* The last Slice= of a service's file, or NULL. */
char *unit_file_slice(const char *path);

/* The name behind an alias, or the name itself. */
char *service_canonical_name(const char *service);

/* The service's unit file, or its template's, or NULL. */
char *service_find_file(const char *service);

/* An installed service whose name this one just misses, or NULL. */
char *service_similar_name(const char *service);

/* Whether a package or a generator owns the file, so that an edit would not last. */
bool unit_file_is_provided(const char *path);

/* What to do about a key that this file sets, as part of a sentence. */
char *unit_file_advise(const char *path, const char *unit, const char *key);

/* Every unit file and drop-in that can hold resource settings, each once. */
GPtrArray *unit_files_list(void);

/* The unit that such a file is for. */
char *unit_file_owner(const char *path);

/* Whether some target wants sliced.service, and it is not masked. */
bool sliced_is_enabled(void);

/* A word that is new each time that it is enabled. NULL while it is not. */
char *sliced_enablement(void);
