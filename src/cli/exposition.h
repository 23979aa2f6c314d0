#pragma once

/* Collects samples, and gives them in Prometheus's text format or as dictionaries. */

#include "base/dict.h"

typedef struct Metric {
    const char *name; /* a counter's ends in _total */
    const char *help;
} Metric;

typedef struct Exposition Exposition;

Exposition *exposition_new(void);
void exposition_free(Exposition *exposition);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Exposition, exposition_free)

/* The labels alternate between names and values, and may be NULL. Samples with the same labels add up. */
void exposition_add(Exposition *exposition, const Metric *metric, double value, const char *const *labels);

char *exposition_text(const Exposition *exposition);

/* Each has name, labels and value. */
GPtrArray *exposition_dicts(const Exposition *exposition);
