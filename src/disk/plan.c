#include "disk/plan.h"

#include "base/change.h"
#include "config/value.h"

const char *const knob_names[N_KNOBS] = {"scheduler",    "nomerges",       "io.cost.model", "io.cost.qos",
                                         "wbt_lat_usec", "max_sectors_kb", "iostats"};

/* For a model that comes without a QoS. Isolation needs a ceiling just under the disk's capacity: a rate that may
 * overshoot oscillates. */
#define BARE_MODEL_VRATE (95 * ONE_PERCENT)

#define DEFAULT_HEADROOM (10 * ONE_PERCENT)

/* While AutoTune= has nobody to protect, a model gives only its proportions, as a profile does. */
#define RESTING_FACTOR 100
static const CostQos resting_qos = {.rlat = 5000, .wlat = 5000, .min = HUNDRED_PERCENT, .max = 100 * HUNDRED_PERCENT};

/* Best first: the first two isolate, at the least cost in throughput. */
static const char *const preferred_solutions[] = {"isolated-bandwidth", "isolation", "bandwidth", "naive", NULL};

void knobs_clear(Knobs *knobs) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        replace_string(&knobs->values[knob], NULL);
}

bool knobs_equal(const Knobs *a, const Knobs *b) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (!streq(a->values[knob], b->values[knob]))
            return false;
    return true;
}

bool knobs_empty(const Knobs *knobs) {
    return knobs_equal(knobs, &(Knobs){0});
}

void knobs_copy(Knobs *to, const Knobs *from) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        replace_string(&to->values[knob], g_strdup(from->values[knob]));
}

/* Any number on the line would switch the kernel back to user mode, so the automatic forms carry none. No form
 * carries model=linear, which would detach a model that someone has loaded. */
char *knob_format_model(const CostModel *model) {
    g_autofree char *numbers = model ? cost_model_format(model) : NULL;
    return g_strconcat(model ? "ctrl=user " : "ctrl=auto", numbers, NULL);
}

char *knob_format_qos(bool enabled, const CostQos *qos) {
    g_autofree char *numbers = qos ? cost_qos_format(qos) : NULL;
    return g_strconcat(enabled ? "enable=1" : "enable=0", qos ? " ctrl=user " : " ctrl=auto", numbers, NULL);
}

void disk_state_clear(DiskState *state) {
    knobs_clear(&state->current);
    knobs_clear(&state->before);
    knobs_clear(&state->tuned);
}

bool disk_state_has_iocost(const DiskState *state) {
    return state->current.values[KNOB_QOS] && g_str_has_prefix(state->current.values[KNOB_QOS], "enable=1");
}

bool disk_state_has_bfq(const DiskState *state) {
    return streq(state->current.values[KNOB_SCHEDULER], "bfq");
}

const char *model_source_name(ModelSource source) {
    static const char *const names[] = {"", "class", "hwdb", "file", "persistent", "runtime", "learned"};
    return names[source];
}

void disk_plan_clear(DiskPlan *plan) {
    verdict_clear(&plan->skip);
    g_clear_pointer(&plan->settings, g_ptr_array_unref);
    knobs_clear(&plan->wanted);
    knobs_clear(&plan->writes);
    knobs_clear(&plan->untuned);
}

static bool has_key(const Setting *setting, const void *key) {
    return setting->key == *(const KeyId *)key;
}

/* An API layer is one source, in however many sections it is stored. */
static bool is_same_source(const Setting *setting, const Section *section) {
    return setting->origin.layer == section->origin.layer && setting->origin.layer >= LAYER_PERSISTENT;
}

/* Merges the matching sections of the defaults, or those of all other layers. Returns whether one names the disk. */
static bool merge_sections(const Disk *disk, const Policy *policy, bool defaults, GPtrArray *settings) {
    bool named = false, tuning_is_for_model = false;

    FOREACH (const Section, section, policy->disks) {
        if ((section->origin.layer == LAYER_DEFAULT) != defaults || !disk_matches(disk, section))
            continue;
        named = named || section_names_disk(section);

        /* A QoS fits one model. */
        const Setting *qos = settings_find(settings, KEY_COST_QOS);
        if (qos && settings_find(section->settings, KEY_COST_MODEL) && !is_same_source(qos, section))
            settings_drop(settings, has_key, &(KeyId){KEY_COST_QOS});
        /* An AutoTune= beside a model, as a calibration has it, does not speak for a later model or QoS. */
        const Setting *tuning = settings_find(settings, KEY_AUTO_TUNE);
        if (tuning && tuning_is_for_model && !is_same_source(tuning, section) &&
            (settings_find(section->settings, KEY_COST_MODEL) || settings_find(section->settings, KEY_COST_QOS)))
            settings_drop(settings, has_key, &(KeyId){KEY_AUTO_TUNE});
        if (settings_find(section->settings, KEY_AUTO_TUNE))
            tuning_is_for_model = settings_find(section->settings, KEY_COST_MODEL);

        FOREACH (const Setting, setting, section->settings)
            if (!key_is_match(setting->key))
                settings_put(settings, setting);
    }
    settings_drop_unset(settings);
    return named;
}

