#include "cli/top/history.h"

#include <math.h>

#define LENGTH 60
#define LEVELS 8

typedef struct Trace {
    double values[LENGTH]; /* the newest first */
    bool fresh;
} Trace;

History *history_new(void) {
    return string_table_new();
}

void history_add(History *history, const char *subject, const char *figure, double value) {
    g_autofree char *key = g_strconcat(subject, " ", figure, NULL);
    Trace *trace = g_hash_table_lookup(history, key);

    if (!trace) {
        trace = g_new0(Trace, 1);
        g_hash_table_insert(history, g_steal_pointer(&key), trace);
    }
    memmove(trace->values + 1, trace->values, sizeof trace->values - sizeof *trace->values);
    trace->values[0] = isnan(value) ? 0 : value;
    trace->fresh = true;
}

static gboolean is_stale(void *key, void *value, void *unused) {
    Trace *trace = value;
    bool stale = !trace->fresh;

    trace->fresh = false;
    return stale;
}

void history_sweep(History *history) {
    g_hash_table_foreach_remove(history, is_stale, NULL);
}

const char *graph_block(double share) {
    static const char *const blocks[LEVELS + 1] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[LEVELS + 1] = {" ", "_", ".", ":", "-", "=", "+", "*", "#"};

    return (g_get_charset(NULL) ? blocks : ascii)[share < 0.01 ? 0 : (size_t)ceil(fmin(share, 1) * LEVELS)];
}

char *history_graph(History *history, const char *subject, const char *figure, unsigned width) {
    g_autofree char *key = g_strconcat(subject, " ", figure, NULL);
    const Trace *trace = g_hash_table_lookup(history, key);
    GString *graph = g_string_new(NULL);
    double full = 1;

    for (unsigned age = 0; trace && age < MIN(width, LENGTH); age++)
        full = fmax(full, trace->values[age]);
    for (unsigned age = width; age-- > 0;) {
        double share = trace && age < LENGTH ? trace->values[age] / full : 0;
        g_string_append(graph, graph_block(share));
    }
    return g_string_free(graph, false);
}
