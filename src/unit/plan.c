#include "unit/plan.h"

#include "base/change.h"
#include "config/names.h"
#include "unit/hazard.h"

void unit_plan_clear(UnitPlan *plan) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        unit_value_clear(&plan->keys[key].wanted);
}

/* systemd writes a whole io.max line for each spelling of a disk, so ours would wipe out another key's limit. Returns
 * false while one of their paths is still being resolved. */
static bool adopt_foreign_spelling(UnitValue *wanted, const UnitFacts *facts, const Locations *locations) {
    for (KeyId key = 0; wanted->devices && key < N_PROPERTY_KEYS; key++)
        FOREACH (const DeviceValue, theirs, key_is_io_max(key) ? facts->keys[key].foreign.devices : NULL) {
            DeviceValue *ours = unit_value_find_device(wanted, theirs->device);
            if (ours)
                replace_string(&ours->path, g_strdup(theirs->path));
            else if (theirs->device == 0 && !locations_find(locations, theirs->path))
                return false;
        }
    return true;
}

void unit_list_paths(const UnitInput *input, const UnitFacts *facts, GHashTable *paths) {
    settings_list_paths(input->settings, input->host, paths);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        FOREACH (const DeviceValue, theirs, facts->keys[key].foreign.devices)
            if (theirs->device == 0)
                string_set_add(paths, theirs->path);
}

uint64_t bfq_weight(uint64_t weight) {
    return weight <= 100 ? weight : 100 + (weight - 100) * 900 / 9900;
}

bool unit_key_holds(const Host *host, KeyId key, const UnitValue *wanted, const UnitValue *kernel) {
    if (key != KEY_IO_WEIGHT || host_key_home(host, key) != HOME_V1)
        return unit_value_satisfied(key, wanted, kernel);

    /* systemd scales it to v1's range first. */
    return kernel->number == bfq_weight(CLAMP(wanted->number * 5, 10, 1000));
}

static bool has_drifted(KeyId key, const UnitValue *wanted, const UnitFacts *facts, const Host *host) {
    const KeyFacts *fact = &facts->keys[key];

    if (fact->presence != KERNEL_PRESENT)
        return fact->presence == KERNEL_ABSENT && facts->active && facts->cgroup;
    /* BFQ has been loaded since we wrote the weight. */
    if (key == KEY_IO_WEIGHT && host_key_is_direct(host, key) && facts->bfq_weight > 0 &&
        facts->bfq_weight != bfq_weight(wanted->number))
        return true;
    if (key != KEY_IO_DEVICE_WEIGHT)
        return !unit_key_holds(host, key, wanted, &fact->kernel);

    /* The kernel refuses a device's weight until IOCost has been set up on it. */
    FOREACH (const DeviceValue, value, wanted->devices)
        if (host_has_iocost_on(host, value->device) &&
            unit_value_device_number(&fact->kernel, value->device) != value->number)
            return true;
    return false;
}

static Action action_to_leave(KeyId key, const KeyFacts *fact) {
    if (!fact->own_file)
        return fact->recorded ? ACTION_DISCARD : ACTION_NONE;

    /* Someone else's value is in force, and we cannot tell systemd that value again. So we send nothing. */
    if (fact->foreign_file && !fact->foreign_understood && !unit_value_satisfied(key, &fact->own, &fact->kernel))
        return ACTION_DISCARD;
    return ACTION_WITHDRAW;
}

static Action action_to_hold(KeyId key, const UnitInput *input, const UnitFacts *facts, const UnitPlan *plan) {
    const KeyFacts *fact = &facts->keys[key];
    const UnitValue *wanted = &plan->keys[key].wanted;
    g_autofree char *ours = unit_value_fingerprint(key, &fact->own), *theirs = unit_value_fingerprint(key, wanted);

    /* A slice that is being started gets its values again. That makes its cgroup at once, so that it can be read back.
     */
    if (!fact->own_file || !streq(ours, theirs) || (plan->start && fact->presence == KERNEL_ABSENT))
        return ACTION_SET;
    return has_drifted(key, wanted, facts, input->host) ? ACTION_REPAIR : ACTION_NONE;
}

static void plan_key(KeyId key, const UnitInput *input, const UnitFacts *facts, UnitPlan *plan) {
    const KeyFacts *fact = &facts->keys[key];
    const Setting *setting = settings_find(input->settings, key);
    KeyPlan *step = &plan->keys[key];
    bool resolved = unit_value_from_policy(key, input->settings, input->host, input->locations, &step->wanted);

    FOREACH (const Setting, each, input->settings)
        resolved = resolved && !(each->key == key && hazard_awaits_paths(input, each, facts->lifeline));
    if (resolved && key_is_io_max(key))
        resolved = adopt_foreign_spelling(&step->wanted, facts, input->locations);

    if (host_key_home(input->host, key) == HOME_NONE)
        step->obstacle = OBSTACLE_CONTROLLER;
    else if (streq(input->name, ROOT_SLICE) && keys[key].kernel_file)
        step->obstacle = OBSTACLE_ROOT;
    else if (unit_is_lxc(input->name) && !keys[key].kernel_file)
        step->obstacle = OBSTACLE_UNKNOWN_TO_SYSTEMD;
    else if (fact->foreign_file)
        step->obstacle = OBSTACLE_OVERRIDDEN;
    else if (!resolved) {
        step->obstacle = OBSTACLE_RESOLVING;
        return;
    }

    if (!setting || step->obstacle != OBSTACLE_NONE || (keys[key].per_device && !step->wanted.devices)) {
        step->action = action_to_leave(key, fact);
        return;
    }

    step->action = action_to_hold(key, input, facts, plan);
    if (step->action == ACTION_NONE)
        return;

    /* systemd cannot apply a value to a frozen unit. */
    if (facts->frozen)
        step->obstacle = OBSTACLE_FROZEN;
    else if (!setting->forced && !input->newborn && (facts->active || !input->passive) &&
             step->wanted.number != fact->kernel.number && limit_is_below_use(key, step->wanted.number, facts))
        step->obstacle = OBSTACLE_BELOW_USE;
    if (step->obstacle != OBSTACLE_NONE)
        step->action = ACTION_NONE;
}

