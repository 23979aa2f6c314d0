#pragma once

/* The recent values of named figures, and small graphs of them. */

#include "base/basics.h"

typedef GHashTable History;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, g_hash_table_unref)

History *history_new(void);

/* Adds the newest value of a subject's figure. */
void history_add(History *history, const char *subject, const char *figure, double value);

/* Ends a round, and forgets the figures that it has not added to. */
void history_sweep(History *history);

/* So many columns wide, the newest on the right. A full bar is 1, or the largest value if that is more. */
char *history_graph(History *history, const char *subject, const char *figure, unsigned width);

/* One character that is filled from the bottom by this share, which may lie outside 0 to 1. */
const char *graph_block(double share);