bool disk_has_auto_tune_yes(const Disk *disk, const Policy *policy) {
    g_autoptr(GPtrArray) settings = settings_new();

    merge_sections(disk, policy, false, settings);
    const Setting *mode = settings_find(settings, KEY_AUTO_TUNE);
    return mode && mode->number == AUTO_TUNE_YES;
}

static Verdict find_skip(const Disk *disk, const GPtrArray *settings, bool named, const Host *host) {
    const Setting *manage = settings_find(settings, KEY_MANAGE);

    if (disk->opted_out)
        return verdict_of(REASON_UDEV_OPT_OUT);
    if (manage && manage->number == 0) {
        g_autofree char *text = setting_describe(manage);
        return verdict_new(REASON_MANAGE_NO, "%s", text);
    }
    if (disk->size == 0)
        return verdict_of(REASON_NO_MEDIUM);

    switch (disk->kind) {
    case DISK_STACKED:
        return verdict_of(REASON_STACKED);
    case DISK_BIO_BASED:
        return verdict_of(REASON_NOT_BLK_MQ);
    case DISK_NVME_MULTIPATH:
        return verdict_of(REASON_NVME_MULTIPATH);
    case DISK_MULTIPATH_MEMBER:
        return verdict_of(REASON_MULTIPATH_MEMBER);
    default:
        break;
    }

    if (disk->kind == DISK_PSEUDO && !named)
        return verdict_of(REASON_PSEUDO_DISK);
    if (host->mode == CGROUP_LEGACY || host->homes[CONTROLLER_IO] == HOME_V1)
        return verdict_new(REASON_CGROUP_V1, "IOCost needs the io controller on cgroup v2");
    if (!host->iocost)
        return verdict_of(REASON_IOCOST_MISSING);
    return VERDICT_ENFORCED;
}

static const Solution *find_solution(const Disk *disk, const char *name) {
    FOREACH (const Solution, solution, disk->solutions)
        if (streq(solution->name, name))
            return solution;
    return NULL;
}

static const Solution *choose_solution(const Disk *disk, const Setting *choice) {
    const Solution *solution = choice ? find_solution(disk, choice->text) : NULL;

    if (!solution)
        solution = find_solution(disk, disk->target_solution);
    FOREACH_STRING (name, preferred_solutions)
        if (!solution)
            solution = find_solution(disk, name);
    return solution ? solution : array_at(disk->solutions, 0);
}

/* What the administrator has written stays as it is, unless they ask for tuning too. */
static void choose_tuning(const Host *host, DiskPlan *plan) {
    const Setting *mode = settings_find(plan->settings, KEY_AUTO_TUNE),
                  *headroom = settings_find(plan->settings, KEY_HEADROOM);
    bool chosen = settings_find(plan->settings, KEY_COST_MODEL) || settings_find(plan->settings, KEY_COST_QOS);
    Reason skip = plan->skip.reason;

    plan->headroom = headroom ? headroom->number : DEFAULT_HEADROOM;
    if (!skip)
        plan->auto_tune = mode ? (AutoTune)mode->number : chosen ? AUTO_TUNE_NO : AUTO_TUNE_YES;
    else if (skip == REASON_STACKED || skip == REASON_NVME_MULTIPATH || skip == REASON_IOCOST_MISSING)
        plan->may_cap = host->homes[CONTROLLER_IO] == HOME_V2 && (!mode || mode->number == AUTO_TUNE_YES);
}

