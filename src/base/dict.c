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

static size_t read_offset(const uint8_t *at, size_t width) {
    size_t offset = 0;

    while (width-- > 0)
        offset = offset << 8 | at[width];
    return offset;
}

/* GLib's own search makes two objects of each entry that it passes, which is most of what a thousand incidents cost.
 * GVariant's format begins each entry with its key, at a multiple of 8, and lists the entries' ends after the last. */
static ssize_t find_entry(GVariant *dict, const char *key) {
    const uint8_t *data = g_variant_get_data(dict);
    size_t size = g_variant_get_size(dict), count = g_variant_n_children(dict), length = strlen(key) + 1;
    size_t width = size <= UINT8_MAX ? 1 : size <= UINT16_MAX ? 2 : size <= UINT32_MAX ? 4 : 8;

    for (size_t i = 0, start = 0; i < count && start + length <= size; i++) {
        if (memcmp(data + start, key, length) == 0)
            return (ssize_t)i;
        start = (read_offset(data + size - (count - i) * width, width) + 7) / 8 * 8;
    }
    return -1;
}

GVariant *dict_value(GVariant *dict, const char *key, const char *type) {
    ssize_t index = dict ? find_entry(dict, key) : -1;
    if (index < 0)
        return NULL;

    g_autoptr(GVariant) entry = g_variant_get_child_value(dict, (size_t)index),
                        box = g_variant_get_child_value(entry, 1), value = g_variant_get_variant(box);
    return streq(g_variant_get_type_string(value), type) ? g_steal_pointer(&value) : NULL;
}

GVariant *dict_with(GVariant *dict, const char *key, GVariant *value) {
    size_t count = g_variant_n_children(dict);
    ssize_t found = find_entry(dict, key);
    Dict copy = DICT_INIT;

    for (size_t i = 0; i < count + (found < 0); i++) {
        g_autoptr(GVariant) entry = i < count && (ssize_t)i != found ? g_variant_get_child_value(dict, i) : NULL;
        if (entry)
            g_variant_builder_add_value(&copy, entry);
        else
            dict_put(&copy, key, value);
    }
    return dict_end(&copy);
}

/* The string lies in the dictionary's own block. */
const char *dict_string(GVariant *dict, const char *key) {
    g_autoptr(GVariant) value = dict_value(dict, key, "s");

    return value ? g_variant_get_string(value, NULL) : "";
}

uint64_t dict_number(GVariant *dict, const char *key) {
    g_autoptr(GVariant) value = dict_value(dict, key, "t");

    return value ? g_variant_get_uint64(value) : 0;
}

bool dict_boolean(GVariant *dict, const char *key) {
    g_autoptr(GVariant) value = dict_value(dict, key, "b");

    return value && g_variant_get_boolean(value);
}

double dict_figure(GVariant *dict, const char *key) {
    g_autoptr(GVariant) value = dict_value(dict, key, "d");

    return value ? g_variant_get_double(value) : NAN;
}

GPtrArray *dict_strings(GVariant *dict, const char *key) {
    g_autoptr(GVariant) value = dict_value(dict, key, "as");
    g_autofree const char **values = value ? g_variant_get_strv(value, NULL) : NULL;
    GPtrArray *strings = g_ptr_array_new_with_free_func(g_free);

    FOREACH_STRING (string, values)
        g_ptr_array_add(strings, g_strdup(string));
    return strings;
}

GPtrArray *dict_list_from(GVariant *array) {
    GPtrArray *dicts = dict_list_new();

    for (size_t i = 0; array && i < g_variant_n_children(array); i++)
        g_ptr_array_add(dicts, g_variant_get_child_value(array, i));
    return dicts;
}

GPtrArray *dict_list(GVariant *dict, const char *key) {
    g_autoptr(GVariant) array = dict_value(dict, key, "aa{sv}");

    return dict_list_from(array);
}
