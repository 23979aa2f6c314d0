#include "cli/doctor/context.h"

#include "base/bus-util.h"
#include "base/finding.h"
#include "base/text.h"
#include "config/names.h"
#include "host/cgroup-tree.h"

typedef struct Reading {
    double value;
    uint64_t time;
} Reading;

void context_begin(Context *context) {
    *context = (Context){.host = &context->inventory.host,
                         .diagnoses = dict_list_new(),
                         .causes = dict_list_new(),
                         .explained = g_ptr_array_new(),
                         .baselines = string_table_new(),
                         .texts = g_ptr_array_new_with_free_func(g_free)};
    inventory_take(&context->inventory);
    context->cgroups = cgroup_list(context->host->unit_root);

    if (sd_bus_open_system(&context->bus) >= 0 && bus_name_has_owner(context->bus, SLICED_BUS_NAME) &&
        client_snapshot(context->bus, &context->daemon) < 0)
        snapshot_clear(&context->daemon);
    context->gaps = gaps_find(context->host, context->inventory.reports, context->daemon.manager);
}

void context_clear(Context *context) {
    inventory_clear(&context->inventory);
    snapshot_clear(&context->daemon);
    sd_bus_flush_close_unref(context->bus);
    g_ptr_array_unref(context->cgroups);
    g_ptr_array_unref(context->gaps);
    g_ptr_array_unref(context->diagnoses);
    g_ptr_array_unref(context->causes);
    g_ptr_array_unref(context->explained);
    g_clear_pointer(&context->sample, sample_unref);
    g_hash_table_unref(context->baselines);
    g_ptr_array_unref(context->texts);
}

static GVariant *describe(const Diagnosis *diagnosis) {
    Dict entry = DICT_INIT;

    dict_put_string(&entry, "severity", severity_name(diagnosis->severity));
    dict_put_string(&entry, "reason", diagnosis->reason);
    dict_put_string(&entry, "subject", diagnosis->subject);
    dict_put_string(&entry, "message", diagnosis->message);
    dict_put_string(&entry, "evidence", diagnosis->evidence);
    dict_put_string(&entry, "fix", diagnosis->fix);
    return dict_end(&entry);
}

void diagnose(Context *context, const Diagnosis *diagnosis) {
    g_ptr_array_add(context->diagnoses, describe(diagnosis));
}

void diagnose_cause(Context *context, const Diagnosis *diagnosis) {
    g_ptr_array_add(context->causes, describe(diagnosis));
}

bool context_has_cause(const Context *context, const char *subject) {
    FOREACH (GVariant, cause, context->causes)
        if (streq(dict_string(cause, "subject"), subject))
            return true;
    return false;
}

const char *context_command_to_set(Context *context, const char *unit, const char *key) {
    KeyId id;
    const Bindings *bindings = context->inventory.bindings;
    g_autoptr(GPtrArray) settings = bindings_settings(bindings, unit);
    const char *title = roster_title(bindings_roster(bindings), unit);
    bool ours = key_find(SECTION_TARGET, key, &id, NULL) >= 0 && (settings_find(settings, id) || unit_is_lxc(unit));

    return verbatim(context, "%s %s %s", ours ? "slicectl set" : "systemctl set-property",
                    shell_word(context, ours ? title : unit), key);
}

const char *context_advise_raising(Context *context, const char *unit, const char *key) {
    g_autoptr(GPtrArray) settings = bindings_settings(context->inventory.bindings, unit);
    KeyId id;

    if (unit_is_lxc(unit) && (key_find(SECTION_TARGET, key, &id, NULL) < 0 || !settings_find(settings, id)))
        return say(context, "if that is not meant, raise it in the container's own config");
    return say(context, "if that is not meant, raise it: %s=VALUE", context_command_to_set(context, unit, key));
}

const char *keep(Context *context, char *text) {
    if (text)
        g_ptr_array_add(context->texts, text);
    return text;
}

const char *say(Context *context, const char *format, ...) {
    va_list arguments;

    va_start(arguments, format);
    char *text = g_strdup_vprintf(_(format), arguments);
    va_end(arguments);
    return keep(context, text);
}

const char *shell_word(Context *context, const char *name) {
    return keep(context, text_shell_word(name));
}

double context_rate(Context *context, const char *subject, const char *counter, double value) {
    g_autofree char *name = g_strjoin("\n", subject, counter, NULL);
    const Reading *first = g_hash_table_lookup(context->baselines, name), now = {value, now_monotonic()};

    if (first)
        return (value - first->value) * USEC_PER_SEC / (double)MAX(now.time - first->time, 1);
    g_hash_table_insert(context->baselines, g_steal_pointer(&name), g_memdup2(&now, sizeof now));
    return 0;
}

bool context_unit_runs(const Context *context, const char *unit) {
    FOREACH (const char, cgroup, context->cgroups) {
        g_autofree char *directory = g_strconcat(context->host->unit_root, cgroup, NULL);
        if (streq(cgroup_unit(cgroup), unit) && cgroup_is_populated(directory))
            return true;
    }
    return false;
}