static void choose_cost(const Disk *disk, const Policy *policy, DiskPlan *plan) {
    CostModel model = {0};
    CostQos qos = {0};
    const Setting *setting = settings_find(plan->settings, KEY_COST_MODEL);

    if (setting)
        plan->model_source = MODEL_FILE + (setting->origin.layer - LAYER_FILE);
    else if ((plan->solution = choose_solution(disk, settings_find(plan->settings, KEY_SOLUTION)))) {
        plan->model_source = MODEL_HWDB;
        const Setting *choice = settings_find(plan->settings, KEY_SOLUTION);
        if (choice && streq(choice->text, plan->solution->name) && !settings_find(plan->settings, KEY_AUTO_TUNE))
            plan->auto_tune = AUTO_TUNE_NO;
        model = plan->solution->model;
        qos = plan->solution->qos;
    } else {
        g_autoptr(GPtrArray) profile = settings_new();
        merge_sections(disk, policy, true, profile);
        FOREACH (const Setting, fallback, profile)
            if (!settings_find(plan->settings, fallback->key))
                settings_put(plan->settings, fallback);
        plan->model_source = MODEL_CLASS;
    }

    if ((setting = settings_find(plan->settings, KEY_COST_MODEL))) {
        cost_model_parse(setting->text, &model, NULL);
        qos = cost_qos_with_ceiling(&model, BARE_MODEL_VRATE);
    }
    CostQos given;
    if ((setting = settings_find(plan->settings, KEY_COST_QOS)) && cost_qos_parse(setting->text, &given, NULL) >= 0) {
        plan->qos_skipped = cost_qos_stops_disk(&given, &model);
        if (!plan->qos_skipped)
            qos = given;
    }
    plan->model = model;
    plan->model_fits = plan->model_source != MODEL_CLASS;
    /* A QoS that leaves the rate free sets no ceiling. */
    plan->tuning_base = model_scaled(&model, (double)MIN(qos.max, HUNDRED_PERCENT) / HUNDRED_PERCENT);

    if (plan->auto_tune == AUTO_TUNE_YES) {
        model = model_scaled(&model, plan->model_fits ? RESTING_FACTOR : 1);
        qos = resting_qos;
    }
    plan->wanted.values[KNOB_MODEL] = knob_format_model(&model);
    plan->wanted.values[KNOB_QOS] = knob_format_qos(true, &qos);
}

/* The value from before our first write. */
static const char *original_value(const DiskState *state, Knob knob) {
    return state->before.values[knob] ? state->before.values[knob] : state->current.values[knob];
}

/* The kernel fails a request that a multipath map allows and its path does not, and multipathd may copy the map's size
 * to the paths at any time. No other device-mapper device has a queue. */
static bool may_change_request_size(const Disk *disk) {
    return !g_str_has_prefix(disk->name, "dm-");
}

static void take_tuned_ceiling(const Disk *disk, const DiskState *state, DiskPlan *plan) {
    if (plan->auto_tune != AUTO_TUNE_YES || knobs_empty(&state->tuned))
        return;

    for (Knob knob = KNOB_MODEL; knob <= KNOB_QOS && state->tuned.values[KNOB_MODEL]; knob++) {
        plan->model_source = MODEL_LEARNED;
        plan->untuned.values[knob] = plan->wanted.values[knob];
        plan->wanted.values[knob] = g_strdup(state->tuned.values[knob]);
    }

    const char *size = state->tuned.values[KNOB_REQUEST_SIZE], *original = original_value(state, KNOB_REQUEST_SIZE);
    if (size && original && may_change_request_size(disk) &&
        g_ascii_strtoull(size, NULL, 10) < g_ascii_strtoull(original, NULL, 10)) {
        plan->untuned.values[KNOB_REQUEST_SIZE] = g_strdup(original);
        plan->wanted.values[KNOB_REQUEST_SIZE] = g_strdup(size);
    }
}

/* An older kernel refuses the whole line for flushiops. A newer one keeps its last value unless the line has one. */
static void fit_model_to_kernel(const DiskState *state, char **line) {
    char *flushes = *line ? strstr(*line, " flushiops=") : NULL;

    if (flushes && !state->knows_flushes)
        *flushes = '\0';
    else if (*line && !flushes && state->knows_flushes)
        replace_string(line, g_strconcat(*line, " flushiops=0", NULL));
}

CostModel disk_class_model(const Disk *disk) {
    g_autoptr(Config) defaults = config_new();
    g_autoptr(Policy) policy = policy_merge(defaults);
    g_autoptr(GPtrArray) profile = settings_new();
    CostModel model = {0};

    merge_sections(disk, policy, true, profile);
    cost_model_parse(settings_find(profile, KEY_COST_MODEL)->text, &model, NULL);
    return model;
}

