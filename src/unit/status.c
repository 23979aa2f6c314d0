#include "unit/status.h"

#include "base/quantity.h"
#include "base/state.h"
#include "config/status.h"
#include "config/target.h"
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
    const Location *location; /* NULL without a path, or while that is being resolved */
    UnitValue wanted;         /* this setting's part of the key */
} Case;

static Verdict judge_homeless(const Host *host, KeyId key) {
    Controller controller = keys[key].controller;

    if (key == KEY_IO_WEIGHT && host->homes[controller] == HOME_V1)
        return verdict_new(REASON_CGROUP_V1, "cgroup v1 has weights only under BFQ, which no disk uses");
    if (host->homes[controller] == HOME_V1)
        return verdict_new(REASON_CGROUP_V1, "cgroup v1 has no %s", keys[key].kernel_file);
    if (controller == CONTROLLER_NONE || host->homes[controller] == HOME_V2 || host->mode == CGROUP_LEGACY)
        return verdict_new(REASON_CGROUP_V1, "needs the unified cgroup hierarchy");
    return verdict_new(REASON_CONTROLLER_MISSING, "there is no %s controller", controller_name(controller));
}

static Verdict judge_hazard(const Case *c) {
    g_autofree char *hazard = hazard_describe(c->input, c->setting, c->facts->lifeline);
    if (!hazard)
        return VERDICT_ENFORCED;
    return verdict_new(REASON_NEEDS_FORCE, "skipped, because it %s; it needs %s", hazard, hazard_remedy(c->setting));
}

static Verdict judge_absence(const Case *c) {
    if (target_is_slice(c->input->name))
        return verdict_of(REASON_SLICE_INACTIVE);
    if (c->facts->exited)
        return verdict_new(REASON_NO_PROCESSES,
                           "it is active but has no processes; if it only starts other units, name those");
    if (!c->facts->has_files)
        return verdict_new(REASON_NOT_RUNNING, "there is no such unit now; applies if one starts");
    return verdict_new(REASON_NOT_RUNNING, "applies when it starts");
}

static Verdict judge_obstacle(const Case *c) {
    const Key *key = &keys[c->setting->key];

    switch (c->step->obstacle) {
    case OBSTACLE_CONTROLLER:
        return judge_homeless(c->input->host, c->setting->key);
    case OBSTACLE_ROOT:
        return verdict_new(REASON_ROOT_SLICE, "the root cgroup has no %s", key->kernel_file);
    case OBSTACLE_UNKNOWN_TO_SYSTEMD:
        return verdict_of(REASON_UNKNOWN_TO_SYSTEMD);
    case OBSTACLE_OVERRIDDEN:
        if (c->fact->written_directly)
            return verdict_new(REASON_SET_BY_RUNTIME,
                               c->input->container ? N_("the container's runtime has written %s")
                                                   : N_("someone has written %s directly"),
                               path_name(c->fact->foreign_file));
        return verdict_new(REASON_SET_IN_SYSTEMD, "set by %s%s", c->fact->foreign_file,
                           host_key_is_direct(c->input->host, c->setting->key)
                               ? _(", which systemd cannot apply on this cgroup hierarchy")
                               : "");
    case OBSTACLE_RESOLVING:
        return verdict_of(REASON_RESOLVING);
    case OBSTACLE_FROZEN:
        return verdict_of(REASON_SLICE_FROZEN);
    case OBSTACLE_BELOW_USE: {
        g_autofree char *use = format_size(c->facts->memory_pinned, SIZE_BINARY);
        return verdict_new(
            REASON_BELOW_CURRENT_USE,
            "it uses %s besides its caches, so this limit could stall or kill its processes; it needs force", use);
    }
    default:
        return VERDICT_ENFORCED;
    }
}

static Verdict judge_path(const Case *c) {
    if (c->location && c->location->reason)
        return verdict_new(c->location->reason, "%s", c->location->message);

    FOREACH (const DeviceValue, value, c->wanted.devices) {
        const DeviceValue *winner = unit_value_find_device(&c->step->wanted, value->device);
        if (winner->number == value->number)
            continue;

        g_autofree char *other = setting_describe(winner->source);
        if (winner->source->origin.layer == c->setting->origin.layer)
            return verdict_new(REASON_CONFLICT, "%s also lies on %s, and is stricter", other, value->name);
        return verdict_new(REASON_SUPERSEDED, "%s also lies on %s, and ranks higher", other, value->name);
    }
    return VERDICT_ENFORCED;
}

