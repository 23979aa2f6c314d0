
#include "unit/observe.h"
#include "base/files.h"
#include "config/names.h"
#include "config/syntax.h"
#include "config/target.h"
#include "disk/locate.h"
#include "unit/attributes.h"
#include "unit/lifelines.h"
#include "unit/lxc.h"
#include "unit/record.h"
#include "unit/status.h"
#include "unit/systemd-syntax.h"
#include "unit/systemd.h"
#include "unit/unit-files.h"

/* The second is for slices that a container manager has made on the fly. */
static const char *const runtime_directories[] = {RUNTIME_CONTROL_DIR, TRANSIENT_DIR, NULL};

/* What one file says. */
typedef struct FileValues {
    GPtrArray *settings;
    bool mentioned[N_PROPERTY_KEYS];
    bool puzzling[N_PROPERTY_KEYS]; /* systemd takes the value, and we cannot represent it */
} FileValues;

static void read_values(const char *unit, GBytes *content, FileValues *values) {
    g_autoptr(GPtrArray) lines = unit_file_parse(content, unit_type_name(unit_type_of(unit)));

    FOREACH (const Line, line, lines)
        for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
            bool legacy = streq(line->name, keys[key].legacy_name);
            if (!legacy && !streq(line->name, keys[key].name))
                continue;
            int r = legacy ? -EOPNOTSUPP : systemd_value_parse(key, line->value, values->settings);
            /* systemd ignores a line that it cannot parse, so such a line sets nothing. */
            if (r == -EINVAL)
                continue;
            values->mentioned[key] = true;
            values->puzzling[key] = r < 0;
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

    g_auto(UnitValue) target = unit_value_from_unit_settings(key, values->settings, input->host);
    g_autofree char *fingerprint = unit_value_fingerprint(key, &target);
    if (!streq(fingerprint, record->value[key]) && !streq(fingerprint, record->previous[key]) &&
        !(record->damaged && is_like_the_policy(key, input, &target)))
        return false;

    fact->own_file = g_strdup(path);
    fact->own = (UnitValue){target.number, g_steal_pointer(&target.devices)};
    return true;
}

