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

State worst_state(const GPtrArray *entries, const char *key) {
    State worst = STATE_ENFORCED;

    FOREACH (GVariant, entry, entries)
        if (!key || streq(dict_string(entry, "key"), key)) {
            State state = state_from_name(dict_string(entry, "state"));
            worst = MAX(worst, state);
        }
    return worst;
}

Verdict verdict_new(State state, const char *reason, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);
    return (Verdict){state, reason, message};
}

void verdict_clear(Verdict *verdict) {
    g_clear_pointer(&verdict->message, g_free);
}

void dict_put_verdict(Dict *dict, const Verdict *verdict) {
    dict_put_string(dict, "state", state_name(verdict->state));
    dict_put_string(dict, "reason", verdict->reason);
    dict_put_string(dict, "message", verdict->message);
}

void changes_add(GPtrArray *changes, const char *subject, const char *key, const char *from, const char *to) {
    Dict change = DICT_INIT;
    dict_put_string(&change, "subject", subject);
    dict_put_string(&change, "key", key);
    dict_put_string(&change, "from", from);
    dict_put_string(&change, "to", to);
    g_ptr_array_add(changes, dict_end(&change));
}
