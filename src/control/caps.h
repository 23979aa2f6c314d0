#pragma once

/* Turns a ceiling into a cap for each large user, for a device on which IOCost cannot hold it. Times are seconds.
 *
 * The caps count requests and never bytes. The kernel lets a cap's bytes through in whole writes of many megabytes,
 * behind which a victim waits, but it counts requests after it has split them. */

#include "control/ceiling.h"

/* One user's requests in one direction. */
typedef struct Stream {
    double requests, bytes; /* means over a second or two */
    double size;            /* of a request, as the cap takes it */
    uint64_t cap;           /* in requests a second; 0 for none */
    double used;            /* the share of that */
    double sent;            /* the kernel's count at the last observation, or NAN */
} Stream;

typedef struct CapUser {
    const char *cgroup;
    Stream streams[N_DIRECTIONS];
    double due, last_used;
    bool is_out_of_reach;
} CapUser;

typedef struct Caps {
    GHashTable *users; /* a cgroup -> CapUser */
    double counted;
    bool was_cut; /* deeply, since the last count */
} Caps;

Caps caps_new(void);
void caps_clear(Caps *caps);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Caps, caps_clear)

/* Takes in a list of DiskUser and the device's traffic, which both cover the time since the last. */
void caps_count(Caps *caps, const GPtrArray *users, Traffic traffic, double now);

/* How many requests a cgroup has sent to the device so far. */
typedef double (*RequestCounter)(const void *data, const char *cgroup, Direction direction);

/* Completes an observation of the ceiling, as IOCost's charges would. */
Stretch caps_observe(Caps *caps, const Ceiling *ceiling, Traffic traffic, RequestCounter count, const void *data);

/* Gives each stream its cap, or none while there is no ceiling. */
void caps_share_out(Caps *caps, const Ceiling *ceiling);

/* An ended unit has no cgroup to cap, and all that needs memory would wait for a cap on swapping. */
static inline bool caps_can_reach(const DiskUser *user) {
    return !user->has_ended && !user->is_swapped;
}
