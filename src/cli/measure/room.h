#pragma once

/* A scratch slice for the processes of a measurement.
 *
 * One idle process holds it open. That and all others die with slicectl, even on kill -9, and systemd then removes the
 * slice by itself. */

#include <sys/types.h>

#include "system/bus.h"

/* What is 0 or NULL is not set. */
typedef struct RoomPlan {
    const char *name;   /* letters only */
    const char *parent; /* a slice */
    uint64_t weight;
    uint64_t memory_low, memory_high;
    uint64_t memory_max, swap_max; /* set together */
    const char *capped_disk;
    uint64_t write_bps_max;
} RoomPlan;

typedef struct Room {
    char *slice;
    char *cgroup; /* the directory that processes go in */
    pid_t holder;
    pid_t worker; /* a child that ends with the room, or 0 */
} Room;

/* The stem of a room's units. */
char *room_name(const char *name);

int room_open(sd_bus *bus, const char *cgroup_root, const RoomPlan *plan, Room **ret);
void room_close(Room *room);

/* Like fork(). The child is in the room, out of the terminal's reach, and keeps only the standard descriptors and, as
 * KEPT_FD, this one unless it is negative. */
#define KEPT_FD 3
pid_t room_fork(const Room *room, int stdout_fd, int kept_fd);

/* Fails if the worker has died, since the figures would then mislead. */
int room_check_worker(Room *room);

/* Kills and reaps. */
void process_end(pid_t *pid);
