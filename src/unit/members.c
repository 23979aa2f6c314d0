/* Where assigned services really run. */

#include "base/state.h"
#include "config/names.h"
#include "unit/enablement.h"
#include "unit/placement.h"
#include "unit/systemd.h"
#include "unit/unit-files.h"

/* The last file but ours that chooses a slice. */
static char *find_override(sd_bus *bus, const char *service) {
    g_autoptr(GPtrArray) files = NULL;
    const char *found = NULL;

    systemd_list_unit_files(bus, service, &files, NULL);
    FOREACH (const char, file, files) {
        g_autofree char *slice = unit_file_slice(file);
        if (slice && !(path_is_within(file, GENERATOR_DIR) && streq(path_name(file), DROP_IN_NAME)))
            found = file;
    }
    return g_strdup(found);
}

static bool runs_in(const char *cgroup, const char *slice) {
    g_autofree char *parent = g_path_get_dirname(cgroup);
    const char *name = streq(parent, "/") ? ROOT_SLICE : path_name(parent);
    return streq(name, slice) || (*name == '_' && streq(name + 1, slice));
}

static Verdict judge_overridden(const char *file, Dict *entry) {
    dict_put_string(entry, "overridden-by", file);
    return verdict_new(STATE_OVERRIDDEN, "set-in-systemd", "its slice is set by %s", file);
}

static Verdict judge_unplaced(sd_bus *bus, const char *service, Dict *entry) {
    g_autofree char *file = find_override(bus, service);

    if (file)
        return judge_overridden(file, entry);
    if (released_flag_is_set())
        return verdict_new(STATE_PENDING, "released", "applies again after a reload");
    if (!sliced_is_enabled())
        return verdict_new(STATE_PENDING, "not-enabled", "services are placed only while sliced.service is enabled");
    return verdict_new(STATE_PENDING, "daemon-reload-needed", "systemd has not read the assignment yet");
}

static Verdict judge(sd_bus *bus, const char *service, const char *slice, Dict *entry) {
    g_autofree char *configured = systemd_get_string(bus, service, "Service", "Slice");
    g_autofree char *cgroup = systemd_get_string(bus, service, "Service", "ControlGroup");

    dict_put_string(entry, "cgroup", cgroup);
    if (!streq(configured, slice))
        return judge_unplaced(bus, service, entry);
    if (*cgroup)
        return runs_in(cgroup, slice) ? VERDICT_ENFORCED
                                      : verdict_new(STATE_PENDING, "restart-needed", "moves when it is restarted");

    g_autofree char *state = systemd_get_string(bus, service, "Unit", "SubState");
    if (!streq(state, "exited"))
        return verdict_new(STATE_PENDING, "not-running", "will start in this slice");
    return verdict_new(STATE_PENDING, "no-processes",
                       "it is active but has no processes; if it only starts other units, assign those");
}

static void add_member(GPtrArray *members, sd_bus *bus, const char *service, const Assignment *assignment) {
    bool template = service_is_template(service);
    g_autofree char *file = template ? service_find_file(service) : NULL;
    g_autofree char *load_state = template ? NULL : systemd_get_string(bus, service, "Unit", "LoadState");
    g_autofree char *own_slice = file ? unit_file_slice(file) : NULL;
    bool installed = template ? file != NULL : !string_in(load_state, STRINGS("not-found", "masked"));

    /* The defaults name services that only some hosts have. */
    if (!installed && assignment->source->origin.layer == LAYER_DEFAULT)
        return;

    Dict entry = DICT_INIT;
    g_auto(Verdict) verdict = {0};
    dict_put_string(&entry, "unit", service);
    dict_put_string(&entry, "assigned-as", assignment->source->item);
    if (!installed)
        verdict = verdict_new(STATE_PENDING, "unit-not-found", "there is no such service, or it is masked");
    else if (own_slice && !streq(own_slice, assignment->slice))
        verdict = judge_overridden(file, &entry);
    else if (template)
        verdict = verdict_new(STATE_PENDING, "not-running", "it has no instance yet");
    else
        verdict = judge(bus, service, assignment->slice, &entry);
    dict_put_verdict(&entry, &verdict);
    dict_put_origin(&entry, assignment->source);
    g_ptr_array_add(members, dict_end(&entry));
}

GPtrArray *members_report(sd_bus *bus, const char *slice, GHashTable *assignments) {
    GPtrArray *members = dict_list_new();
    g_autoptr(GPtrArray) services = sorted_keys(assignments);

    FOREACH (const char, service, services) {
        const Assignment *assignment = g_hash_table_lookup(assignments, service);
        if (!streq(assignment->slice, slice))
            continue;

        g_autoptr(GPtrArray) instances = service_is_template(service) ? systemd_list_instances(bus, service) : NULL;
        if (!instances || instances->len == 0)
            add_member(members, bus, service, assignment);
        FOREACH (const char, instance, instances)
            if (!g_hash_table_contains(assignments, instance))
                add_member(members, bus, instance, assignment);
    }
    return members;
}
