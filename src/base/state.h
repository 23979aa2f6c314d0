#pragma once

/* The state of a setting, with its reason and a message for people. */

#include "base/dict.h"
#include "base/reason.h"

const char *state_name(State state);
/* STATE_FAILED for a name from a later release. */
State state_from_name(const char *name);

typedef struct Verdict {
    State state;
    Reason reason;
    char *message;
} Verdict;

#define VERDICT_ENFORCED ((Verdict){.state = STATE_ENFORCED})

/* Both take the state from the table of reasons, and the first takes the message from there too. */
Verdict verdict_of(Reason reason);
Verdict verdict_new(Reason reason, const char *format, ...) G_GNUC_PRINTF(2, 3);
Verdict verdict_copy(const Verdict *verdict);
void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

/* For the few cases in which a reason goes with another state than usual. */
static inline Verdict verdict_in_state(State state, Verdict verdict) {
    verdict.state = state;
    return verdict;
}

/* Adds state, reason and message. */
void dict_put_verdict(Dict *dict, const Verdict *verdict);
