#include "made-up-incidents.h"

#include "base/text.h"
#include "monitor/incident.h"

static GVariant *value_from(const char *key, const char *text) {
    uint64_t number = g_ascii_strtoull(text, NULL, 10);

    if (g_str_has_suffix(key, "-percent") || streq(key, "rate"))
        return g_variant_new_double(g_ascii_strtod(text, NULL));
    if (string_in(key, STRINGS("exhaustion", "growing-since")))
        return g_variant_new_uint64(AT(number));
    if (string_in(key, STRINGS("end", "kills")))
        return g_variant_new_uint64(number);
    if (streq(key, "victim-trace"))
        return g_variant_parse(G_VARIANT_TYPE("aq"), text, NULL, NULL, NULL);
    return streq(key, "other-culprits") ? g_variant_new_strv(&text, 1) : g_variant_new_string(text);
}

static GVariant *incident_from(const char *line, uint64_t id) {
    g_auto(GStrv) words = text_split(line, " ");
    g_assert_cmpuint(g_strv_length(words), >=, 6);

    uint64_t start = AT(g_ascii_strtoll(words[0], NULL, 10)),
             duration = g_ascii_strtoull(words[1], NULL, 10) * USEC_PER_SEC;
    g_autofree char *cgroup = g_strconcat("/system.slice/", words[4], NULL);
    Dict dict = DICT_INIT;

    dict_put_number(&dict, "id", id);
    dict_put_number(&dict, "start", start);
    dict_put_number(&dict, "end", start + duration);
    dict_put_number(&dict, "duration-usec", duration);
    dict_put_string(&dict, "resource", words[2]);
    dict_put_string(&dict, "disk", streq(words[2], "io") ? "sda" : NULL);
    dict_put_string(&dict, "cause", words[3]);
    dict_put_string(&dict, "victim", words[4]);
    dict_put_string(&dict, "victim-cgroup", cgroup);
    dict_put_string(&dict, "culprit", streq(words[5], "-") ? NULL : words[5]);

    GVariant *incident = dict_end(&dict);
    for (char **word = words + 6; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);
        g_autoptr(GVariant) value = g_variant_take_ref(value_from(pair[0], pair[1]));
        incident_change(&incident, pair[0], value);
    }
    return incident;
}

GPtrArray *incidents_from(const char *text) {
    g_auto(GStrv) lines = text_split(text, "\n");
    GPtrArray *incidents = dict_list_new();

    FOREACH_STRING (line, lines)
        g_ptr_array_add(incidents, incident_from(line, incidents->len + 1));
    return incidents;
}
