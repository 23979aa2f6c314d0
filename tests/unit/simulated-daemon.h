#pragma once

/* Connects the controller to a simulated disk, as daemon/controller.c and daemon/tuned-disk.c connect it to a real one.
 * It never sleeps, and the kernel takes its settings at once. */

#include "control/guard.h"
#include "simulated-disk.h"

typedef struct SimulatedDaemon {
    Guard guard;
    Sample *census;
    double counted;  /* when */
    CostModel model; /* the ceiling; all 0 for none */
    unsigned writes; /* how often that has changed */
} SimulatedDaemon;

/* One that may hold, and knows only the profile of the class virtual. */
Guard simulated_guard(void);

SimulatedDaemon simulated_daemon(void);
void simulated_daemon_clear(SimulatedDaemon *daemon);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SimulatedDaemon, simulated_daemon_clear)

/* Runs on to the end of the last observation. User N is the unit N.service. */
Outcome simulate(SimulatedDisk *disk, SimulatedDaemon *daemon, double seconds);
