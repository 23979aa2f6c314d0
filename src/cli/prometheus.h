#pragma once

/* Collects samples, and gives them in Prometheus's text format or as dictionaries. */

#include "base/basics.h"

/* Values are printed alike in the text and in JSON. */
#define METRIC_FORMAT "%.15g"

typedef struct Metric {
    const char *name; /* a counter's ends in _total */
    const char *help;
} Metric;

typedef struct Metrics Metrics;

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_free)

/* The labels alternate between names and values, and may be NULL. Samples with the same labels add up. */
void metrics_add(Metrics *metrics, const Metric *metric, double value, const char *const *labels);

char *metrics_text(const Metrics *metrics);

/* A dictionary with the list Metrics. Each entry has name, labels and value. */
GVariant *metrics_report(const Metrics *metrics);
