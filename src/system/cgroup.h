#pragma once

/* A slice's cgroup files, on whichever hierarchy each controller is. */

#include "policy/slice-plan.h"

#define DEFAULT_WEIGHT UINT64_C(100)
#define BFQ_WEIGHT_FILE "io.bfq.weight"

/* The slice's directory below a hierarchy's mount. Returns whether it exists; if not, the path is where it would
 * appear. */
bool cgroup_find(const char *root, const char *slice, char **ret_directory);

/* The mount and the file that hold a key on this host. Either may be NULL. */
const char *cgroup_key_root(const Host *host, KeyId key);
const char *cgroup_key_file(const Host *host, KeyId key);

/* Where a slice has the key, or would have it. NULL if the host has no such file. */
char *cgroup_key_path(const Host *host, const char *slice, KeyId key);

/* A key's value in any cgroup below that mount. Without the file it is neutral, and the result false. */
bool cgroup_read_key(const Host *host, const char *directory, KeyId key, Target *ret);

/* A file that holds one number, or "max". */
uint64_t cgroup_read_limit(const char *directory, const char *file, uint64_t otherwise);

/* The memory values of a cgroup and of its ancestors; see policy/protection.h. */
GArray *cgroup_memory_levels(const Host *host, const char *cgroup);

/* Fills in, or refreshes, the facts that come from cgroup files. */
void cgroup_observe(const Host *host, const char *slice, SliceFacts *facts);

/* Whether the kernel surely lacks this key's file, judged by a cgroup that always exists. */
bool cgroup_kernel_lacks(const Host *host, KeyId key);

/* Only for what systemd leaves behind or does not write. UNLIMITED removes a device's value. */
int cgroup_write_device(const Host *host, const char *slice, KeyId key, dev_t device, uint64_t number);
int cgroup_write_number(const Host *host, const char *slice, KeyId key, uint64_t number);

/* Reads the MAJOR:MINOR at the start of a line, and returns what follows, or NULL. */
const char *parse_device_number(const char *line, dev_t *ret);
