#include "base/bus-util.h"

#include "base/dict.h"
#include "base/text.h"

typedef union Basic {
    uint8_t byte;
    int boolean;
    int16_t int16;
    uint16_t uint16;
    int32_t int32;
    uint32_t uint32;
    int64_t int64;
    uint64_t uint64;
    double real;
    const char *string;
} Basic;

int bus_append_children(sd_bus_message *message, GVariant *value) {
    int r = 0;

    for (size_t i = 0, count = g_variant_n_children(value); r >= 0 && i < count; i++) {
        g_autoptr(GVariant) child = g_variant_get_child_value(value, i);
        r = bus_append_value(message, child);
    }
    return r;
}

static int append_container(sd_bus_message *message, GVariant *value, char type, const char *contents) {
    int r = sd_bus_message_open_container(message, type, contents);

    return r < 0 || (r = bus_append_children(message, value)) < 0 ? r : sd_bus_message_close_container(message);
}

int bus_append_value(sd_bus_message *message, GVariant *value) {
    const char *signature = g_variant_get_type_string(value);

    /* The traces of a thousand incidents are too many numbers to go one by one. */
    if (streq(signature, "aq") || streq(signature, "ay"))
        return sd_bus_message_append_array(message, signature[1], g_variant_get_data(value), g_variant_get_size(value));

    switch (*signature) {
    case 'a':
        return append_container(message, value, SD_BUS_TYPE_ARRAY, signature + 1);
    case '(':
    case '{': {
        g_autofree char *contents = g_strndup(signature + 1, strlen(signature) - 2);
        return append_container(message, value, *signature == '(' ? SD_BUS_TYPE_STRUCT : SD_BUS_TYPE_DICT_ENTRY,
                                contents);
    }
    case 'v': {
        g_autoptr(GVariant) inner = g_variant_get_variant(value);
        int r = sd_bus_message_open_container(message, SD_BUS_TYPE_VARIANT, g_variant_get_type_string(inner));
        return r < 0 || (r = bus_append_value(message, inner)) < 0 ? r : sd_bus_message_close_container(message);
    }
    case 's':
    case 'o':
    case 'g':
        return sd_bus_message_append_basic(message, *signature, g_variant_get_string(value, NULL));
    case 'b':
        return sd_bus_message_append(message, "b", g_variant_get_boolean(value));
    default: /* numbers have the same layout in both */
        return sd_bus_message_append_basic(message, *signature, g_variant_get_data(value));
    }
}

static int read_basic(sd_bus_message *message, char type, GVariant **ret) {
    Basic basic = {0};
    int r = type == SD_BUS_TYPE_UNIX_FD ? -EOPNOTSUPP : sd_bus_message_read_basic(message, type, &basic);
    if (r < 0)
        return r;

    const char signature[] = {type, '\0'};
    if (strchr("sog", type))
        *ret = type == 'o' ? g_variant_new_object_path(basic.string) : g_variant_new_string(basic.string);
    else if (type == 'b')
        *ret = g_variant_new_boolean(basic.boolean);
    else {
        size_t size = type == 'y' ? 1 : strchr("nq", type) ? 2 : strchr("iu", type) ? 4 : 8;
        g_autoptr(GBytes) bytes = g_bytes_new(&basic, size);
        *ret = g_variant_new_from_bytes(G_VARIANT_TYPE(signature), bytes, true);
    }
    g_variant_ref_sink(*ret);
    return 1;
}

static int read_trace(sd_bus_message *message, GVariant **ret) {
    const void *numbers;
    size_t size;
    int r = sd_bus_message_read_array(message, 'q', &numbers, &size);
    if (r < 0)
        return r;

    *ret = g_variant_ref_sink(
        g_variant_new_fixed_array(G_VARIANT_TYPE_UINT16, numbers, size / sizeof(uint16_t), sizeof(uint16_t)));
    return 1;
}

static GVariant *build_container(char type, const char *contents, const GPtrArray *children) {
    GVariant **values = (GVariant **)children->pdata;

    if (type == SD_BUS_TYPE_ARRAY)
        return g_variant_new_array(children->len > 0 ? NULL : G_VARIANT_TYPE(contents), values, children->len);
    if (type == SD_BUS_TYPE_VARIANT)
        return g_variant_new_variant(values[0]);
    if (type == SD_BUS_TYPE_DICT_ENTRY)
        return g_variant_new_dict_entry(values[0], values[1]);
    return g_variant_new_tuple(values, children->len);
}

