#pragma once

/* A disk with a flood, a victim and the kernel's throttle, as a fluid, in steps of 10 ms. */

#include "control/guard.h"

typedef struct SimulatedDisk {
    /* A volume has separate caps and allows a short burst. Any other disk serves one request at a time. */
    double iops, bps;
    bool volume;
    double base_latency; /* that requests spend side by side */
    double seek;         /* what each of the victim's requests adds on the other kind */

    /* The flood keeps this many requests under way. */
    double depth, size;
    double most_requests; /* a second, if it lacks CPU time; 0 for no limit */
    double price;         /* what the kernel charges for them, as a share of the model's figure */
    const char *name;     /* of its unit; NULL for "flood" */
    bool from_root;       /* neither charged nor throttled */

    /* Each of the victim's clients thinks between two small requests. */
    double clients, think;
    double entangled; /* the seconds that each of them waits for a flood that the ceiling holds back */
    bool only_logs;   /* its writes are write-back, for which nobody waits */

    double now, queue, burst, latency;
    GRand *random;
} SimulatedDisk;

/* 64 reads of 4 KiB beside two clients, on a volume. */
SimulatedDisk simulated_volume(double iops);
/* One that may hold, and knows only the profile of the class virtual. */
Guard simulated_guard(void);

typedef struct Outcome {
    double flood;   /* its share of what it gets alone and with no throttle */
    double victim;  /* the same */
    double crowded; /* the share of the time with a standing queue */
    double held;    /* the share of the time with a ceiling */
    unsigned writes;
} Outcome;

Outcome simulate(SimulatedDisk *disk, Guard *guard, double seconds);
