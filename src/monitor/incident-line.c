#include "monitor/incident-line.h"

#include <math.h>

#include "base/dict.h"
#include "base/text.h"
#include "monitor/incident.h"

/* How a dictionary begins. It is longer than a process's name can be, and no other name has blanks. */
#define OPENING " {'id': <uint64 "
/* No ID or figure comes near this, and readers of JSON lose digits above it. */
#define LARGEST_NUMBER (UINT64_C(1) << 53)

char *incident_line_format(GVariant *incident) {
    g_autofree char *text = g_variant_print(incident, false);

    return g_strdup_printf("%" PRIu64 " %s\n", dict_number(incident, "id"), text);
}

static uint64_t number_after(const char *text, size_t length, const char *label) {
    const char *found = memmem(text, length, label, strlen(label));

    return found ? g_ascii_strtoull(found + strlen(label), NULL, 10) : 0;
}

bool incident_line_split(const char *line, uint64_t offset, GArray *parts) {
    size_t accounted = 0;
    const char *rest = line;

    for (const char *begin = strstr(line, " {"), *next; begin; begin = next) {
        next = strstr(begin + 1, OPENING);
        const char *last = memrchr(begin, '}', next ? (size_t)(next - begin) : strlen(begin));
        size_t length = last ? (size_t)(last - begin) + 1 : 0;
        LinePart part = {offset + (uint64_t)(begin - line), length, number_after(begin, length, "'id': <uint64 "),
                         number_after(begin, length, "'start': <uint64 ")};

        if (part.id == 0 || part.id > LARGEST_NUMBER || part.start == 0)
            continue;
        g_array_append_val(parts, part);
        accounted += strspn(rest, G_CSET_DIGITS) + length;
        rest = begin + length;
    }
    return accounted + strspn(rest, " \t\r") == strlen(line);
}

/* GLib's parser takes any number for a character, and then fails hard on the string. */
static bool has_valid_escapes(const char *text) {
    for (const char *at = strchr(text, '\\'); at && at[1]; at = strchr(at + 2, '\\')) {
        g_autofree char *digits = g_ascii_tolower(at[1]) == 'u' ? g_strndup(at + 2, at[1] == 'u' ? 4 : 8) : NULL;
        if (digits && !g_unichar_validate((gunichar)g_ascii_strtoull(digits, NULL, 16)))
            return false;
    }
    return true;
}

/* Leaves out a value of a kind that no incident has. */
static void put_safely(Dict *dict, const char *key, GVariant *value) {
    const char *type = g_variant_get_type_string(value);

    if (streq(type, "s"))
        dict_put_string(dict, key, g_variant_get_string(value, NULL));
    else if (streq(type, "as")) {
        gsize count;
        g_autofree const char **texts = g_variant_get_strv(value, &count);
        dict_put_strings(dict, key, &(GPtrArray){(void **)texts, (unsigned)count});
    } else if (string_in(type, STRINGS("t", "b", "aq")) ||
               (streq(type, "d") && fabs(g_variant_get_double(value)) <= (double)LARGEST_NUMBER))
        dict_put(dict, key, value);
}

static GVariant *make_safe(GVariant *parsed) {
    Dict dict = DICT_INIT;
    GVariantIter iter;
    const char *key;
    GVariant *value;

    g_variant_iter_init(&iter, parsed);
    while (g_variant_iter_loop(&iter, "{&sv}", &key, &value))
        if (text_is_printable(key))
            put_safely(&dict, key, value);
    return dict_end(&dict);
}

GVariant *incident_line_parse(const char *part) {
    g_autofree char *text = g_utf8_make_valid(part, -1);
    g_autoptr(GVariant) parsed =
        has_valid_escapes(text) ? g_variant_parse(G_VARIANT_TYPE_VARDICT, text, NULL, NULL, NULL) : NULL;

    if (dict_number(parsed, "id") == 0 || dict_number(parsed, "start") == 0)
        return NULL;

    GVariant *incident = make_safe(parsed);
    if (dict_number(incident, "end") == 0)
        incident_change(&incident, "end",
                        g_variant_new_uint64(dict_number(incident, "start") + dict_number(incident, "duration-usec")));
    /* In a line without an outcome, the figures of a kill are those of the action before it. */
    if (!g_variant_lookup(incident, "outcome", "&s", NULL))
        incident_change(&incident, "outcome",
                        g_variant_new_string(
                            streq(dict_string(incident, "action"), "killed") ? "unclear" : incident_outcome(incident)));
    return incident;
}
