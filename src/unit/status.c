#include "unit/status.h"

#include "base/quantity.h"
#include "base/state.h"
#include "config/value.h"
#include "unit/hazard.h"
#include "unit/protection.h"

typedef struct Case {
    const UnitInput *input;
    const UnitFacts *facts;
    const UnitOutcome *outcome;
    const Setting *setting;
    const KeyFacts *fact;
    const KeyPlan *step;
    GVariant *location;
    UnitValue wanted; /* this setting's part of the key */
} Case;

static Verdict judge_homeless(const Host *host, KeyId key) {
    Controller controller = keys[key].controller;

    if (key == KEY_IO_WEIGHT && host->homes[controller] == HOME_V1)
        return verdict_new(STATE_UNSUPPORTED, "cgroup-v1", "cgroup v1 has weights only under BFQ, which no disk uses");
    if (host->homes[controller] == HOME_V1)
        return verdict_new(STATE_UNSUPPORTED, "cgroup-v1", "cgroup v1 has no %s", keys[key].kernel_file);
    if (controller == CONTROLLER_NONE || host->homes[controller] == HOME_V2 || host->mode == CGROUP_LEGACY)
        return verdict_new(STATE_UNSUPPORTED, "cgroup-v1", "needs the unified cgroup hierarchy");
    return verdict_new(STATE_UNSUPPORTED, "controller-missing", "there is no %s controller",
                       controller_name(controller));
}

static Verdict judge_hazard(const Case *c) {
    g_autofree char *hazard = hazard_describe(c->input, c->setting, c->facts->lifeline);
    if (!hazard)
        return VERDICT_ENFORCED;
    return verdict_new(STATE_FAILED, "needs-force", "skipped, because it %s; it needs %s", hazard,
                       c->setting->origin.layer == LAYER_FILE ? _("Force=yes in its section") : "force");
}

static Verdict judge_obstacle(const Case *c) {
    const Key *key = &keys[c->setting->key];

    switch (c->step->obstacle) {
    case OBSTACLE_CONTROLLER:
        return judge_homeless(c->input->host, c->setting->key);
    case OBSTACLE_ROOT:
        return verdict_new(STATE_UNSUPPORTED, "root-slice", "the root cgroup has no %s", key->kernel_file);
    case OBSTACLE_OVERRIDDEN:
        return verdict_new(STATE_OVERRIDDEN, "set-in-systemd", "set by %s%s", c->fact->foreign_file,
                           host_key_is_direct(c->input->host, c->setting->key)
                               ? _(", which systemd cannot apply on this cgroup hierarchy")
                               : "");
    case OBSTACLE_RESOLVING:
        return verdict_new(STATE_PENDING, "resolving", "looking for the disks beneath the path");
    case OBSTACLE_FROZEN:
        return verdict_new(STATE_PENDING, "slice-frozen", "applies when the slice is thawed");
    case OBSTACLE_BELOW_USE: {
        g_autofree char *use = format_size(c->facts->memory_pinned, SIZE_BINARY);
        return verdict_new(
            STATE_FAILED, "below-current-use",
            "the slice uses %s besides its caches, so this limit could stall or kill its processes; it needs force",
            use);
    }
    default:
        return VERDICT_ENFORCED;
    }
}

static Verdict judge_path(const Case *c) {
    const char *reason = dict_string(c->location, "reason");
    if (!isempty(reason))
        return verdict_new(streq(reason, "filesystem-unsupported") ? STATE_UNSUPPORTED : STATE_PENDING,
                           g_intern_string(reason), "%s", dict_string(c->location, "message"));

    FOREACH (const DeviceValue, value, c->wanted.devices) {
        const DeviceValue *winner = unit_value_find_device(&c->step->wanted, value->device);
        if (winner->number == value->number)
            continue;

        g_autofree char *other = setting_describe(winner->source);
        if (winner->source->origin.layer == c->setting->origin.layer)
            return verdict_new(STATE_FAILED, "conflict", "%s also lies on %s, and is stricter", other, value->name);
        return verdict_new(STATE_OVERRIDDEN, "superseded", "%s also lies on %s, and ranks higher", other, value->name);
    }
    return VERDICT_ENFORCED;
}