static void observe_files(const UnitInput *input, const GPtrArray *files, GHashTable *contents,
                          const UnitRecord *record, UnitFacts *facts) {
    g_autoptr(GPtrArray) foreign = settings_new();

    FOREACH (const char, path, files) {
        g_autoptr(GPtrArray) settings = settings_new();
        FileValues values = {.settings = settings};
        read_values(input->name, g_hash_table_lookup(contents, path), &values);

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
        facts->keys[key].foreign = unit_value_from_unit_settings(key, foreign, input->host);
}

static bool differs_from_ours(KeyId key, const KeyFacts *fact) {
    if (!keys[key].per_device)
        return fact->kernel.number != (key == KEY_IO_WEIGHT || key == KEY_CPU_WEIGHT ? DEFAULT_WEIGHT : UNLIMITED) &&
               !(fact->own_file && fact->own.number == fact->kernel.number);
    FOREACH (const DeviceValue, value, fact->kernel.devices)
        if (unit_value_device_number(&fact->own, value->device) != value->number)
            return true;
    return false;
}

static void credit_to_direct_write(const UnitInput *input, KeyId key, KeyFacts *fact) {
    fact->foreign_file = cgroup_key_path(input->host, unit_place(input), key);
    fact->foreign_understood = fact->written_directly = true;
    fact->foreign.number = fact->kernel.number;
    fact->direct_line = attribute_read(fact->foreign_file, NULL);
    if (fact->direct_line)
        g_strdelimit(fact->direct_line, "\n", '\0');
    FOREACH (const DeviceValue, value, fact->kernel.devices)
        if (unit_value_device_number(&fact->own, value->device) != value->number)
            unit_value_add_device(&fact->foreign, value->device, NULL, value->number);
}

/* What replaces a value of ours is drift, except in a container, whose runtime may write at any time. */
static bool may_be_direct(const UnitInput *input, const KeyFacts *fact) {
    return fact->presence == KERNEL_PRESENT && (input->container || !(fact->own_file || fact->recorded));
}

/* A protection may also come from a slice's DefaultMemoryLow=, so it stands only if ours would lower it. */
static bool is_direct_number(const UnitInput *input, KeyId key, const KeyFacts *fact) {
    bool is_slice = target_is_slice(input->name) && !input->container;

    if (keys[key].per_device || fact->foreign_file || !may_be_direct(input, fact))
        return false;
    /* Only a weight that nobody has asked for gives way. */
    if (key == KEY_CPU_WEIGHT)
        return settings_find(input->settings, key) && settings_find(input->settings, key)->protects &&
               differs_from_ours(key, fact);
    if (key != KEY_MEMORY_LOW && key != KEY_MEMORY_MIN)
        return (keys[key].hard_limit || (key == KEY_IO_WEIGHT && !is_slice)) && differs_from_ours(key, fact);

    const Setting *wanted = is_slice || fact->own_file ? NULL : settings_find(input->settings, key);
    return wanted && fact->kernel.number > setting_number(wanted, input->host->ram);
}

/* Runtimes and administrators write some values straight to the kernel. One cap of theirs takes all four keys from us,
 * because systemd writes them as one line, and would wipe theirs at every reload. */
static void observe_direct_writes(const UnitInput *input, UnitFacts *facts) {
    bool capped = false, in_systemd = false;

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (is_direct_number(input, key, &facts->keys[key]))
            credit_to_direct_write(input, key, &facts->keys[key]);
    for (KeyId key = KEY_IO_READ_BANDWIDTH_MAX; key_is_io_max(key); key++) {
        capped = capped || differs_from_ours(key, &facts->keys[key]);
        in_systemd = in_systemd || facts->keys[key].foreign_file || !may_be_direct(input, &facts->keys[key]);
    }
    for (KeyId key = KEY_IO_READ_BANDWIDTH_MAX; capped && !in_systemd && key_is_io_max(key); key++)
        credit_to_direct_write(input, key, &facts->keys[key]);
}

void oom_values_get(Job *job, const UnitInput *input, const UnitFacts *facts, OomValues *ret) {
    const GPtrArray *configured = input->settings ? input->settings : policy_settings(input->policy, input->name);

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (!keys[key].kernel_file && (facts->keys[key].recorded || settings_find(configured, key)))
            systemd_get_oom_value(job, input->name, key, &ret->values[key]);
}

void oom_values_take(OomValues *answers, UnitFacts *facts) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        KeyFacts *fact = &facts->keys[key];
        if (answers->values[key])
            fact->presence =
                systemd_oom_number(key, answers->values[key], &fact->kernel.number) ? KERNEL_PRESENT : KERNEL_ABSENT;
    }
    oom_values_clear(answers);
}

void oom_values_clear(OomValues *answers) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        g_clear_pointer(&answers->values[key], g_variant_unref);
}

typedef struct Query {
    const UnitInput *input;
    UnitFacts *facts;
    UnitRecord record;
    OomValues oom;
    GVariant *object, *pending_job, *state, *load_state;
    LoadedFiles loaded;
    GPtrArray *paths;
    GHashTable *contents;
} Query;

static void query_free(void *data) {
    Query *query = data;

    unit_record_clear(&query->record);
    oom_values_clear(&query->oom);
    loaded_files_clear(&query->loaded);
    g_clear_pointer(&query->object, g_variant_unref);
    g_clear_pointer(&query->pending_job, g_variant_unref);
    g_clear_pointer(&query->state, g_variant_unref);
    g_clear_pointer(&query->load_state, g_variant_unref);
    g_clear_pointer(&query->paths, g_ptr_array_unref);
    g_hash_table_unref(query->contents);
    g_free(query);
}

/* The values are read before the files are listed. In the other order, a "systemctl set-property" in between would
 * look like drift. */