static Verdict judge_read_back(const Case *c) {
    KeyId id = c->setting->key;
    const Key *key = &keys[id];

    if (c->step->obstacle == OBSTACLE_NOT_RUNNING)
        return judge_absence(c);
    if (c->fact->presence == KERNEL_LACKS)
        return verdict_new(REASON_KERNEL_FEATURE_MISSING, "this kernel has no %s; it needs %s",
                           host_key_home(c->input->host, id) == HOME_V1 ? key->v1_file : key->kernel_file,
                           key->kernel_option);
    if (c->outcome->predicted && c->step->action != ACTION_NONE)
        return verdict_of(REASON_DRY_RUN);
    if (c->outcome->error && (c->step->action != ACTION_NONE || c->fact->presence == KERNEL_ABSENT))
        return verdict_new(REASON_APPLY_FAILED, "%s", c->outcome->error);
    /* The files of a unit that is just stopping may go while they are being read. */
    if (c->fact->presence == KERNEL_ABSENT && (!c->facts->cgroup || (c->input->passive && !c->facts->populated)))
        return judge_absence(c);
    if (c->fact->presence == KERNEL_ABSENT)
        return verdict_new(REASON_CONTROLLER_DISABLED, "the %s controller is not enabled for it",
                           controller_name(key->controller));

    if (id == KEY_IO_DEVICE_WEIGHT)
        FOREACH (const DeviceValue, value, c->wanted.devices)
            if (!host_has_iocost_on(c->input->host, value->device))
                return verdict_new(REASON_WEIGHTS_NOT_ENFORCED, "IOCost is not on for %s", value->name);

    if (unit_key_holds(c->input->host, id, &c->wanted, &c->fact->kernel))
        return VERDICT_ENFORCED;
    if (c->outcome->backing_off)
        return verdict_new(REASON_SECOND_WRITER, "the value does not stay; repairs are slowed down");
    return verdict_new(REASON_READ_BACK_DIFFERS, "systemd took the value, but it does not read back");
}

/* The kernel holds the value. It may still do nothing. */
static Verdict judge_effect(const Case *c) {
    const Host *host = c->input->host;
    KeyId key = c->setting->key;

    if (key == KEY_IO_WEIGHT && host->bfq_in_use && c->facts->bfq_weight > 0)
        return verdict_new(REASON_BFQ_WEIGHT, "on disks under BFQ it counts as %" PRIu64, c->facts->bfq_weight);
    if (key == KEY_IO_WEIGHT && !c->outcome->predicted && (!host->iocost_disks || host->iocost_disks->len == 0))
        return verdict_new(REASON_WEIGHTS_NOT_ENFORCED, "no disk has IOCost on, so weights do nothing");

    bool caps = key_is_io_max(key) && c->setting->number != UNLIMITED;
    if (caps && host_key_home(host, key) == HOME_V1 && c->facts->io_below)
        return verdict_new(REASON_CGROUP_V1,
                           "on cgroup v1 a cap does not reach what has a blkio cgroup of its own below the slice");
    if (caps && key_caps_writes(key) && !host_attributes_writeback(host))
        return verdict_new(REASON_BUFFERED_WRITES_ESCAPE,
                           "holds only for direct writes: writeback needs both io and memory on cgroup v2");

    if (key == KEY_MEMORY_MIN || key == KEY_MEMORY_LOW) {
        Protection protection = protection_effective(c->facts->memory_levels, key);
        /* In a dry run the ancestors may be about to change too. */
        if (protection.limited_by && !c->outcome->predicted)
            return (Verdict){protection.effective == 0 ? STATE_PENDING : STATE_ENFORCED,
                             streq(protection.limited_by, c->input->name) ? REASON_LIMITED_BY_MAX
                                                                          : REASON_LIMITED_BY_ANCESTOR,
                             protection_explain(&protection, c->wanted.number)};
    }
    if (!keys[key].kernel_file && !host->oomd_running && c->wanted.number != keys[key].neutral)
        return verdict_of(REASON_OOMD_NOT_RUNNING);
    return VERDICT_ENFORCED;
}

