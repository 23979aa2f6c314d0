#include "daemon/feedback/weights.h"

#include "unit/least-weight.h"

struct Weights {
    const Host *host;
    GHashTable *wanted[N_YIELD_CAUSES];
    bool restrained;
};

Weights *weights_new(const Host *host) {
    Weights *weights = g_memdup2(&(Weights){host}, sizeof(Weights));

    for (YieldCause cause = 0; cause < N_YIELD_CAUSES; cause++)
        weights->wanted[cause] = string_set_new();
    return weights;
}

void weights_free(Weights *weights) {
    for (YieldCause cause = 0; cause < N_YIELD_CAUSES; cause++)
        g_hash_table_unref(weights->wanted[cause]);
    g_free(weights);
}

static void write_all(const Weights *weights) {
    g_autoptr(GHashTable) entries = string_set_new();

    for (YieldCause cause = 0; cause < N_YIELD_CAUSES; cause++)
        FOREACH_VALUE (const char, entry, weights->wanted[cause])
            string_set_add(entries, entry);
    least_weights_set(weights->host, weights->restrained ? NULL : entries);
}

void weights_set(Weights *weights, YieldCause cause, GHashTable *entries) {
    g_hash_table_unref(weights->wanted[cause]);
    weights->wanted[cause] = entries;
    write_all(weights);
}

void weights_update(Weights *weights, YieldCause cause, GHashTable *entries) {
    bool differs = g_hash_table_size(weights->wanted[cause]) != g_hash_table_size(entries);

    FOREACH_VALUE (const char, entry, weights->wanted[cause])
        differs = differs || !g_hash_table_contains(entries, entry);
    if (differs)
        weights_set(weights, cause, entries);
    else
        g_hash_table_unref(entries);
}

void weights_set_restrained(Weights *weights, bool restrained) {
    weights->restrained = restrained;
    write_all(weights);
}
