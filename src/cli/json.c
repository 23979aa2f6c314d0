#include "cli/json.h"
#include "base/bus-util.h"
#include "base/log.h"
#include "cli/verbs.h"

#include <json.h>
#include <stdio.h>

static GString *errors;
static const char *error_name;
static bool printed;

static json_object *convert(GVariant *value, const char *number_format);

static json_object *convert_container(GVariant *value, const char *number_format) {
    bool is_dict = g_variant_is_of_type(value, G_VARIANT_TYPE_VARDICT);
    json_object *container = is_dict ? json_object_new_object() : json_object_new_array();

    for (size_t i = 0; i < g_variant_n_children(value); i++) {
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

void json_print_with_format(GVariant *value, const char *number_format) {
    json_object *root = convert(value, number_format);
    puts(json_object_to_json_string_ext(root, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                  JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(root);
    printed = true;
}

void json_print(GVariant *value) {
    json_print_with_format(value, "%.2f");
}

void json_print_list(const char *name, const GPtrArray *dicts) {
    Dict root = DICT_INIT;
    dict_put_list(&root, name, dicts);
    g_autoptr(GVariant) value = dict_end(&root);
    json_print(value);
}

void json_collect_errors(void) {
    errors = g_string_new(NULL);
    log_copy_errors_to(errors);
}

void json_name_error(const char *name) {
    error_name = g_intern_string(name);
}

void dict_put_failure(Dict *dict, int status) {
    Dict error = DICT_INIT;

    dict_put_string(&error, "name",
                    error_name             ? error_name
                    : status == EXIT_USAGE ? SD_BUS_ERROR_INVALID_ARGS
                                           : SLICED_ERROR("Failed"));
    /* Each line is printable already. */
    dict_put(&error, "message", g_variant_new_string(errors ? errors->str : ""));
    g_autoptr(GVariant) value = dict_end(&error);
    dict_put(dict, "Error", value);
}

void json_print_failure(int status) {
    if (printed)
        return;

    Dict root = DICT_INIT;
    dict_put_failure(&root, status);
    g_autoptr(GVariant) value = dict_end(&root);
    json_print(value);
}