static Verdict judge(const Case *c) {
    static Verdict (*const stages[])(const Case *) = {judge_hazard, judge_obstacle, judge_path, judge_read_back};

    if (c->outcome->restraint)
        return verdict_of(c->outcome->restraint);
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        Verdict verdict = stages[i](c);
        if (verdict.state != STATE_ENFORCED)
            return verdict;
    }
    return judge_effect(c);
}

static void take_path(Case *c, SettingStatus *status) {
    c->location = locations_find(c->input->locations, c->setting->item);
    if (!c->location)
        return;

    status->disks = g_ptr_array_new_with_free_func(g_free);
    FOREACH (const BlockDevice, disk, c->location->disks) {
        unit_value_add_device(&c->wanted, disk->number, NULL, c->setting->number)->name = g_strdup(disk->name);
        g_ptr_array_add(status->disks, g_strdup(disk->name));
    }
    status->chain = g_strdup(c->location->chain);
    status->similar = g_strdup(c->location->similar);
    status->stacked = c->location->layers->len > 0;
}

static void fill_status(Case *c, SettingStatus *status) {
    KeyId key = c->setting->key;

    c->wanted.number = c->step->wanted.number;
    if (keys[key].per_device && !c->outcome->restraint)
        take_path(c, status);

    status->verdict = judge(c);
    if (status->verdict.reason == REASON_SET_IN_SYSTEMD || status->verdict.reason == REASON_SET_BY_RUNTIME)
        status->overridden_by = g_strdup(c->fact->foreign_file);
    if (c->fact->presence == KERNEL_PRESENT)
        status->actual = unit_value_format(key, &c->fact->kernel, &c->wanted);

    status->has_protection = (key == KEY_MEMORY_MIN || key == KEY_MEMORY_LOW) && c->fact->presence == KERNEL_PRESENT;
    if (status->has_protection) {
        Protection protection = protection_effective(c->facts->memory_levels, key);
        status->effective = protection.effective;
        status->limited_by = g_strdup(protection.limited_by);
    }
    unit_value_clear(&c->wanted);
}

/* Protect= is as good as the two values that it brings about, whoever has set them in the end. */
static Verdict judge_protect(const Case *c, const GPtrArray *statuses) {
    const Verdict *worst = &VERDICT_ENFORCED;

    if (c->outcome->restraint)
        return verdict_of(c->outcome->restraint);
    if (!settings_ask_for_protection(c->input->settings))
        return VERDICT_ENFORCED;
    if (!c->facts->active)
        return judge_absence(c);
    if (!c->facts->populated)
        return verdict_new(REASON_NOT_RUNNING, "applies when something runs in it");
    FOREACH (const SettingStatus, status, statuses) {
        if (!key_protects(status->setting->key))
            continue;
        if (status->overridden_by && status->has_protection && status->effective == 0)
            return verdict_in_state(STATE_PENDING,
                                    verdict_new(REASON_NOT_SET, "its memory is not protected, because MemoryLow is %s",
                                                status->verdict.message));
        if (!status->overridden_by && status->verdict.state > worst->state)
            worst = &status->verdict;
    }
    return verdict_copy(worst);
}

static Verdict judge_background(const Case *c) {
    const Setting *weight = settings_find(c->input->settings, KEY_IO_WEIGHT);

    if (c->setting->number == 0)
        return VERDICT_ENFORCED;
    if (settings_ask_for_protection(c->input->settings))
        return verdict_new(REASON_SUPERSEDED, "Protect=yes comes first; take that back with \"slicectl unprotect\"");
    if (weight && !weight->protects && !target_is_slice(c->input->name))
        return verdict_new(REASON_SUPERSEDED, "its own IOWeight= comes first; take that back with \"slicectl reset\"");
    if (!c->outcome->predicted && (!c->input->host->iocost_disks || c->input->host->iocost_disks->len == 0))
        return verdict_new(REASON_WEIGHTS_NOT_ENFORCED, "no disk has IOCost on, so weights do nothing");
    return VERDICT_ENFORCED;
}

