#include "cli/prometheus.h"

#include "base/dict.h"

typedef struct Series {
    const Metric *metric;
    GVariant *labels;
    double value;
} Series;

struct Metrics {
    GHashTable *series; /* by name and labels as printed, so that sorting keeps a metric's samples together */
};

static void series_free(void *pointer) {
    Series *series = pointer;
    g_variant_unref(series->labels);
    g_free(series);
}

Metrics *metrics_new(void) {
    Metrics *metrics = g_new(Metrics, 1);
    metrics->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, series_free);
    return metrics;
}

void metrics_free(Metrics *metrics) {
    g_hash_table_unref(metrics->series);
    g_free(metrics);
}

void metrics_add(Metrics *metrics, const Metric *metric, double value, const char *const *labels) {
    g_autoptr(GString) key = g_string_new(metric->name);
    g_auto(Dict) dict = DICT_INIT;

    for (size_t i = 0; labels && labels[i]; i += 2) {
        g_autoptr(GString) escaped = g_string_new(labels[i + 1]);
        g_string_replace(escaped, "\\", "\\\\", 0);
        g_string_replace(escaped, "\"", "\\\"", 0);
        g_string_append_printf(key, "%c%s=\"%s\"%s", i == 0 ? '{' : ',', labels[i], escaped->str,
                               labels[i + 2] ? "" : "}");
        dict_put_string(&dict, labels[i], labels[i + 1]);
    }

    Series *series = g_hash_table_lookup(metrics->series, key->str);
    if (!series) {
        series = g_new(Series, 1);
        *series = (Series){metric, dict_end(&dict)};
        g_hash_table_insert(metrics->series, g_strdup(key->str), series);
    }
    series->value += value;
}

char *metrics_text(const Metrics *metrics) {
    g_autoptr(GPtrArray) keys = sorted_keys(metrics->series);
    GString *text = g_string_new(NULL);
    const Metric *last = NULL;

    FOREACH (const char, key, keys) {
        const Series *series = g_hash_table_lookup(metrics->series, key);
        const Metric *metric = series->metric;
        char digits[G_ASCII_DTOSTR_BUF_SIZE];

        if (metric != last)
            g_string_append_printf(text, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                                   g_str_has_suffix(metric->name, "_total") ? "counter" : "gauge");
        last = metric;
        g_string_append_printf(text, "%s %s\n", key,
                               g_ascii_formatd(digits, sizeof digits, METRIC_FORMAT, series->value));
    }
    return g_string_free(text, false);
}

GVariant *metrics_report(const Metrics *metrics) {
    g_autoptr(GPtrArray) keys = sorted_keys(metrics->series);
    g_autoptr(GPtrArray) dicts = dict_list_new();
    Dict report = DICT_INIT;

    FOREACH (const char, key, keys) {
        const Series *series = g_hash_table_lookup(metrics->series, key);
        Dict dict = DICT_INIT;
        dict_put_string(&dict, "name", series->metric->name);
        dict_put(&dict, "labels", series->labels);
        dict_put(&dict, "value", g_variant_new_double(series->value));
        g_ptr_array_add(dicts, dict_end(&dict));
    }
    dict_put_list(&report, "Metrics", dicts);
    return dict_end(&report);
}