/* The kernel chooses the latency once, so a disk that a rule has since called non-rotational keeps a hard disk's. */
static bool is_default_wbt(const char *value) {
    return streq(value, WBT_DEFAULT) || streq(value, WBT_ROTATIONAL);
}

static void choose_queue_settings(const DiskState *state, DiskPlan *plan) {
    const Setting *scheduler = settings_find(plan->settings, KEY_SCHEDULER);
    if (scheduler)
        plan->wanted.values[KNOB_SCHEDULER] = g_strdup(scheduler->text);

    /* Write-back throttling is a second throttle that ignores weights. A value that someone has chosen stays, and so
     * does the default unless a fixed ceiling takes over its job. */
    if (is_default_wbt(original_value(state, KNOB_WBT)) && plan->model_fits && plan->auto_tune != AUTO_TUNE_YES)
        plan->wanted.values[KNOB_WBT] = g_strdup(WBT_OFF);
}

/* From Linux 6.2 on, switching IOCost on switches the default write-back throttling off. Beside a profile, nothing
 * would then hold a buffered writer back. */
static void keep_writeback_throttling(const DiskState *state, DiskPlan *plan) {
    const char *wbt = state->current.values[KNOB_WBT], *scheduler = plan->wanted.values[KNOB_SCHEDULER];
    char **writes = plan->writes.values;

    /* BFQ switches it off too, and takes over its job. */
    if (plan->wanted.values[KNOB_WBT] || writes[KNOB_WBT] ||
        (scheduler ? streq(scheduler, "bfq") : disk_state_has_bfq(state)))
        return;

    if (writes[KNOB_QOS] && wbt && !streq(wbt, WBT_OFF))
        writes[KNOB_WBT] = g_strdup(wbt);
    /* Throttling is off, and the record does not say whether IOCost or the administrator did that. Switching IOCost off
     * for one round brings it back only in the first case. */
    else if (state->wbt_unrecorded && streq(wbt, WBT_OFF) && disk_state_has_iocost(state) &&
             plan->model_source == MODEL_CLASS)
        replace_string(&writes[KNOB_QOS], knob_format_qos(false, NULL));
}

/* Nothing is wanted. A disk that sliced would protect is watched instead, as one with AutoTune=no is. */
static void only_observe(const Disk *disk, DiskPlan *plan) {
    if (!plan->skip.reason || (plan->may_cap && disk->kind != DISK_STACKED)) {
        plan->would_hold = plan->may_cap || plan->auto_tune == AUTO_TUNE_YES;
        plan->model = disk_class_model(disk);
        verdict_clear(&plan->skip);
        plan->skip = verdict_of(REASON_OBSERVING);
    }
    plan->auto_tune = AUTO_TUNE_NO;
    plan->may_cap = false;
}

void disk_plan(const Disk *disk, const DiskState *state, const Policy *policy, const Host *host, DiskPlan *ret) {
    *ret = (DiskPlan){.settings = settings_new()};

    if (policy) {
        bool named = merge_sections(disk, policy, false, ret->settings);
        ret->skip = find_skip(disk, ret->settings, named, host);
    } else
        ret->skip = verdict_of(REASON_RELEASED);

    choose_tuning(host, ret);
    if (policy_observes(policy))
        only_observe(disk, ret);
    if (policy && !ret->skip.reason) {
        choose_cost(disk, policy, ret);
        take_tuned_ceiling(disk, state, ret);
        fit_model_to_kernel(state, &ret->wanted.values[KNOB_MODEL]);
        fit_model_to_kernel(state, &ret->untuned.values[KNOB_MODEL]);
        choose_queue_settings(state, ret);
    }

    for (Knob knob = 0; knob < N_KNOBS; knob++) {
        const char *goal = ret->wanted.values[knob] ? ret->wanted.values[knob] : state->before.values[knob];
        if (state->current.values[knob] && !streq(goal, state->current.values[knob]))
            ret->writes.values[knob] = g_strdup(goal);
    }
    if (!ret->skip.reason)
        keep_writeback_throttling(state, ret);
}

void disk_plan_list_changes(const Disk *disk, const DiskState *state, const DiskPlan *plan, GPtrArray *changes) {
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (plan->writes.values[knob] && !streq(plan->writes.values[knob], state->current.values[knob]))
            changes_add(changes, disk->name, knob_names[knob], state->current.values[knob], plan->writes.values[knob]);
}