static Verdict judge_permission(const Case *c) {
    const Host *host = c->input->host;

    if (c->outcome->restraint)
        return verdict_of(c->outcome->restraint);
    if (c->setting->number != 0 && !host->cgroup_root)
        return verdict_new(REASON_CGROUP_V1, "needs the unified cgroup hierarchy");
    if (c->setting->key == KEY_BACKGROUND)
        return judge_background(c);
    if (c->setting->key == KEY_ON_PRESSURE && c->setting->number != 0 &&
        (!host->pressure || host->pressure_is_only_global))
        return verdict_new(REASON_KERNEL_FEATURE_MISSING, "the kernel does not report pressure");
    return judge_hazard(c);
}

GPtrArray *unit_judge_settings(const UnitInput *input, const UnitFacts *facts, const UnitPlan *plan,
                               const UnitOutcome *outcome) {
    GPtrArray *statuses = statuses_new();

    FOREACH (const Setting, setting, input->settings)
        if (setting->key < N_PROPERTY_KEYS)
            fill_status(&(Case){input, facts, outcome, setting, &facts->keys[setting->key], &plan->keys[setting->key]},
                        statuses_add(statuses, setting));

    FOREACH (const Setting, setting, input->settings)
        if (key_is_inherited(setting->key)) {
            SettingStatus *status = statuses_add(statuses, setting);
            status->verdict = judge_permission(&(Case){input, facts, outcome, setting});
            status->actual = status->verdict.state == STATE_ENFORCED ? value_format(setting) : NULL;
        }

    const Setting *protect = settings_find(input->settings, KEY_PROTECT);
    if (protect) {
        SettingStatus *status = statuses_add(statuses, protect);
        status->verdict = judge_protect(&(Case){input, facts, outcome}, statuses);
        status->actual = status->verdict.state == STATE_ENFORCED ? value_format(protect) : NULL;
    }
    return statuses;
}

void unit_status_update(UnitStatus *status, const UnitFacts *facts, GPtrArray *settings) {
    replace_string(&status->cgroup, g_strdup(facts->cgroup));
    replace_string(&status->unit, g_strdup(status->name));
    status->running_units = facts->active && facts->cgroup;
    status->populated = facts->populated;
    status->units_share_io = facts->io_below;
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyFacts *fact = &facts->keys[key];
        status->numbers[key] = fact->presence == KERNEL_PRESENT ? fact->kernel.number : keys[key].neutral;
    }
    status->effective_min = protection_effective(facts->memory_levels, KEY_MEMORY_MIN).effective;
    status->effective_low = protection_effective(facts->memory_levels, KEY_MEMORY_LOW).effective;
    g_clear_pointer(&status->settings, g_ptr_array_unref);
    status->settings = settings;
}

void unit_status_clear(UnitStatus *status) {
    replace_string(&status->cgroup, NULL);
    replace_string(&status->unit, NULL);
    g_clear_pointer(&status->settings, g_ptr_array_unref);
    g_clear_pointer(&status->members, g_ptr_array_unref);
}

GVariant *unit_status_to_dict(const UnitStatus *status) {
    static const KeyId typed[] = {KEY_IO_WEIGHT,  KEY_MEMORY_MIN,      KEY_MEMORY_LOW, KEY_MEMORY_HIGH,
                                  KEY_MEMORY_MAX, KEY_MEMORY_SWAP_MAX, KEY_CPU_WEIGHT};
    Dict report = DICT_INIT;

    dict_put_string(&report, "Name", status->name);
    dict_put_string(&report, "Unit", status->unit);
    dict_put_number(&report, "RunningUnits", status->running_units);
    dict_put_string(&report, "ControlGroup", status->cgroup);
    dict_put_string(&report, "State", state_name(statuses_worst(status->settings, ALL_KEYS)));
    dict_put_boolean(&report, "Populated", status->populated);
    dict_put_boolean(&report, "UnitsShareIO", status->units_share_io);
    for (size_t i = 0; i < G_N_ELEMENTS(typed); i++)
        dict_put_number(&report, keys[typed[i]].name, status->numbers[typed[i]]);
    dict_put_number(&report, "EffectiveMemoryMin", status->effective_min);
    dict_put_number(&report, "EffectiveMemoryLow", status->effective_low);
    dict_put_statuses(&report, "Settings", status->settings);
    dict_put_statuses(&report, "Members", status->members);
    return dict_end(&report);
}
