#include "base/dict.h"

#include <math.h>

#include "base/text.h"

void dict_put(Dict *dict, const char *key, GVariant *value) {
    g_variant_builder_add(dict, "{sv}", key, value);
}

void dict_put_all(Dict *dict, GVariant *other) {
    for (size_t i = 0; other && i < g_variant_n_children(other); i++) {
        g_autoptr(GVariant) entry = g_variant_get_child_value(other, i);
        g_variant_builder_add_value(dict, entry);
    }
}

static GVariant *printable_variant(const char *text) {
    return g_variant_new_take_string(text_printable(text ? text : ""));
}

void dict_put_string(Dict *dict, const char *key, const char *value) {
    dict_put(dict, key, printable_variant(value));
}

void dict_put_strings(Dict *dict, const char *key, const GPtrArray *values) {
    GVariantBuilder array = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE_STRING_ARRAY);
    FOREACH (const char, value, values)
        g_variant_builder_add_value(&array, printable_variant(value));
    dict_put(dict, key, g_variant_builder_end(&array));
}

void dict_put_number(Dict *dict, const char *key, uint64_t value) {
    dict_put(dict, key, g_variant_new_uint64(value));
}

void dict_put_boolean(Dict *dict, const char *key, bool value) {
    dict_put(dict, key, g_variant_new_boolean(value));
}

void dict_put_list(Dict *dict, const char *key, const GPtrArray *dicts) {
    GVariant *const *children = dicts ? (GVariant *const *)dicts->pdata : NULL;
    dict_put(dict, key, g_variant_new_array(G_VARIANT_TYPE_VARDICT, children, dicts ? dicts->len : 0));
}

GVariant *dict_end(Dict *dict) {
    GVariant *value = g_variant_ref_sink(g_variant_builder_end(dict));
    g_variant_get_data(value); /* turns the tree into one small block */
    return value;
}

GPtrArray *dict_list_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_variant_unref);
}

const char *dict_string(GVariant *dict, const char *key) {
    const char *value = "";
    if (dict) {
        g_variant_get_data(dict); /* strings then point into the dictionary's own block */
        g_variant_lookup(dict, key, "&s", &value);
    }
    return value;
}

uint64_t dict_number(GVariant *dict, const char *key) {
    guint64 value = 0;
    if (dict)
        g_variant_lookup(dict, key, "t", &value);
    return value;
}

bool dict_boolean(GVariant *dict, const char *key) {
    gboolean value = false;
    if (dict)
        g_variant_lookup(dict, key, "b", &value);
    return value;
}

double dict_figure(GVariant *dict, const char *key) {
    double value = NAN;
    if (dict)
        g_variant_lookup(dict, key, "d", &value);
    return value;
}

GPtrArray *dict_strings(GVariant *dict, const char *key) {
    GPtrArray *strings = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) values = NULL;

    if (dict && g_variant_lookup(dict, key, "^as", &values))
        FOREACH_STRING (value, values)
            g_ptr_array_add(strings, g_strdup(value));
    return strings;
}

GPtrArray *dict_list_from(GVariant *array) {
    GPtrArray *dicts = dict_list_new();

    for (size_t i = 0; array && i < g_variant_n_children(array); i++)
        g_ptr_array_add(dicts, g_variant_get_child_value(array, i));
    return dicts;
}

GPtrArray *dict_list(GVariant *dict, const char *key) {
    g_autoptr(GVariant) array = dict ? g_variant_lookup_value(dict, key, G_VARIANT_TYPE("aa{sv}")) : NULL;

    return dict_list_from(array);
}
