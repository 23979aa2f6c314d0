#pragma once

/* Connects the controller to a simulated disk, as daemon/feedback/controller.c and daemon/feedback/tuned-disk.c connect
 * it to a real one. It never sleeps, and the kernel takes its settings at once. */

#include "control/ceiling.h"
#include "simulated-disk.h"

typedef struct SimulatedDaemon {
    Ceiling ceiling;
    Sample *census;
    bool contended;
    double counted;  /* when */
    CostModel model; /* the ceiling; all 0 for none */
    unsigned writes; /* how often that has changed */
} SimulatedDaemon;

/* One that may hold, and knows only the profile of the class virtual. */
Ceiling simulated_ceiling(void);

SimulatedDaemon simulated_daemon(void);
void simulated_daemon_clear(SimulatedDaemon *daemon);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SimulatedDaemon, simulated_daemon_clear)

/* Runs on to the end of the last observation. User N is the unit N.service. */
Outcome simulate(SimulatedDisk *disk, SimulatedDaemon *daemon, double seconds);

/* SEED in the environment picks one disk, and SLICED_DEBUG prints each observation. */
uint32_t first_seed(void);
uint32_t last_seed(uint32_t usual);