/* Giving systemd a value makes the unit's cgroup, which would stay behind. So only the values that it holds already are
 * kept right, for the next start. */
static void spare_stopped_unit(const UnitInput *input, const UnitFacts *facts, UnitPlan *plan) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyFacts *fact = &facts->keys[key];
        KeyPlan *step = &plan->keys[key];

        bool keeps_protection = key_protects(key) && step->action == ACTION_WITHDRAW &&
                                step->obstacle == OBSTACLE_NONE && settings_ask_for_protection(input->settings);

        if (facts->forgotten || !fact->own_file)
            step->action = fact->own_file || fact->recorded ? ACTION_DISCARD : ACTION_NONE;
        else if (step->action == ACTION_REPAIR || keeps_protection)
            step->action = ACTION_NONE;
        if (step->obstacle == OBSTACLE_NONE)
            step->obstacle = OBSTACLE_NOT_RUNNING;
    }
}

static bool has_usable_value(const UnitInput *input) {
    FOREACH (const Setting, setting, input->settings)
        if (setting->key < N_PROPERTY_KEYS && host_key_home(input->host, setting->key) != HOME_NONE)
            return true;
    return false;
}

/* What a skipped setting would have replaced applies in its place. */
static GPtrArray *without_hazards(const UnitInput *input, const UnitFacts *facts) {
    GPtrArray *safe = settings_new();

    FOREACH (const Setting, given, input->settings)
        for (const Setting *setting = given; setting;
             setting = policy_setting_beneath(input->policy, input->name, setting)) {
            g_autofree char *hazard = hazard_describe(input, setting, facts->lifeline);
            if (!hazard) {
                g_ptr_array_add(safe, setting_ref(setting));
                break;
            }
        }
    return safe;
}

/* systemd 257 accepts both requests for a frozen unit and carries out neither, not even after the thaw. */
static void postpone_withdrawals(UnitPlan *plan) {
    plan->awaits_thaw = plan->remove_anchor || unit_plan_has(plan, ACTION_WITHDRAW);
    plan->remove_anchor = false;
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (plan->keys[key].action == ACTION_WITHDRAW)
            plan->keys[key].action = ACTION_NONE;
}

void unit_plan(const UnitInput *given, const UnitFacts *facts, bool may_start, UnitPlan *ret) {
    g_autoptr(GPtrArray) settings = policy_observes(given->policy) ? NULL : without_hazards(given, facts);
    UnitInput safe = *given;
    safe.settings = settings;
    const UnitInput *input = &safe;
    bool is_slice = unit_type_of(input->name) == UNIT_SLICE && !streq(input->name, ROOT_SLICE);

    /* Only slices are ever started, because systemd forgets one that is neither active nor in use. */
    *ret = (UnitPlan){.start = may_start && is_slice && !input->passive && !facts->active && !facts->frozen &&
                               has_usable_value(input)};
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        plan_key(key, input, facts, ret);
    if (input->passive && !facts->active)
        spare_stopped_unit(input, facts, ret);

    /* Not on v1, where units with cgroups of their own would escape the slice's caps. Observing needs the
     * anchor too, since the kernel counts a unit's I/O only while it has the controller. */
    bool weighted = is_slice && (input->split || (!input->passive && settings_find(given->settings, KEY_IO_WEIGHT))) &&
                    host_key_home(input->host, KEY_IO_WEIGHT) == HOME_V2;
    ret->add_anchor =
        weighted && !facts->frozen && !facts->io_below && !facts->is_stopping && (facts->active || ret->start);
    ret->remove_anchor = !weighted && facts->anchored;
    if (facts->frozen)
        postpone_withdrawals(ret);
}

bool unit_plan_has(const UnitPlan *plan, Action action) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (plan->keys[key].action == action)
            return true;
    return false;
}

const UnitValue *unit_plan_value(const UnitPlan *plan, const UnitFacts *facts, KeyId key) {
    switch (plan->keys[key].action) {
    case ACTION_SET:
    case ACTION_REPAIR:
        return &plan->keys[key].wanted;
    case ACTION_WITHDRAW:
        return &facts->keys[key].foreign; /* neutral if there is none */
    default:
        return NULL;
    }
}

void unit_plan_list_changes(const char *title, const UnitFacts *facts, const UnitPlan *plan, GPtrArray *changes) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        const KeyFacts *fact = &facts->keys[key];
        bool in_kernel = fact->presence == KERNEL_PRESENT;
        const UnitValue *value = unit_plan_value(plan, facts, key);
        if (!value)
            continue;

        bool leaving = plan->keys[key].action == ACTION_WITHDRAW;
        g_autofree char *from = in_kernel ? unit_value_format(key, &fact->kernel, leaving ? &fact->own : value) : NULL;
        g_autofree char *to = leaving && !fact->foreign_file ? NULL : unit_value_format(key, value, value);
        changes_add(changes, title, keys[key].name, from, to);
    }
    if (plan->add_anchor || plan->remove_anchor)
        changes_add(changes, title, "UnitsShareIO", plan->add_anchor ? "no" : "yes", plan->add_anchor ? "yes" : NULL);
}
