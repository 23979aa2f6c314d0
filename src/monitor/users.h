#pragma once

/* Who has used one disk between two samples. A user is the smallest cgroup that the kernel can tell apart there. */

#include "monitor/usage.h"
#include "policy/rank.h"

/* A user is at work if it makes this many requests a second, or is stalled for this share of the time. */
#define STEADY_REQUESTS 2
#define STUCK 0.3
/* The share of the disk that is worth a ceiling, or any blame. */
#define NOTABLE_SHARE 0.05

typedef struct DiskUser {
    const char *cgroup;
    const char *unit;              /* what to call it; in a slice that counts as one user, the unit that waits most */
    double requests[N_DIRECTIONS]; /* per second, as are the bytes */
    double bytes;
    double share;    /* of all that the disk has done */
    double due;      /* the share that its weight gives it; NAN if it has made no request */
    double stalled;  /* on any disk; NAN without PSI */
    bool is_outdone; /* others get notably more than it does, for their weights */
    bool has_ended;  /* it is what a slice has done besides its present units */
    bool is_swapped; /* see row_is_swapped() */
    Rank rank;       /* that is for the caller to fill in */
    Row *row;
    bool is_unranked; /* the rank is only a guess so far */
} DiskUser;

/* Lists those that have made a request or are stalled. The list borrows from the frame. */
GPtrArray *disk_users(const Frame *frame);

/* The unit that stands for a row: in a slice that counts as one user, the one that waits most. */
const Row *row_principal(const Row *row);

/* The name of a slice within the user whose units count as one, or NULL. */
const char *user_crowded_slice(const DiskUser *user);

static inline double user_requests(const DiskUser *user) {
    return user->requests[READS] + user->requests[WRITES];
}
