#pragma once

/* Who suffers in a frame, and the likeliest cause. For a disk, that rests on the verdict of monitor/harm.h. */

#include "monitor/usage.h"

/* The share of the time in which a quota has to stop a unit. */
#define NOTABLE_THROTTLING 0.1

typedef enum Cause {
    CAUSE_NONE,
    CAUSE_OWN_CAP, /* the culprit has the cap: the victim, or a slice above it */
    CAUSE_DISK_HOG,
    CAUSE_GROWTH,
    CAUSE_MEMORY_USE,
    CAUSE_OWN_LIMIT, /* of memory; as for a cap */
    CAUSE_RAID_SYNC, /* on the frame's disk; the culprit is the host, and so is the victim if nobody stalls */
    CAUSE_OWN_QUOTA, /* of CPU time; as for a cap */
    CAUSE_CPU_HOG,
    CAUSE_UNCLEAR, /* no unit stands out; the culprit is the host */

    /* Only incidents have these. */
    CAUSE_SWAP,
    CAUSE_STREAM,   /* of files through the page cache */
    CAUSE_FORECAST, /* that a slow leak will use up the memory; it is its own victim */
    CAUSE_OOM_KILL,
    CAUSE_OOMD_KILL,
    N_CAUSES,
} Cause;

typedef struct Blame {
    Cause cause;
    const Row *victim, *culprit;
} Blame;

/* CAUSE_NONE unless this row suffers. */
Blame blame_for_row(const Frame *frame, Resource resource, const Row *row);

/* For the row that suffers most. */
Blame blame_for_cpu(const Frame *frame);
Blame blame_for_io(const Frame *frame);
Blame blame_for_memory(const Frame *frame);

/* Whether it waits enough to be a victim, whatever the cause. */
bool row_is_hurt(const Row *row, Resource resource);

bool rate_is_at_cap(const Rate *rate);

/* The row whose memory limit stalls this one, or NULL. */
const Row *row_stalling_limit(const Row *row);

/* The row whose CPU quota stops this one, or NULL. */
const Row *row_throttling_quota(const Row *row);

bool cause_is_own_limit(Cause cause);
/* Whether it tells of harm that is still to come. */
bool cause_is_foreseen(Cause cause);
bool cause_applies_to(Cause cause, Resource resource);

/* The public token, or NULL for CAUSE_NONE. */
const char *cause_name(Cause cause);
