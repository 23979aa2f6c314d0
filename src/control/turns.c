#include "control/turns.h"

#include <math.h>

/* A ceiling or a shelter shows its effect within this time. */
#define SHARING_TIME 10.0
#define TURN 5.0
#define SHORTEST_FREEZE_SECONDS 5.0
#define STAND_BACK 60.0
#define STOPPED 0.15
#define STOPPED_LOOKS 3

static bool is_relapse(const Turns *turns, double now) {
    return turns->thawed > 0 && now - turns->thawed < LONGEST_FREEZE_SECONDS;
}

bool turns_note_harm(Turns *turns, Health victim, double frame_seconds) {
    double now = victim.seconds;
    bool relapse = is_relapse(turns, now);

    if (turns->harmed <= turns->thawed || now - turns->harmed > 2.5 * frame_seconds + 1)
        turns->first = victim;
    turns->harmed = now;
    return now >= turns->not_before && now - turns->first.seconds >= (relapse ? 1 : SHARING_TIME);
}

void turns_note_freeze(Turns *turns, Health victim) {
    double span = victim.seconds - turns->first.seconds;
    bool relapse = is_relapse(turns, victim.seconds);

    turns->stall = (victim.stalled - turns->first.stalled) / span;
    turns->work = (victim.work - turns->first.work) / span;
    turns->least_pause = relapse ? fmin(2 * turns->least_pause, LONGEST_FREEZE_SECONDS) : SHORTEST_FREEZE_SECONDS;
    turns->frozen = victim.seconds;
    turns->last = victim;
    turns->idle_looks = 0;
}

void turns_stand_back(Turns *turns, double now) {
    *turns = (Turns){.not_before = now + STAND_BACK};
}

Turn turns_judge(Turns *turns, Health victim) {
    double now = victim.seconds, span = now - turns->last.seconds;
    double stall = (victim.stalled - turns->last.stalled) / span, work = (victim.work - turns->last.work) / span;
    bool recovered = stall < turns->stall / 2 || work > 1.5 * turns->work;

    turns->last = victim;
    /* One that is still stalled waits for what the culprit has queued, and not for the culprit. */
    turns->idle_looks = work < STOPPED * turns->work && stall < turns->stall / 2 ? turns->idle_looks + 1 : 0;
    if (turns->idle_looks >= STOPPED_LOOKS) {
        turns_stand_back(turns, now);
        return TURN_GIVE_UP;
    }
    if (now - turns->frozen < (recovered && turns->idle_looks == 0 ? turns->least_pause : LONGEST_FREEZE_SECONDS))
        return TURN_STAY_FROZEN;
    turns->thawed = now;
    turns->not_before = now + TURN;
    return TURN_THAW;
}