static Verdict judge_read_back(const Case *c) {
    KeyId id = c->setting->key;
    const Key *key = &keys[id];

    if (c->fact->presence == KERNEL_LACKS)
        return verdict_new(STATE_UNSUPPORTED, "kernel-feature-missing", "this kernel has no %s; it needs %s",
                           host_key_home(c->input->host, id) == HOME_V1 ? key->v1_file : key->kernel_file,
                           key->kernel_option);
    if (c->outcome->predicted && c->step->action != ACTION_NONE)
        return verdict_new(STATE_PENDING, "dry-run", "would be set");
    if (c->outcome->error && (c->step->action != ACTION_NONE || c->fact->presence == KERNEL_ABSENT))
        return verdict_new(STATE_FAILED, "apply-failed", "%s", c->outcome->error);
    if (c->fact->presence == KERNEL_ABSENT && !c->facts->cgroup)
        return verdict_new(STATE_PENDING, "slice-inactive", "applies when the slice starts");
    if (c->fact->presence == KERNEL_ABSENT)
        return verdict_new(STATE_FAILED, "controller-disabled", "the %s controller is not enabled for this slice",
                           controller_name(key->controller));

    if (id == KEY_IO_DEVICE_WEIGHT)
        FOREACH (const DeviceValue, value, c->wanted.devices)
            if (!host_has_iocost_on(c->input->host, value->device))
                return verdict_new(STATE_PENDING, "weights-not-enforced", "IOCost is not on for %s", value->name);

    if (unit_key_holds(c->input->host, id, &c->wanted, &c->fact->kernel))
        return VERDICT_ENFORCED;
    if (c->outcome->backing_off)
        return verdict_new(STATE_FAILED, "second-writer", "the value does not stay; repairs are slowed down");
    return verdict_new(STATE_FAILED, "read-back-differs", "systemd took the value, but it does not read back");
}

/* The kernel holds the value. It may still do nothing. */
static Verdict judge_effect(const Case *c) {
    const Host *host = c->input->host;
    KeyId key = c->setting->key;

    if (key == KEY_IO_WEIGHT && host->bfq_in_use && c->facts->bfq_weight > 0)
        return verdict_new(STATE_ENFORCED, "bfq-weight", "on disks under BFQ it counts as %" PRIu64,
                           c->facts->bfq_weight);
    if (key == KEY_IO_WEIGHT && !c->outcome->predicted && (!host->iocost_disks || host->iocost_disks->len == 0))
        return verdict_new(STATE_PENDING, "weights-not-enforced", "no disk has IOCost on, so weights do nothing");

    bool caps = key_is_io_max(key) && c->setting->number != UNLIMITED;
    if (caps && host_key_home(host, key) == HOME_V1 && c->facts->io_below)
        return verdict_new(STATE_UNSUPPORTED, "cgroup-v1",
                           "on cgroup v1 a cap does not reach what has a blkio cgroup of its own below the slice");
    if (caps && key_caps_writes(key) && !host_attributes_writeback(host))
        return verdict_new(STATE_ENFORCED, "buffered-writes-escape",
                           "holds only for direct writes: writeback needs both io and memory on cgroup v2");

    if (key == KEY_MEMORY_MIN || key == KEY_MEMORY_LOW) {
        Protection protection = protection_effective(c->facts->memory_levels, key);
        /* In a dry run the ancestors may be about to change too. */
        if (protection.limited_by && !c->outcome->predicted)
            return (Verdict){protection.effective == 0 ? STATE_PENDING : STATE_ENFORCED,
                             streq(protection.limited_by, c->input->name) ? "limited-by-max" : "limited-by-ancestor",
                             protection_explain(&protection, c->wanted.number)};
    }
    if (!keys[key].kernel_file && !host->oomd_running && c->wanted.number != keys[key].neutral)
        return verdict_new(STATE_PENDING, "oomd-not-running", "needs systemd-oomd, which is not running");
    return VERDICT_ENFORCED;
}

static Verdict judge(const Case *c) {
    static Verdict (*const stages[])(const Case *) = {judge_hazard, judge_obstacle, judge_path, judge_read_back};

    if (c->outcome->released)
        return verdict_new(STATE_PENDING, "released", "applies again after a reload");
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        Verdict verdict = stages[i](c);
        if (verdict.state != STATE_ENFORCED)
            return verdict;
    }
    return judge_effect(c);
}

