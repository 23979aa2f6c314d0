#pragma once

/* Follows who uses a disk, and names the one that floods it and the one that needs protection. Times are seconds. */

#include "monitor/users.h"

/* Nobody with less of a saturated disk is taken for its flood. */
#define FLOOD_SHARE 0.3

/* What is remembered of one user. Rates are smoothed over a few seconds. */
typedef struct Tenant {
    const char *cgroup;
    char *unit;
    DiskUser last; /* without its names */
    double requests, bytes, stalled;
    double first_waited; /* since when it has waited for the disk, short pauses aside */
    double last_waited, last_active;
    double last_steady, last_heavy, last_burst, last_flooded;
    double last_used[N_DIRECTIONS];
    unsigned streak; /* of counts in which it has made requests of its own */
} Tenant;

typedef struct Contention {
    GHashTable *tenants; /* a cgroup -> Tenant */
    double counted;      /* when */
    const Tenant *flood, *victim;
} Contention;

Contention contention_new(void);
void contention_clear(Contention *contention);

/* Takes in a list of DiskUser, which covers the time since the last. */
void contention_count(Contention *contention, const GPtrArray *users, double now);

/* Takes the busiest user for the flood, and for the victim another that waits in one of the slow directions and gets
 * less than its weight gives it. Returns whether there are both. */
bool contention_cast(Contention *contention, const bool slow[N_DIRECTIONS]);

/* Keeps the roles while those who have them are there, and hands them on otherwise. */
void contention_follow(Contention *contention);

/* Whether the victim has waited so lately that it may only have paused. */
bool contention_lingers(const Contention *contention);
/* Whether anybody has been waiting for the disk for a while, and may still be. */
bool contention_has_regular(const Contention *contention);
bool contention_flood_is_active(const Contention *contention);

/* Whether the weights favour the one of the two that takes most of the disk, and by far. */
bool contention_busiest_outranks(const Contention *contention);
