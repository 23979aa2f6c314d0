#pragma once

/* Notices what would spoil a calibration: others' I/O on the disk, and a hypervisor that holds back the CPUs. */

#include "disk/disk.h"
#include "host/host.h"

typedef struct Disturbance Disturbance;

/* Cgroups at the top whose names start with the prefix are the measurement's own. */
Disturbance *disturbance_watch(const Host *host, const Disk *disk, const char *own_prefix);
void disturbance_free(Disturbance *disturbance);

/* Call it often. Every few seconds it judges the time since it last did, and may return a message. */
char *disturbance_check(Disturbance *disturbance);

/* The share of the time since the last call in which the CPUs were not ours. */
double disturbance_take_lost_time(Disturbance *disturbance);
