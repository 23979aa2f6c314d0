#pragma once

/* A unit's cgroup files, on whichever hierarchy each controller is. cgroup_find() says what a place is. */

#include "unit/facts.h"
#include "unit/value.h"

#define DEFAULT_WEIGHT UINT64_C(100)
#define BFQ_WEIGHT_FILE "io.bfq.weight"

/* The mount and the file that hold a key on this host. Either may be NULL. */
const char *cgroup_key_root(const Host *host, KeyId key);
const char *cgroup_key_file(const Host *host, KeyId key);

/* Where a unit has the key, or would have it. NULL if the host has no such file. */
char *cgroup_key_path(const Host *host, const char *place, KeyId key);

/* A key's value in any cgroup below that mount. Without the file it is neutral, and the result false. */
bool cgroup_read_key(const Host *host, const char *directory, KeyId key, UnitValue *ret);

/* The memory values of a cgroup and of its ancestors; see unit/protection.h. */
GArray *cgroup_memory_levels(const Host *host, const char *cgroup);

/* Fills in, or refreshes, the facts that come from cgroup files. */
void cgroup_observe(const Host *host, const char *place, UnitFacts *facts);

/* Whether the kernel surely lacks this key's file, judged by a cgroup that always exists. */
bool cgroup_kernel_lacks(const Host *host, KeyId key);

/* Only for what systemd leaves behind or does not write. UNLIMITED removes a device's value. */
int cgroup_write_device(const Host *host, const char *place, KeyId key, dev_t device, uint64_t number);
int cgroup_write_number(const Host *host, const char *place, KeyId key, uint64_t number);
/* It also removes the devices that only the old value has. */
int cgroup_write_value(const Host *host, const char *place, KeyId key, const UnitValue *old, const UnitValue *value);
