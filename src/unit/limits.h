#pragma once

/* Where any cgroup stands against the others, by what the kernel holds for it and for its ancestors. */

#include "host/host.h"

/* The tightest limit of one key. */
typedef struct Limit {
    uint64_t number;    /* UNLIMITED if there is none */
    const char *cgroup; /* that sets it; interned */
} Limit;

/* The device counts only for a per-device key. */
Limit cgroup_tightest_limit(const Host *host, const char *cgroup, KeyId key, dev_t device);

/* A cgroup's own weight on a disk, from io.weight or one of BFQ's files. 0 without the file. */
uint64_t cgroup_io_weight(const char *directory, const char *file, dev_t device);

/* The share of a disk that is left while everything that runs wants all of it. A dictionary:
 *   percent   d
 *   group     the cgroup that has that share: the given one, or the nearest ancestor with the io controller
 *   levels    aa{sv}, from the top: cgroup, weight, and total, the weights of it and its running siblings */
GVariant *cgroup_disk_share(const Host *host, const char *cgroup, dev_t device, bool bfq);
