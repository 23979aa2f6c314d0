#include "daemon/api/arguments.h"

#include "base/quantity.h"
#include "config/names.h"
#include "config/syntax.h"
#include "config/value.h"

#define ENTRIES_MAX 1024
#define LONGEST_EXPIRY (3650 * USEC_PER_DAY)

#define invalid(error, ...) bus_fail((error), SLICED_ERROR("InvalidSetting"), __VA_ARGS__)

int refuse_too_many_values(sd_bus_error *error) {
    return bus_fail(error, SLICED_ERROR("QuotaExceeded"), "A call may carry at most %d values.", ENTRIES_MAX);
}

/* NULL if the value is no integer. */
static char *spell_integer(GVariant *value) {
    if (!strchr("ynqiuxt", g_variant_classify(value)))
        return NULL;
    return g_variant_is_of_type(value, G_VARIANT_TYPE_BYTE) ? format_number(g_variant_get_byte(value))
                                                            : g_variant_print(value, false);
}

static int read_duration(Request *request, GVariant *value, sd_bus_error *error) {
    g_autofree char *digits = spell_integer(value);

    if (!digits)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS,
                        "The option expire-usec has the type t, or any other integer type.");
    if (parse_count(digits, &request->duration, NULL) < 0 || request->duration == 0 ||
        request->duration > LONGEST_EXPIRY)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The time to expiry must be above 0 and at most 10 years.");
    return 0;
}

static int refuse_temporary(sd_bus_error *error) {
    return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The option temporary is for resetting runtime values.");
}

static int read_option(Request *request, const char *name, GVariant *value, sd_bus_error *error) {
    if (streq(name, "expire-usec"))
        return read_duration(request, value, error);
    if (!string_in(name, STRINGS("persistent", "dry-run", "force", "temporary")))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS,
                        "Unknown option \"%.60s\"; there are persistent, dry-run, force, expire-usec and temporary.",
                        name);
    if (!g_variant_is_of_type(value, G_VARIANT_TYPE_BOOLEAN))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The option %s has the type b.", name);

    bool on = g_variant_get_boolean(value);
    if (streq(name, "persistent"))
        request->edit.layer = on ? LAYER_PERSISTENT : LAYER_RUNTIME;
    else if (streq(name, "dry-run"))
        request->dry_run = on;
    else if (streq(name, "force"))
        request->force = on;
    else if (on && request->edit.kind != EDIT_RESET && request->edit.kind != EDIT_RESET_TEMPORARY)
        return refuse_temporary(error);
    else if (on)
        request->edit.kind = EDIT_RESET_TEMPORARY;
    return 0;
}

static int read_options(Request *request, GVariant *dict, sd_bus_error *error) {
    for (size_t i = 0; i < g_variant_n_children(dict); i++) {
        g_autoptr(GVariant) value = NULL;
        g_autofree char *name = NULL;

        g_variant_get_child(dict, i, "{sv}", &name, &value);
        int r = read_option(request, name, value, error);
        if (r < 0)
            return r;
    }

    if (request->duration > 0 && (request->edit.layer == LAYER_PERSISTENT || request->edit.kind != EDIT_SET))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "Only setting a runtime value can have an expiry.");
    if (request->edit.kind == EDIT_RESET_TEMPORARY && request->edit.layer == LAYER_PERSISTENT)
        return refuse_temporary(error);
    return 0;
}

static int find_key(const Request *request, const char *name, KeyId *ret, sd_bus_error *error) {
    g_autofree char *cause = NULL;

    if (key_find(request->edit.section->type, name, ret, &cause) < 0 ||
        section_check_key(request->edit.section, *ret, &cause) < 0)
        return invalid(error, "%s", cause);
    if (key_is_match(*ret))
        return invalid(error, "%s= only makes sense in a config file; this call names its disk.", keys[*ret].name);
    return 0;
}

/* Numbers count in bytes, microseconds or percent. NULL if the value is no integer. */
static char *spell_number(KeyId key, GVariant *value) {
    g_autofree char *digits = spell_integer(value);

    if (!digits)
        return NULL;
    if (g_variant_is_of_type(value, G_VARIANT_TYPE_UINT64) && g_variant_get_uint64(value) == UNLIMITED)
        return format_number(UNLIMITED);
    return g_strconcat(digits,
                       keys[key].kind == VALUE_TIMESPAN  ? "us"
                       : keys[key].kind == VALUE_PERCENT ? "%"
                                                         : "",
                       NULL);
}

/* (path, number) and {parameter: number} */
static char *spell_pair(KeyId key, GVariant *pair, const char *separator) {
    g_autoptr(GVariant) name = g_variant_get_child_value(pair, 0), number = g_variant_get_child_value(pair, 1);
    g_autofree char *word = syntax_quote(g_variant_get_string(name, NULL)), *digits = spell_number(key, number);
    return g_strconcat(word, separator, digits, NULL);
}

