#include "cli/json.h"
#include "base/bus-util.h"
#include "base/json-text.h"
#include "base/log.h"
#include "cli/verbs.h"

#include <stdio.h>

static GString *errors;
static const char *error_name;
static bool printed;

void json_print_with_format(GVariant *value, const char *number_format) {
    g_autofree char *text = json_format(value, number_format, JSON_PRETTY);

    puts(text);
    printed = true;
}

void json_print(GVariant *value) {
    json_print_with_format(value, TWO_DECIMALS);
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
