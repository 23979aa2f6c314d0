#pragma once

/* Whether something that is configured is also in force. */

#include "base/dict.h"

/* Best first. */
typedef enum State {
    STATE_ENFORCED,
    STATE_PENDING,
    STATE_OVERRIDDEN,
    STATE_UNSUPPORTED,
    STATE_FAILED,
    N_STATES,
} State;

const char *state_name(State state);

/* STATE_FAILED for a name from a later release. */
State state_from_name(const char *name);

/* The worst "state" in an array of dictionaries, among those of one "key" unless that is NULL. */
State worst_state(const GPtrArray *entries, const char *key);

typedef struct Verdict {
    State state;
    const char *reason; /* a public token, or NULL */
    char *message;
} Verdict;

Verdict verdict_new(State state, const char *reason, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define VERDICT_ENFORCED ((Verdict){.state = STATE_ENFORCED})

void verdict_clear(Verdict *verdict);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Verdict, verdict_clear)

/* Adds state, reason and message. */
void dict_put_verdict(Dict *dict, const Verdict *verdict);

/* One row of a plan or a dry run. NULL stands for no value. */
void changes_add(GPtrArray *changes, const char *subject, const char *key, const char *from, const char *to);
