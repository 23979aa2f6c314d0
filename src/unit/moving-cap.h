#pragma once

/* The caps by which a ceiling holds a flood where IOCost cannot. They go straight into io.max, and only where no cap on
 * requests is set. A record under /run for each device tells them from everybody else's. */

#include "disk/traffic.h"
#include "host/host.h"

/* Adds one cap, in requests a second, to a list for moving_caps_set(). */
void moving_caps_append(GString *list, const char *cgroup, Direction direction, uint64_t requests);

/* Sets these caps on a device, and lifts its others. It can hang with the device. The record keeps what this has lifted
 * until the next call, since a reader may just have seen it in the kernel. */
int moving_caps_set(const Host *host, dev_t device, const char *list);
/* For a device that has none any longer. */
void moving_caps_forget(dev_t device);
/* Both, for when no daemon runs. */
int moving_caps_lift(const Host *host, dev_t device);

/* The devices that have a record, as dev_t. */
GArray *moving_caps_list_devices(void);

/* Whether a cap that has just been read from a cgroup's directory is one of these. */
bool moving_cap_is_in(const Host *host, const char *directory, dev_t device, Direction direction, uint64_t requests);
