#pragma once

/* Who suffers in a frame, and the likeliest cause. */

#include "monitor/usage.h"

typedef enum Cause {
    CAUSE_NONE,
    CAUSE_OWN_CAP, /* the culprit has the cap: the victim, or a slice above it */
    CAUSE_DISK_HOG,
    CAUSE_GROWTH,
    CAUSE_MEMORY_USE,
    CAUSE_OWN_LIMIT, /* of memory; as for a cap */
    CAUSE_RAID_SYNC, /* on the frame's disk; the culprit is the host, and so is the victim if nobody stalls */
} Cause;

typedef struct Blame {
    Cause cause;
    const Row *victim, *culprit;
} Blame;

Blame blame_for_io(const Frame *frame);
Blame blame_for_memory(const Frame *frame);

bool rate_is_at_cap(const Rate *rate);

/* The row whose memory limit stalls this one, or NULL. */
const Row *row_stalling_limit(const Row *row);

/* The public token, or NULL for CAUSE_NONE. */
const char *cause_name(Cause cause);