static void find_own_part(Case *c, GPtrArray *disk_names) {
    c->wanted.number = c->step->wanted.number;
    if (!keys[c->setting->key].per_device || c->outcome->released)
        return;

    c->location = resolver_locate(c->input->resolver, c->setting->item);
    g_autoptr(GPtrArray) disks = dict_list(c->location, "disks");
    FOREACH (GVariant, disk, disks) {
        DeviceValue *value = unit_value_add_device(&c->wanted, dict_number(disk, "number"), NULL, c->setting->number);
        value->name = g_strdup(dict_string(disk, "name"));
        g_ptr_array_add(disk_names, value->name);
    }
}

static GVariant *report_setting(Case *c) {
    KeyId key = c->setting->key;
    g_autoptr(GPtrArray) disk_names = g_ptr_array_new();
    find_own_part(c, disk_names);

    g_auto(Verdict) verdict = judge(c);
    g_autofree char *wanted = value_format(c->setting);
    g_autofree char *actual =
        c->fact->presence == KERNEL_PRESENT ? unit_value_format(key, &c->fact->kernel, &c->wanted) : NULL;

    Dict entry = DICT_INIT;
    dict_put_string(&entry, "key", keys[key].name);
    dict_put_string(&entry, "wanted", wanted);
    dict_put_string(&entry, "actual", actual);
    dict_put_verdict(&entry, &verdict);
    dict_put_origin(&entry, c->setting);
    if (streq(verdict.reason, "set-in-systemd"))
        dict_put_string(&entry, "overridden-by", c->fact->foreign_file);
    if (keys[key].per_device) {
        dict_put_string(&entry, "path", c->setting->item);
        if (*dict_string(c->location, "similar"))
            dict_put_string(&entry, "similar", dict_string(c->location, "similar"));
        dict_put_strings(&entry, "disks", disk_names);
        dict_put_string(&entry, "chain", dict_string(c->location, "chain"));
        dict_put_boolean(&entry, "stacked", dict_boolean(c->location, "stacked"));
    }
    if ((key == KEY_MEMORY_MIN || key == KEY_MEMORY_LOW) && c->fact->presence == KERNEL_PRESENT) {
        Protection protection = protection_effective(c->facts->memory_levels, key);
        dict_put_number(&entry, "effective", protection.effective);
        dict_put_string(&entry, "limited-by", protection.limited_by);
    }
    unit_value_clear(&c->wanted);
    return dict_end(&entry);
}

GPtrArray *slice_report_settings(const UnitInput *input, const UnitFacts *facts, const UnitPlan *plan,
                                 const UnitOutcome *outcome) {
    GPtrArray *entries = dict_list_new();

    FOREACH (const Setting, setting, input->settings)
        if (setting->key < N_PROPERTY_KEYS) {
            Case c = {
                input, facts, outcome, setting, .fact = &facts->keys[setting->key], .step = &plan->keys[setting->key]};
            g_ptr_array_add(entries, report_setting(&c));
        }
    return entries;
}

GVariant *slice_report(const char *name, const UnitFacts *facts, const GPtrArray *settings) {
    static const KeyId typed[] = {KEY_IO_WEIGHT,  KEY_MEMORY_MIN,      KEY_MEMORY_LOW, KEY_MEMORY_HIGH,
                                  KEY_MEMORY_MAX, KEY_MEMORY_SWAP_MAX, KEY_CPU_WEIGHT};
    Dict report = DICT_INIT;

    dict_put_string(&report, "Name", name);
    dict_put_string(&report, "ControlGroup", facts->cgroup);
    dict_put_string(&report, "State", state_name(worst_state(settings, NULL)));
    dict_put_boolean(&report, "Populated", facts->populated);
    dict_put_boolean(&report, "UnitsShareIO", facts->io_below);
    for (size_t i = 0; i < G_N_ELEMENTS(typed); i++) {
        const KeyFacts *fact = &facts->keys[typed[i]];
        dict_put_number(&report, keys[typed[i]].name,
                        fact->presence == KERNEL_PRESENT ? fact->kernel.number : keys[typed[i]].neutral);
    }
    dict_put_number(&report, "EffectiveMemoryMin",
                    protection_effective(facts->memory_levels, KEY_MEMORY_MIN).effective);
    dict_put_number(&report, "EffectiveMemoryLow",
                    protection_effective(facts->memory_levels, KEY_MEMORY_LOW).effective);
    dict_put_list(&report, "Settings", settings);
    return dict_end(&report);
}

GVariant *slice_report_with_members(GVariant *report, const GPtrArray *members) {
    Dict whole = DICT_INIT;

    dict_put_all(&whole, report);
    dict_put_list(&whole, "Members", members);
    return dict_end(&whole);
}
