#pragma once

#include "host/host.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* Fills in all that lasts: the cgroup layout, the kernel's features and RAM. */
void host_probe(Host *host);

/* Only RAM and huge pages, which can change. Returns whether they did. */
bool host_probe_memory(Host *host);

/* sliced.enable=0 */
bool disabled_on_kernel_command_line(void);
