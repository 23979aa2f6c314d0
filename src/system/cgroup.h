#pragma once

/* A slice's files on cgroup v2. */

#include "policy/slice-plan.h"

/* The slice's directory. Returns whether it exists; if not, the path is where it would appear. Needs a cgroup root. */
bool cgroup_find(const Host *host, const char *slice, char **ret_directory);

/* Fills in, or refreshes, the facts that come from cgroup files. */
void cgroup_observe(const Host *host, const char *slice, SliceFacts *facts);

/* Whether the kernel surely lacks this key's file, judged by a cgroup that always exists. */
bool cgroup_kernel_lacks(const Host *host, KeyId key);

/* Writes one device's value of a per-device key; UNLIMITED removes it. Only for what systemd leaves behind. */
int cgroup_write_device(const Host *host, const char *slice, KeyId key, dev_t device, uint64_t number);

/* The rate at which IOCost runs a disk now, in hundredths of a percent, or 0 if it is off. */
uint64_t cgroup_disk_vrate(const Host *host, const char *device_number);

/* Reads the MAJOR:MINOR at the start of a line, and returns what follows, or NULL. */
const char *parse_device_number(const char *line, dev_t *ret);
