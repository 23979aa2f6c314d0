#include "base/json-text.h"

#include <json.h>

static json_object *convert(GVariant *value, const char *number_format);

static json_object *convert_container(GVariant *value, const char *number_format) {
    bool is_dict = g_variant_is_of_type(value, G_VARIANT_TYPE_VARDICT);
    json_object *container = is_dict ? json_object_new_object() : json_object_new_array();

    for (size_t i = 0, count = g_variant_n_children(value); i < count; i++) {
        g_autoptr(GVariant) child = NULL;
        g_autofree char *name = NULL;
        if (is_dict) {
            g_variant_get_child(value, i, "{sv}", &name, &child);
            json_object_object_add(container, name, convert(child, number_format));
        } else {
            child = g_variant_get_child_value(value, i);
            json_object_array_add(container, convert(child, number_format));
        }
    }
    return container;
}

static json_object *convert(GVariant *value, const char *number_format) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    switch (g_variant_classify(value)) {
    case G_VARIANT_CLASS_BOOLEAN:
        return json_object_new_boolean(g_variant_get_boolean(value));
    case G_VARIANT_CLASS_UINT16:
        return json_object_new_uint64(g_variant_get_uint16(value));
    case G_VARIANT_CLASS_UINT64:
        return json_object_new_uint64(g_variant_get_uint64(value));
    case G_VARIANT_CLASS_DOUBLE:
        g_ascii_formatd(digits, sizeof digits, number_format, g_variant_get_double(value));
        return json_object_new_double_s(g_variant_get_double(value), digits);
    case G_VARIANT_CLASS_STRING:
        return json_object_new_string(g_variant_get_string(value, NULL));
    default:
        return g_variant_is_container(value) ? convert_container(value, number_format) : NULL;
    }
}

char *json_format(GVariant *value, const char *number_format, JsonLayout layout) {
    json_object *root = convert(value, number_format);
    int flags = JSON_C_TO_STRING_NOSLASHESCAPE |
                (layout == JSON_PRETTY ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0);
    char *text = g_strdup(json_object_to_json_string_ext(root, flags));

    json_object_put(root);
    return text;
}
