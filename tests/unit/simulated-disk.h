#pragma once

/* A disk, its users and the kernel's throttle, as a fluid. It knows nothing of what sets the throttle. Times are
 * seconds. */

#include "config/cost.h"
#include "disk/stats.h"

#define MOST_USERS 104

/* As in the kernel, a cgroup's request counts when it is sent, and the disk's when it is complete. */
typedef struct UserCounters {
    double requests, bytes, stalled;
} UserCounters;

/* One cgroup, each of whose clients makes a request, waits for it and then thinks. */
typedef struct SimulatedUser {
    bool is_flood;
    Direction direction;
    double clients, size, think;
    double weight;
    double most_requests; /* a second, if it lacks CPU time; 0 for no limit */
    double on, off;       /* it works and pauses in turn, unless these are 0 */
    double price;         /* what the kernel charges it, as a share of the model's figure */
    double seek;          /* what each of its requests takes of the disk besides, while the first flood is at work */
    double entangled;     /* how long each of them waits for a flood that a ceiling holds back */
    bool from_root;       /* neither charged nor throttled */
    bool writes_back;     /* nobody waits for its requests */

    double queued;
    UserCounters done;
} SimulatedUser;

/* The first two users. */
enum {
    FLOOD,
    VICTIM
};

typedef struct SimulatedDisk {
    double iops, bps;                /* for reads; the first is for those of one page */
    double write_cost, written_cost; /* how many times as dear a write is, and each of its further bytes */

    /* A volume has separate caps on requests and on bytes. Any other disk spends time on both. */
    bool volume;
    double channels;     /* of the other kind: how many small reads it serves at once */
    double base_latency; /* of a volume, as are the following */
    double link_bps;     /* makes the latency grow with the size; 0 if it does not */
    double burst;        /* how many seconds' worth of its caps it saves up */
    double peak;         /* how many times its caps it does while that lasts */

    SimulatedUser users[MOST_USERS];
    unsigned n_users;
    GRand *random;

    double delay;    /* in the standing queue */
    double residual; /* the mean wait for the request that is being served */
    double spent;    /* of the burst */
    Traffic traffic; /* so far; its seconds are the clock */
    double charged;  /* so far, under a ceiling */
} SimulatedDisk;

/* What a controller can set. */
typedef struct Throttle {
    const CostModel *ceiling; /* NULL for none */
    double largest_request;   /* 0 for any size */
} Throttle;

/* Means over time. */
typedef struct Outcome {
    double seconds;
    double flood;   /* the floods' shares of what each gets alone and with no throttle, added up */
    double victim;  /* the same for the other users, averaged */
    double used;    /* the share of the disk's lasting capacity */
    double crowded; /* the share of the time with a standing queue */
    double held;    /* the share of the time with a ceiling */
} Outcome;

/* A flood of 64 reads of a page beside two clients that think for 25 ms, on a volume with a burst of 0.1 s. */
SimulatedDisk simulated_volume(double iops, GRand *random);

/* The time of the whole disk that one request takes, and its latency on the idle disk. */
double simulated_work(const SimulatedDisk *disk, Direction direction, double size);
double simulated_latency(const SimulatedDisk *disk, Direction direction, double size);

Outcome simulated_run(SimulatedDisk *disk, Throttle throttle, double seconds);
Outcome outcome_join(Outcome a, Outcome b);

/* Each factor within the range is as likely. */
double random_between(GRand *random, double low, double high);
