#pragma once

/* systemd's unit files, read from the disk. The generator may not ask systemd. */

#include "base/basics.h"

/* Where systemd stores properties that are set for this boot, and for good. */
#define RUNTIME_CONTROL_DIR "/run/systemd/system.control"
#define PERSISTENT_CONTROL_DIR "/etc/systemd/system.control"
#define TRANSIENT_DIR "/run/systemd/transient"
#define GENERATOR_DIR "/run/systemd/generator"

#define OWN_SERVICE "sliced.service"

/* Where systemd looks for unit files, in its order. */
extern const char *const unit_directories[];
/* The first entry of this name in those, and where it points if it is a link. */
char *unit_file_find(const char *name, char **ret_link);

/* Whether that entry is a link to /dev/null, or an empty file. */
bool unit_is_masked(const char *unit);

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