static char *spell(KeyId key, GVariant *value) {
    ValueKind kind = keys[key].kind;
    const char *type = g_variant_get_type_string(value);

    if (streq(type, "s"))
        return g_variant_dup_string(value, NULL);
    if (streq(type, "b") && kind == VALUE_CHOICE)
        return g_strdup(g_variant_get_boolean(value) ? "yes" : "no");
    if (streq(type, "(st)") && keys[key].per_device)
        return spell_pair(key, value, " ");
    if (streq(type, "a{st}") && (kind == VALUE_COST_MODEL || kind == VALUE_COST_QOS)) {
        GString *line = g_string_new(NULL);
        for (size_t i = 0; i < g_variant_n_children(value); i++) {
            g_autoptr(GVariant) pair = g_variant_get_child_value(value, i);
            g_autofree char *text = spell_pair(key, pair, "=");
            g_string_append_printf(line, " %s", text);
        }
        return g_string_free(line, false);
    }
    return kind <= VALUE_PERCENT && !keys[key].per_device ? spell_number(key, value) : NULL;
}

static int parse_value(const Request *request, KeyId key, GVariant *value, GPtrArray *settings, sd_bus_error *error) {
    const char *type = g_variant_get_type_string(value);
    bool list = (streq(type, "as") && (keys[key].per_device || key == KEY_UNITS)) ||
                (streq(type, "a(st)") && keys[key].per_device);

    if (list && g_variant_n_children(value) > 0) {
        for (size_t i = 0; i < g_variant_n_children(value) && settings->len <= ENTRIES_MAX; i++) {
            g_autoptr(GVariant) element = g_variant_get_child_value(value, i);
            int r = parse_value(request, key, element, settings, error);
            if (r < 0)
                return r;
        }
        return 0;
    }

    g_autofree char *text = list ? g_strdup("") : spell(key, value), *cause = NULL;
    if (!text)
        return invalid(error, "%s= takes no value of the type %s.", keys[key].name, type);
    if (value_parse(key, text, request->edit.section->origin, settings, &cause) < 0)
        return invalid(error, "%s=: %s", keys[key].name, cause);
    return 0;
}

int request_read_settings(Request *request, GVariant *dict, GVariant *options_dict, sd_bus_error *error) {
    g_autoptr(GPtrArray) settings = settings_new();

    int r = read_options(request, options_dict, error);
    if (r < 0)
        return r;
    request->edit.section->origin = (Origin){.layer = request->edit.layer};
    uint64_t expires = request->duration > 0 ? now_boottime() + request->duration : NEVER;

    for (size_t i = 0; i < g_variant_n_children(dict); i++) {
        g_autoptr(GVariant) value = NULL;
        g_autofree char *name = NULL;
        KeyId key;

        g_variant_get_child(dict, i, "{sv}", &name, &value);
        if ((r = find_key(request, name, &key, error)) < 0 ||
            (r = parse_value(request, key, value, settings, error)) < 0)
            return r;
        if (settings->len > ENTRIES_MAX)
            return refuse_too_many_values(error);
        request->edit.key_mask |= KEY_BIT(key);
    }

    FOREACH (Setting, setting, settings) {
        setting->forced = request->force && setting->key < N_PROPERTY_KEYS;
        setting->expires = expires;
        settings_put(request->edit.section->settings, setting);
    }
    return 0;
}

int read_lone_settings(sd_bus_message *call, GPtrArray **ret, sd_bus_error *error) {
    g_autoptr(Section) section = section_new(SECTION_TARGET, BACKGROUND_SLICE, (Origin){LAYER_RUNTIME});
    g_autoptr(GVariant) dict = NULL, no_options = g_variant_ref_sink(g_variant_new_parsed("@a{sv} {}"));

    int r = bus_read_argument(call, &dict);
    if (r <= 0)
        return r == -E2BIG ? refuse_too_many_values(error) : invalid(error, "A value has a type that no key takes.");
    r = request_read_settings(&(Request){.edit = {EDIT_SET, LAYER_RUNTIME, section}}, dict, no_options, error);
    *ret = g_ptr_array_ref(section->settings);
    return r;
}

int request_read_keys(Request *request, GVariant *names, GVariant *options_dict, sd_bus_error *error) {
    g_auto(GStrv) list = g_variant_dup_strv(names, NULL);

    int r = read_options(request, options_dict, error);
    if (r < 0)
        return r;

    request->edit.key_mask = list[0] ? 0 : ALL_KEYS;
    FOREACH_STRING (name, list) {
        KeyId key;
        r = find_key(request, name, &key, error);
        if (r < 0)
            return r;
        request->edit.key_mask |= KEY_BIT(key);
    }
    return 0;
}

int request_read_services(Request *request, GVariant *names, GVariant *options, sd_bus_error *error) {
    int r = read_options(request, options, error);
    if (r < 0 || (r = parse_value(request, KEY_UNITS, names, request->edit.section->settings, error)) < 0)
        return r;
    if (request->edit.section->settings->len > ENTRIES_MAX)
        return refuse_too_many_values(error);

    FOREACH (const Setting, setting, request->edit.section->settings)
        if (setting->unset)
            return invalid(error, "A name is empty.");
    request->edit.key_mask = KEY_BIT(KEY_UNITS);
    return 0;
}
