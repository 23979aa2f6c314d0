#include "unit/lxc.h"

#include "base/quantity.h"
#include "unit/attributes.h"
#include "unit/record.h"

typedef struct Run {
    const UnitInput *input;
    UnitFacts *facts;
    const UnitPlan *plan;
} Run;

static bool is_recorded(const UnitRecord *record, KeyId key, const UnitValue *value) {
    g_autofree char *fingerprint = unit_value_fingerprint(key, value);
    g_autofree char *both = g_strconcat(record->value[key] ? record->value[key] : "", ",", record->previous[key], NULL);
    g_auto(GStrv) entries = g_strsplit(both, ",", 0);

    for (size_t i = 0; entries[i]; i++)
        if (streq(g_strstrip(entries[i]), fingerprint))
            return true;
    return false;
}

static bool is_neutral(KeyId key, uint64_t number) {
    return number == (key == KEY_IO_WEIGHT || key == KEY_CPU_WEIGHT ? DEFAULT_WEIGHT : keys[key].neutral);
}

static void sort_value(const UnitInput *input, const UnitRecord *record, KeyId key, KeyFacts *fact) {
    bool is_own = !keys[key].per_device && is_recorded(record, key, &fact->kernel);
    bool is_foreign = !keys[key].per_device && !is_own && !is_neutral(key, fact->kernel.number);

    (is_own ? &fact->own : &fact->foreign)->number = is_own || is_foreign ? fact->kernel.number : keys[key].neutral;
    FOREACH (const DeviceValue, value, fact->kernel.devices) {
        g_auto(UnitValue) one = {0};
        unit_value_add_device(&one, value->device, NULL, value->number);
        if (is_recorded(record, key, &one))
            unit_value_add_device(&fact->own, value->device, NULL, value->number);
        else if (key != KEY_IO_DEVICE_WEIGHT) /* sliced also sets those while a lower rank yields. */
            unit_value_add_device(&fact->foreign, value->device, NULL, value->number);
    }
    if (is_own || fact->own.devices)
        fact->own_file = cgroup_key_path(input->host, input->name, key);
    if (is_foreign || fact->foreign.devices) {
        fact->foreign_file = cgroup_key_path(input->host, input->name, key);
        fact->foreign_understood = fact->written_directly = true;
    }
}

static void gather_facts(const UnitInput *input, UnitFacts *facts) {
    g_auto(UnitRecord) record = {0};

    unit_record_load(input->name, &record);
    *facts = (UnitFacts){0};
    cgroup_observe(input->host, input->name, facts);
    facts->active = facts->cgroup != NULL;
    facts->forgotten = !facts->active;
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        KeyFacts *fact = &facts->keys[key];

        fact->recorded = record.value[key] || record.previous[key];
        fact->foreign = unit_value_neutral(key);
        if (fact->presence == KERNEL_PRESENT)
            sort_value(input, &record, key, fact);
    }
}

static void observe(Job *job, void *data, char **error) {
    const Run *run = data;

    gather_facts(run->input, run->facts);
    /* Only systemd cannot give a value to a frozen unit. */
    run->facts->frozen = false;
}

static char *own_fingerprint(const UnitFacts *facts, KeyId key) {
    return facts->keys[key].own_file ? unit_value_fingerprint(key, &facts->keys[key].own) : NULL;
}

static void record_intent(Job *job, void *data, char **error) {
    const Run *run = data;
    g_auto(UnitRecord) record = {0};

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyPlan *step = &run->plan->keys[key];

        record.previous[key] = own_fingerprint(run->facts, key);
        if (step->action == ACTION_SET || step->action == ACTION_REPAIR)
            record.value[key] = unit_value_fingerprint(key, &step->wanted);
    }
    unit_record_save(run->input->name, &record, error);
}

static void write_quick_values(Job *job, void *data, char **error) {
    const Run *run = data;

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const UnitValue *value = unit_plan_value(run->plan, run->facts, key);
        if (value && key != KEY_MEMORY_HIGH && key != KEY_MEMORY_MAX)
            cgroup_write_value(run->input->host, run->input->name, key, &run->facts->keys[key].own, value);
    }
}

/* The write lasts until the kernel has reclaimed all that is over the limit. */
static void write_memory_limit(Job *job, const Run *run, KeyId key) {
    const UnitValue *value = unit_plan_value(run->plan, run->facts, key);
    if (!value)
        return;

    g_autofree char *directory = g_strconcat(run->input->host->cgroup_root, run->input->name, NULL);
    g_autofree char *text = value->number == UNLIMITED ? g_strdup("max") : format_number(value->number);
    job_write_attribute(job, directory, keys[key].kernel_file, text);
}

static void write_memory_high(Job *job, void *run, char **error) {
    write_memory_limit(job, run, KEY_MEMORY_HIGH);
}

static void write_memory_max(Job *job, void *run, char **error) {
    write_memory_limit(job, run, KEY_MEMORY_MAX);
}

static void record_outcome(Job *job, void *data, char **error) {
    const Run *run = data;
    g_auto(UnitFacts) now = {0};
    g_auto(UnitRecord) record = {0};

    gather_facts(run->input, &now);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        record.value[key] = own_fingerprint(&now, key);
    unit_record_save(run->input->name, &record, error);
}

Task lxc_observe_task(const UnitInput *input, UnitFacts *ret) {
    static const JobStep steps[] = {observe, NULL};

    return (Task){steps, g_memdup2(&(Run){input, ret}, sizeof(Run)), g_free};
}

Task lxc_apply_task(const UnitInput *input, UnitFacts *facts, const UnitPlan *plan) {
    static const JobStep steps[] = {record_intent,    write_quick_values, write_memory_high,
                                    write_memory_max, record_outcome,     NULL};

    return (Task){steps, g_memdup2(&(Run){input, facts, plan}, sizeof(Run)), g_free};
}
