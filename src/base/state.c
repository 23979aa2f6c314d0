#include "base/state.h"

static const char *const state_names[N_STATES] = {"enforced", "pending", "overridden", "unsupported", "failed"};

const char *state_name(State state) {
    return state_names[state];
}

State state_from_name(const char *name) {
    for (State state = 0; state < N_STATES; state++)
        if (streq(name, state_names[state]))
            return state;
    return STATE_FAILED;
}

Verdict verdict_of(Reason reason) {
    return (Verdict){reason_table[reason].state, reason, g_strdup(_(reason_table[reason].message))};
}

Verdict verdict_new(Reason reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);

    return (Verdict){reason_table[reason].state, reason, message};
}

Verdict verdict_copy(const Verdict *verdict) {
    return (Verdict){verdict->state, verdict->reason, g_strdup(verdict->message)};
}

void verdict_clear(Verdict *verdict) {
    g_clear_pointer(&verdict->message, g_free);
}

void dict_put_verdict(Dict *dict, const Verdict *verdict) {
    dict_put_string(dict, "state", state_name(verdict->state));
    dict_put_string(dict, "reason", reason_token(verdict->reason));
    dict_put_string(dict, "message", verdict->message);
}
