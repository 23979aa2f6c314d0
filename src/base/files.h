#pragma once

/* File access under a movable root. Paths are the host's own; $SLICED_ROOT, if set, is put before them. */

#include "base/basics.h"

#define FILE_SIZE_MAX ((size_t)4 << 20)

#define RUNTIME_DIR "/run/sliced"
#define STATE_DIR "/var/lib/sliced"

const char *root_directory(void);
char *rooted(const char *path);

bool file_exists(const char *path);

/* Reads to the end. The result ends with a NUL that the size leaves out. -EFBIG past FILE_SIZE_MAX. */
int fd_read_all(int fd, char **ret, size_t *ret_size);

/* Regular files only, so that a FIFO cannot block the caller. /dev/null counts as empty. */
int file_read(const char *path, char **ret, size_t *ret_size);

/* The file directory/name without surrounding white space, or NULL. With a NULL name, the first is the whole path. */
char *attribute_read(const char *directory, const char *name);

/* The number at the start of such a file. */
uint64_t attribute_number(const char *directory, const char *name, uint64_t otherwise);

/* One write() to a file that the kernel provides. Never creates it. */
int attribute_write(const char *directory, const char *name, const char *text);

/* Replaces a file in one step, making its directory if need be. A link is written through. Outside /run this waits
 * until the text is on the disk. A crash can leave a file beside it, with a dot and six characters added to the name.
 */
int file_replace(const char *path, const char *text);

/* The same, unless the file holds that text already. -EFBIG for a text that could not be read back. */
int file_update(const char *path, const char *text);

/* A file that is already gone counts as removed. */
int file_remove(const char *path);
void directory_remove_if_empty(const char *path);

/* Makes the file if need be. Returns a descriptor that holds the lock, or -EBUSY. */
int file_lock(const char *path, uint64_t patience_usec);

/* The names in a directory, sorted, without hidden ones. Empty if there is no such directory. */
GPtrArray *directory_list(const char *path);

/* Follows all links. */
int path_canonical(const char *path, char **ret);

/* The last component, without a copy. */
const char *path_name(const char *path);
bool path_is_within(const char *path, const char *directory);
