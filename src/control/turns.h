#pragma once

/* When a culprit with OnPressure= is acted on, and how a frozen one gets its turns. Times are seconds on the monotonic
 * clock. */

#include "base/basics.h"

#define LONGEST_FREEZE_SECONDS 30.0

/* The victim's counters. Its work is its requests to the disks, or its CPU time. */
typedef struct Health {
    double seconds, stalled, work;
} Health;

typedef struct Turns {
    Health first, last; /* at the start of this run of harm, and at the last look */
    double harmed;      /* when the victim was last seen to be hurt */
    double stall, work; /* its rates before the freeze */
    double frozen, thawed, least_pause, not_before;
    unsigned idle_looks;
} Turns;

/* The victim is being hurt. Returns whether sharing has had its time, and the culprit its turn. */
bool turns_note_harm(Turns *turns, Health victim, double frame_seconds);

void turns_note_freeze(Turns *turns, Health victim);

typedef enum Turn {
    TURN_STAY_FROZEN,
    TURN_THAW,
    TURN_GIVE_UP, /* the victim does worse, as if it waited for a lock of the culprit's */
} Turn;

/* For each second of a freeze. */
Turn turns_judge(Turns *turns, Health victim);

/* For a freeze that was refused, or that something else has ended. */
void turns_stand_back(Turns *turns, double now);
