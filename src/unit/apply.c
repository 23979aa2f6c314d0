#include "unit/apply.h"

#include "base/files.h"
#include "base/log.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/direct-values.h"
#include "unit/hybrid.h"
#include "unit/lxc.h"
#include "unit/observe.h"
#include "unit/record.h"
#include "unit/systemd.h"

typedef struct Run {
    const UnitInput *input;
    UnitFacts *facts;
    const UnitPlan *plan;
    const UnitValue *values[N_PROPERTY_KEYS];
    bool sends;
    UnitRecord record;
    OomValues oom;
    DirectValues *own_direct, *all_direct;
} Run;

static void note_intent(Run *run) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyFacts *fact = &run->facts->keys[key];
        run->values[key] = unit_plan_value(run->plan, run->facts, key);
        run->sends = run->sends || run->values[key];

        /* The record keeps the old value beside the new one, since a crash may leave either in the file. */
        if (fact->own_file)
            run->record.value[key] = unit_value_fingerprint(key, &fact->own);
        if (run->values[key]) {
            run->record.previous[key] = run->record.value[key];
            run->record.value[key] = unit_value_fingerprint(key, run->values[key]);
        }
    }
    run->record.anchored = run->facts->anchored || run->plan->add_anchor;
}

/* When a device leaves these keys, systemd forgets it without telling the kernel. */
static void clear_stale_devices(const Run *run) {
    static const KeyId forgetful[] = {KEY_IO_DEVICE_WEIGHT, KEY_IO_DEVICE_LATENCY_TARGET};

    for (size_t i = 0; i < G_N_ELEMENTS(forgetful); i++) {
        KeyId key = forgetful[i];
        const KeyFacts *fact = &run->facts->keys[key];
        FOREACH (const DeviceValue, old, fact->own.devices)
            if (run->values[key] && !unit_value_find_device(run->values[key], old->device) &&
                unit_value_find_device(&fact->kernel, old->device))
                cgroup_write_device(run->input->host, unit_place(run->input), key, old->device, UNLIMITED);
    }
}

/* Until its next reload systemd keeps an empty entry for each spelling of a disk, which wipes that disk's io.max line.
 * That can only happen where someone else has set a limit too. */
static void restore_wiped_limits(const Run *run) {
    bool shared = false;
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        shared = shared || (key_is_io_max(key) && run->facts->keys[key].foreign.devices);
    if (!shared || run->input->host->mode != CGROUP_UNIFIED)
        return;

    g_auto(UnitFacts) now = {0};
    cgroup_observe(run->input->host, unit_place(run->input), &now);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyFacts *fact = &run->facts->keys[key];
        const UnitValue *expected = fact->foreign_file ? &fact->foreign
                                    : run->values[key] ? run->values[key]
                                                       : &fact->own;
        FOREACH (const DeviceValue, value, key_is_io_max(key) ? expected->devices : NULL)
            if (value->device != 0 && unit_value_device_number(&now.keys[key].kernel, value->device) != value->number)
                cgroup_write_device(run->input->host, unit_place(run->input), key, value->device, value->number);
    }
}

/* Taking our value back makes systemd write its neutral one over the runtime's that has replaced ours. */
static void restore_what_replaced_ours(const Run *run) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyFacts *fact = &run->facts->keys[key];
        if (!fact->direct_line || keys[key].per_device || !run->values[key])
            continue;
        g_autofree char *directory = g_path_get_dirname(fact->foreign_file);
        attribute_write(directory, path_name(fact->foreign_file), fact->direct_line);
    }
}

/* systemd's drop-ins still tell whose a value is, so planning is the same on every hierarchy. As with systemd's own
 * writes, only the read-back tells whether the kernel took a value. */
static int write_direct_keys(const Run *run, char **error) {
    const Host *host = run->input->host;
    g_autofree char *parent = place_parent(unit_place(run->input));

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        Action action = run->plan->keys[key].action;
        const KeyFacts *fact = &run->facts->keys[key];
        if (action == ACTION_NONE || !host_key_is_direct(host, key))
            continue;

        /* A key that we give up becomes neutral, even if someone else has a value for it. systemd does not write such
         * keys, so if we wrote their value, it would stay after they had removed it. */
        bool leaving = action == ACTION_WITHDRAW || action == ACTION_DISCARD;
        int r = leaving || host_key_home(host, key) != HOME_V2 ? 0 : controllers_enable_below(host, parent, error);
        if (r < 0)
            return r;

        /* Once set-property has replaced our file, only the kernel knows our devices. */
        UnitValue neutral = unit_value_neutral(key);
        r = cgroup_write_value(host, unit_place(run->input), key,
                               fact->own_file || !leaving ? &fact->own : &fact->kernel,
                               leaving ? &neutral : run->values[key]);
        if (r < 0)
            log_debug("%s: cannot write %s: %s", run->input->name, cgroup_key_file(host, key), g_strerror(-r));
    }
    return 0;
}

