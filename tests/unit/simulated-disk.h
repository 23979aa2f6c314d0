#pragma once

/* A disk with its clients and the kernel's throttle, as a fluid, in steps of 10 ms. */

#include "control/tuner.h"

typedef struct SimulatedDisk {
    /* The disk. A volume has separate caps and allows a short burst; other disks add the two costs. */
    double iops, bps;
    double write_penalty; /* a write costs this many reads */
    bool volume;
    double base_latency; /* that requests spend side by side */

    /* The load: this many requests are always under way. */
    double depth, size, read_share;
    double cap_iops;      /* io.max; 0 for none */
    double flush_seconds; /* a flush after every write, if above 0 */
    bool from_root;       /* neither charged nor throttled */
    double noise;

    CostModel profile;
    double now, vrate, queue, burst;
    GRand *random;
} SimulatedDisk;

/* 4 KiB reads, 64 at a time, on a volume with the virtual class's profile. */
SimulatedDisk simulated_volume(double iops);
Tuner tuner_for(const SimulatedDisk *disk, bool may_control);

/* The requests a second that the load gets without any throttle. */
double simulated_capacity(const SimulatedDisk *disk);

typedef struct Outcome {
    double share;       /* of that capacity */
    double crowded;     /* the share of the time with a standing queue */
    double worst_share; /* over any 5 seconds */
    unsigned writes;    /* changes of the model */
} Outcome;

Outcome simulate(SimulatedDisk *disk, Tuner *tuner, double seconds);
