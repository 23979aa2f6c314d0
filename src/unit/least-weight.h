#pragma once

/* The weight of cgroups that yield. It is written for one disk, straight to the kernel: there it takes the place of
 * the weight that systemd writes, and systemd leaves it alone. A record under /run lists where it is. */

#include "host/host.h"

#define LEAST_WEIGHT 1

/* Names one cgroup on one disk and its weight there, for least_weights_set(). */
char *least_weight_entry(dev_t disk, const char *cgroup, uint64_t weight);

/* The same for the CPUs. That weight is in a file that systemd writes, so a daemon-reload wipes it. */
char *least_cpu_weight_entry(const char *cgroup);
bool least_cpu_weight_is_in(const char *cgroup);

/* Gives these entries their weights, and takes those from all others. NULL is empty. It passes over a cgroup that
 * has someone else's weight for that disk. */
void least_weights_set(const Host *host, GHashTable *entries);

bool least_weights_exist(void);