/* GVariant's own limit is higher than this, and no message of ours comes near it. */
#define DEPTH_MAX 16
/* One byte of a message can become a GVariant of a hundred bytes, so the number of values is limited. */
#define ARGUMENT_VALUES_MAX 16384

static int read_nested(sd_bus_message *message, unsigned depth, size_t *budget, GVariant **ret) {
    const char *peeked;
    char type;
    int r = sd_bus_message_peek_type(message, &type, &peeked);
    if (r <= 0)
        return r;
    if ((*budget)-- == 0)
        return -E2BIG;
    if (!peeked)
        return read_basic(message, type, ret);
    if (type == SD_BUS_TYPE_ARRAY && streq(peeked, "q"))
        return read_trace(message, ret);
    if (depth == DEPTH_MAX || strpbrk(peeked, "gh"))
        return -EOPNOTSUPP;

    g_autofree char *contents = g_strdup(peeked);
    g_autoptr(GPtrArray) children = dict_list_new();
    r = sd_bus_message_enter_container(message, type, contents);
    for (GVariant *child; r > 0 && (r = read_nested(message, depth + 1, budget, &child)) > 0;)
        g_ptr_array_add(children, child);
    if (r < 0 || (r = sd_bus_message_exit_container(message)) < 0)
        return r;

    *ret = g_variant_ref_sink(build_container(type, contents, children));
    return 1;
}

int bus_read_value(sd_bus_message *message, GVariant **ret) {
    return read_nested(message, 0, &(size_t){SIZE_MAX}, ret);
}

int bus_read_argument(sd_bus_message *call, GVariant **ret) {
    return read_nested(call, 0, &(size_t){ARGUMENT_VALUES_MAX}, ret);
}

int bus_new_call(sd_bus *bus, const char *destination, const char *path, const char *interface, const char *method,
                 GVariant *arguments, sd_bus_message **ret) {
    g_autoptr(GVariant) tuple = arguments ? g_variant_ref_sink(arguments) : NULL;
    int r = sd_bus_message_new_method_call(bus, ret, destination, path, interface, method);

    for (size_t i = 0; r >= 0 && tuple && i < g_variant_n_children(tuple); i++) {
        g_autoptr(GVariant) argument = g_variant_get_child_value(tuple, i);
        r = bus_append_value(*ret, argument);
    }
    return r;
}

int bus_reply_value(sd_bus_message *call, GVariant *value) {
    g_autoptr(sd_bus_message) reply = NULL;
    if (!sd_bus_message_get_expect_reply(call))
        return 1;

    int r = sd_bus_message_new_method_return(call, &reply);
    if (r >= 0)
        r = bus_append_value(reply, value);
    return r < 0 ? r : sd_bus_send(NULL, reply, NULL);
}

int bus_reply_dicts(sd_bus_message *call, const GPtrArray *dicts) {
    g_autoptr(GVariant) list =
        g_variant_ref_sink(g_variant_new_array(G_VARIANT_TYPE_VARDICT, (GVariant **)dicts->pdata, dicts->len));

    return bus_reply_value(call, list);
}

int bus_fail(sd_bus_error *error, const char *name, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_auto(GStrv) lines = g_strsplit(raw, "\n", -1);
    for (char **line = lines; *line; line++)
        replace_string(line, text_printable(*line));
    g_autofree char *message = g_strjoinv("\n", lines);
    return sd_bus_error_set(error, name, message);
}

const char *bus_error_text(const sd_bus_error *error, int r) {
    return error && error->message ? error->message : g_strerror(-r);
}

bool bus_name_has_owner(sd_bus *bus, const char *name) {
    g_autoptr(sd_bus_message) reply = NULL;
    int owned = false;

    if (sd_bus_call_method(bus, "org.freedesktop.DBus", "/org/freedesktop/DBus", "org.freedesktop.DBus", "NameHasOwner",
                           NULL, &reply, "s", name) >= 0)
        sd_bus_message_read(reply, "b", &owned);
    return owned;
}