static void ask(Job *job, void *data, char **error) {
    Query *query = data;
    const UnitInput *input = query->input;
    UnitFacts *facts = query->facts;

    unit_record_load(input->name, &query->record);
    *facts = (UnitFacts){.anchored = query->record.anchored, .lifeline = lifeline_running_in(input)};
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        facts->keys[key].recorded = query->record.value[key] || query->record.previous[key];
    cgroup_observe(input->host, unit_place(input), facts);
    /* First, because reading a property loads the unit. */
    if (input->passive)
        job_find_unit(job, input->name, &query->object);

    oom_values_get(job, input, facts, &query->oom);
    systemd_get_files(job, input->name, &query->loaded);
    /* A slice's anchor stops before the slice, which counts as active until its own job has run. */
    if (facts->anchored && !facts->io_below)
        systemd_get_pending_job(job, input->name, &query->pending_job);
    job_get(job, input->name, "Unit", "ActiveState", "s", &query->state);
    if (input->passive && !facts->populated)
        job_get(job, input->name, "Unit", "LoadState", "s", &query->load_state);
}

static void read_files(Job *job, void *data, char **error) {
    Query *query = data;

    /* The unit may have been changed since the first step. Our drop-ins lie under /run and are read in this step, so
     * the record that is read with them is the one that describes them. */
    unit_record_clear(&query->record);
    unit_record_load(query->input->name, &query->record);

    query->paths = loaded_files_list(&query->loaded);
    add_hidden_drop_ins(query->input->name, query->paths);
    FOREACH (const char, path, query->paths)
        job_read_file(job, path, query->contents);
}

static void conclude_state(const Query *query, UnitFacts *facts) {
    const char *state = g_variant_get_string(query->state, NULL);
    UnitType type = unit_type_of(query->input->name);

    facts->is_stopping = systemd_has_pending_job(query->pending_job) && streq(state, "active");
    facts->has_files = query->paths->len > 0;
    if (target_is_slice(query->input->name))
        facts->active = streq(state, "active");
    else
        facts->active = facts->cgroup && !string_in(state, STRINGS("inactive", "failed"));
    facts->exited = type == UNIT_SERVICE && !facts->cgroup && streq(state, "active");
    /* A scope never starts a second time, and systemd takes no value for a unit that is masked or has lost its file. */
    bool loaded = !query->load_state || streq(g_variant_get_string(query->load_state, NULL), "loaded");
    facts->forgotten = query->input->passive && !facts->active && (!query->object || !loaded || type == UNIT_SCOPE);
}

static void conclude(Job *job, void *data, char **error) {
    Query *query = data;

    oom_values_take(&query->oom, query->facts);
    observe_files(query->input, query->paths, query->contents, &query->record, query->facts);
    if (query->input->host->mode == CGROUP_UNIFIED)
        observe_direct_writes(query->input, query->facts);
    conclude_state(query, query->facts);
}

Task unit_observe_task(const UnitInput *input, UnitFacts *ret) {
    static const JobStep steps[] = {ask, read_files, conclude, NULL};

    if (unit_is_lxc(input->name))
        return lxc_observe_task(input, ret);
    return (Task){steps, g_memdup2(&(Query){input, ret, .contents = job_files_new()}, sizeof(Query)), query_free};
}

void unit_facts_locate(const UnitInput *input, UnitFacts *facts) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        unit_value_locate(&facts->keys[key].foreign, input->locations);
}

GPtrArray *unit_predict(const UnitInput *input, UnitFacts *facts, const char *title, GPtrArray *changes) {
    g_auto(UnitPlan) plan = {0};

    unit_plan(input, facts, true, &plan);
    FOREACH (const Setting, setting, input->settings)
        if (setting->key < N_PROPERTY_KEYS && facts->keys[setting->key].presence == KERNEL_ABSENT &&
            cgroup_kernel_lacks(input->host, setting->key))
            facts->keys[setting->key].presence = KERNEL_LACKS;

    unit_plan_list_changes(title, facts, &plan, changes);
    return unit_judge_settings(input, facts, &plan,
                               &(UnitOutcome){.restraint = policy_restraint(input->policy, false), .predicted = true});
}

int unit_observe_now(sd_bus *bus, const UnitInput *input, Locations *locations, UnitFacts *ret, char **error) {
    g_autoptr(GHashTable) paths = string_set_new();
    int r = job_run(bus, unit_observe_task(input, ret), error);
    if (r < 0)
        return r;

    unit_list_paths(input, ret, paths);
    locate_missing(locations, paths);
    unit_facts_locate(input, ret);
    return 0;
}
