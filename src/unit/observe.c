/* Who has told systemd what about a slice. */

#include "unit/observe.h"
#include "base/files.h"
#include "config/syntax.h"
#include "config/value.h"
#include "unit/attributes.h"
#include "unit/lifelines.h"
#include "unit/record.h"
#include "unit/status.h"
#include "unit/systemd.h"
#include "unit/unit-files.h"

/* The second is for slices that a container manager has made on the fly. */
static const char *const runtime_directories[] = {RUNTIME_CONTROL_DIR, TRANSIENT_DIR, NULL};

/* What one file says. */
typedef struct FileValues {
    GPtrArray *settings;
    bool mentioned[N_PROPERTY_KEYS];
    bool puzzling[N_PROPERTY_KEYS];
} FileValues;

static void read_values(const char *unit, const char *path, FileValues *values) {
    g_autoptr(GPtrArray) lines = unit_file_read(path, g_str_has_suffix(unit, ".scope") ? "Scope" : "Slice");

    FOREACH (const Line, line, lines)
        for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
            bool legacy = streq(line->name, keys[key].legacy_name);
            if (!legacy && !streq(line->name, keys[key].name))
                continue;
            values->mentioned[key] = true;
            values->puzzling[key] = legacy || value_parse(key, line->value, (Origin){0}, values->settings, NULL) < 0;
        }
}

static bool is_runtime_drop_in(const char *unit, const char *path) {
    FOREACH_STRING (directory, runtime_directories) {
        g_autofree char *drop_ins = g_strconcat(directory, "/", unit, ".d", NULL);
        if (path_is_within(path, drop_ins))
            return true;
    }
    return false;
}

/* systemd does not list a drop-in that a persistent one of the same name hides, but ours must be found to be removed.
 */
static void add_hidden_drop_ins(const char *unit, GPtrArray *files) {
    FOREACH_STRING (directory, runtime_directories) {
        g_autofree char *drop_ins = g_strconcat(directory, "/", unit, ".d", NULL);
        g_autoptr(GPtrArray) names = directory_list(drop_ins);
        FOREACH (const char, name, names) {
            g_autofree char *path = g_build_filename(drop_ins, name, NULL);
            if (g_str_has_suffix(name, ".conf") && !strings_contain(files, path))
                g_ptr_array_insert(files, 0, g_steal_pointer(&path));
        }
    }
}

/* With the record lost, the policy is the best guess at what we have set. Its paths may not be resolved yet. */
static bool is_like_the_policy(KeyId key, const UnitInput *input, const UnitValue *target) {
    g_auto(UnitValue) wanted = {0};

    unit_value_from_policy(key, input->settings, input->host, NULL, &wanted);
    return settings_find(input->settings, key) && (keys[key].per_device || wanted.number == target->number);
}

static bool claim(KeyId key, const char *path, const FileValues *values, const UnitRecord *record,
                  const UnitInput *input, KeyFacts *fact) {
    /* systemd names the file after the property. MemoryLowScale, for one, is never ours. */
    g_autofree char *by_key = g_strconcat("50-", keys[key].name, ".conf", NULL);
    g_autofree char *by_property = keys[key].property ? g_strconcat("50-", keys[key].property, ".conf", NULL) : NULL;
    if (fact->own_file || values->puzzling[key] ||
        (!streq(path_name(path), by_key) && !streq(path_name(path), by_property)))
        return false;

    g_auto(UnitValue) target = unit_value_from_unit_settings(key, values->settings, input->host, NULL);
    g_autofree char *fingerprint = unit_value_fingerprint(key, &target);
    if (!streq(fingerprint, record->value[key]) && !streq(fingerprint, record->previous[key]) &&
        !(record->damaged && is_like_the_policy(key, input, &target)))
        return false;

    fact->own_file = g_strdup(path);
    fact->own = (UnitValue){target.number, g_steal_pointer(&target.devices)};
    return true;
}

static void observe_files(const UnitInput *input, const GPtrArray *files, const UnitRecord *record, UnitFacts *facts) {
    g_autoptr(GPtrArray) foreign = settings_new();

    FOREACH (const char, path, files) {
        g_autoptr(GPtrArray) settings = settings_new();
        FileValues values = {.settings = settings};
        read_values(input->name, path, &values);

        for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
            KeyFacts *fact = &facts->keys[key];
            if (!values.mentioned[key] ||
                (is_runtime_drop_in(input->name, path) && claim(key, path, &values, record, input, fact)))
                continue;
            replace_string(&fact->foreign_file, g_strdup(path));
            fact->foreign_understood = !values.puzzling[key];
            FOREACH (const Setting, setting, settings)
                if (setting->key == key)
                    settings_put(foreign, setting);
        }
    }

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        facts->keys[key].foreign = unit_value_from_unit_settings(key, foreign, input->host, input->resolver);
}

void unit_read_back(sd_bus *bus, const UnitInput *input, UnitFacts *facts) {
    cgroup_observe(input->host, input->name, facts);

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        KeyFacts *fact = &facts->keys[key];
        if (!keys[key].kernel_file && (fact->recorded || settings_find(input->settings, key)))
            fact->presence =
                systemd_get_oom_value(bus, input->name, key, &fact->kernel.number) < 0 ? KERNEL_ABSENT : KERNEL_PRESENT;
    }
}

int unit_observe(sd_bus *bus, const UnitInput *input, UnitFacts *ret, char **error) {
    g_auto(UnitRecord) record = {0};
    unit_record_load(input->name, &record);
    *ret = (UnitFacts){.anchored = record.anchored, .lifeline = lifeline_running_in(input)};
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        ret->keys[key].recorded = record.value[key] || record.previous[key];

    /* Values first, files second: in the other order a set-property in between would look like drift. */
    unit_read_back(bus, input, ret);
    g_autoptr(GPtrArray) files = NULL;
    int r = systemd_list_unit_files(bus, input->name, &files, error);
    if (r < 0)
        return r;
    add_hidden_drop_ins(input->name, files);
    observe_files(input, files, &record, ret);

    g_autofree char *state = systemd_get_string(bus, input->name, "Unit", "ActiveState");
    ret->active = streq(state, "active");
    return 0;
}

int unit_predict(sd_bus *bus, const UnitInput *input, GPtrArray *changes, GPtrArray **ret_settings, char **error) {
    g_auto(UnitFacts) facts = {0};
    g_auto(UnitPlan) plan = {0};
    int r = unit_observe(bus, input, &facts, error);
    if (r < 0)
        return r;

    unit_plan(input, &facts, true, &plan);
    FOREACH (const Setting, setting, input->settings)
        if (setting->key < N_PROPERTY_KEYS && facts.keys[setting->key].presence == KERNEL_ABSENT &&
            cgroup_kernel_lacks(input->host, setting->key))
            facts.keys[setting->key].presence = KERNEL_LACKS;

    unit_plan_list_changes(input, &facts, &plan, changes);
    *ret_settings = slice_report_settings(input, &facts, &plan, &(UnitOutcome){.predicted = true});
    return 0;
}