static int remove_drop_in(const char *path, char **error) {
    g_autofree char *directory = g_path_get_dirname(path);
    int r = file_remove(path);
    if (r < 0)
        return fail(error, r, "cannot remove %s: %s", path, g_strerror(-r));

    directory_remove_if_empty(directory);
    return 0;
}

static int finish_keys(Run *run, char **error) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        Action action = run->plan->keys[key].action;
        const char *own_file = run->facts->keys[key].own_file;

        if (action == ACTION_WITHDRAW || action == ACTION_DISCARD) {
            int r = own_file ? remove_drop_in(own_file, error) : 0;
            if (r < 0)
                return r;
            replace_string(&run->record.value[key], NULL);
        }
        replace_string(&run->record.previous[key], NULL);
    }
    return 0;
}

/* When a controller comes or goes in a slice, systemd applies all units in it again. Memory's is always there. */
static bool may_switch_controllers(const Run *run) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (run->values[key] && keys[key].kernel_file &&
            (run->facts->keys[key].presence == KERNEL_ABSENT ||
             (run->plan->keys[key].action == ACTION_WITHDRAW && keys[key].controller != CONTROLLER_MEMORY)))
            return true;
    return run->plan->start || run->plan->add_anchor || run->plan->remove_anchor;
}

static void note_direct_values(Job *job, void *data, char **error) {
    Run *run = data;

    note_intent(run);
    if (may_switch_controllers(run))
        job_insert(job, direct_values_note_task(run->input->host, NULL, &run->all_direct));
    if (run->sends && run->facts->cgroup)
        job_insert(job, direct_values_note_task(run->input->host, run->facts->cgroup, &run->own_direct));
}

static void restore_direct_values(Job *job, void *data, char **error) {
    Run *run = data;

    job_insert(job, direct_values_restore_task(&run->all_direct));
    job_insert(job, direct_values_restore_task(&run->own_direct));
}

static void record_and_start(Job *job, void *data, char **error) {
    Run *run = data;

    if (unit_record_save(run->input->name, &run->record, error) >= 0 && run->plan->start)
        systemd_start_slice(job, run->input->name);
}

static void send_values(Job *job, void *data, char **error) {
    Run *run = data;

    /* No event follows the start of a slice that holds nothing. */
    run->facts->active = run->facts->active || run->plan->start;
    if (!run->sends)
        return;
    clear_stale_devices(run);
    systemd_set_properties(job, run->input->name, run->values);
    if (run->input->passive && run->facts->active && streq(run->input->name, BACKGROUND_SLICE))
        systemd_cycle_if_stopped(job, BACKGROUND_SLICE);
}

static void finish_values(Job *job, void *data, char **error) {
    Run *run = data;

    if (run->sends) {
        restore_wiped_limits(run);
        restore_what_replaced_ours(run);
    }
    if (write_direct_keys(run, error) >= 0 && finish_keys(run, error) >= 0)
        unit_record_save(run->input->name, &run->record, error);
}

static void change_anchor(Job *job, void *data, char **error) {
    const Run *run = data;
    const Host *host = run->input->host;

    if (run->plan->add_anchor && host->mode != CGROUP_UNIFIED)
        controllers_enable_below(host, run->input->name, error);
    else if (run->plan->add_anchor)
        systemd_add_anchor(job, run->input->name);
    else if (run->plan->remove_anchor && host->mode == CGROUP_UNIFIED)
        systemd_remove_anchor(job, run->input->name);
}

static void tidy_up(Job *job, void *data, char **error) {
    Run *run = data;

    if (run->plan->remove_anchor) {
        run->record.anchored = false;
        unit_record_save(run->input->name, &run->record, error);
    }
    if (run->plan->remove_anchor || unit_plan_has(run->plan, ACTION_WITHDRAW) ||
        unit_plan_has(run->plan, ACTION_DISCARD))
        controllers_disable_unused(run->input->host);
    if (run->sends)
        oom_values_get(job, run->input, run->facts, &run->oom);
}

static void take_answers(Job *job, void *data, char **error) {
    Run *run = data;

    oom_values_take(&run->oom, run->facts);
}

static void run_free(void *data) {
    Run *run = data;

    direct_values_release(&run->own_direct);
    direct_values_release(&run->all_direct);
    unit_record_clear(&run->record);
    oom_values_clear(&run->oom);
    g_free(run);
}

Task unit_apply_task(const UnitInput *input, UnitFacts *facts, const UnitPlan *plan) {
    static const JobStep steps[] = {note_direct_values,    record_and_start, send_values,  finish_values, change_anchor,
                                    restore_direct_values, tidy_up,          take_answers, NULL};

    if (unit_is_lxc(input->name))
        return lxc_apply_task(input, facts, plan);
    return (Task){steps, g_memdup2(&(Run){input, facts, plan}, sizeof(Run)), run_free};
}
