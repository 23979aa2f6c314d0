#pragma once

/* Listens to what systemd and systemd-oomd announce on the bus. Calls to systemd are jobs; see unit/job.h. */

#include "base/basics.h"
#include "base/bus-util.h"

typedef struct SystemdClient SystemdClient;

typedef struct SystemdCallbacks {
    void (*reloaded)(void *data); /* also after a daemon-reexec */
    void (*oomd_changed)(void *data, bool running);
    void (*job_queued)(void *data, const char *unit);
    void (*job_ended)(void *data, const char *unit, const char *result); /* most likely, a unit has started */
    void (*oomd_killed)(void *data, const char *cgroup);
} SystemdCallbacks;

SystemdClient *systemd_client_new(sd_bus *bus, SystemdCallbacks callbacks, void *data);
void systemd_client_free(SystemdClient *client);

/* It waits for the bus's broker, so it comes before the loop. */
int systemd_client_start(SystemdClient *client);
