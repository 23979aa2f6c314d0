#pragma once

/* A scratch slice for the processes of a measurement.
 *
 * One idle process holds it open. That and all others die with slicectl, even on kill -9, and systemd then removes the
 * slice by itself. */

#include <sys/types.h>

#include "base/basics.h"
#include "base/bus-util.h"

/* A field that is 0 or NULL is not set on the slice. */
typedef struct ScratchSlicePlan {
    const char *name;   /* letters only */
    const char *parent; /* a slice */
    uint64_t weight;
    uint64_t memory_low, memory_min, memory_high;
    uint64_t memory_max, swap_max; /* set together */
    const char *capped_disk;
    uint64_t write_bps_max;
} ScratchSlicePlan;

typedef struct ScratchSlice {
    char *slice;
    char *cgroup; /* the directory that processes go in */
    pid_t holder;
    pid_t worker; /* a child that ends with the slice, or 0 */
} ScratchSlice;

/* The name of a scratch slice's units, without their suffix. */
char *scratch_slice_name(const char *name);

int scratch_slice_open(sd_bus *bus, const char *cgroup_root, const ScratchSlicePlan *plan, ScratchSlice **ret);
void scratch_slice_close(ScratchSlice *scratch);

/* Like fork(). The child is in the scratch slice and out of the terminal's reach. It keeps only the standard
 * descriptors and kept_fd, which becomes KEPT_FD unless it is negative. */
#define KEPT_FD 3
pid_t scratch_slice_fork(const ScratchSlice *scratch, int stdout_fd, int kept_fd);

/* Fails if the worker has died, since the figures would then mislead. */
int scratch_slice_check_worker(ScratchSlice *scratch);

/* Kills and reaps. */
void process_end(pid_t *pid);
