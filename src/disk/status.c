#include "disk/status.h"

#include <sys/sysmacros.h>

#include "base/finding.h"
#include "config/status.h"
#include "config/value.h"
#include "disk/record.h"

static Verdict judge_writes(const DiskOutcome *outcome) {
    if (outcome->stuck)
        return verdict_of(REASON_DISK_STUCK);
    if (outcome->predicted)
        return verdict_of(REASON_DRY_RUN);
    if (outcome->writing)
        return verdict_of(REASON_APPLYING);
    if (outcome->error)
        return verdict_new(REASON_APPLY_FAILED, "%s", outcome->error);
    if (outcome->backing_off)
        return verdict_new(REASON_SECOND_WRITER, "the settings do not stay; repairs are slowed down");
    return verdict_new(REASON_READ_BACK_DIFFERS, "the kernel took the settings, but they do not read back");
}

static Verdict judge_disk(const DiskPlan *plan, const DiskOutcome *outcome) {
    if (outcome->lent)
        return verdict_of(REASON_LENT);
    if (outcome->stuck || (!knobs_empty(&plan->writes) && !outcome->adjusting))
        return judge_writes(outcome);
    return verdict_copy(&plan->skip);
}

static Knob knob_of(KeyId key) {
    return key == KEY_SCHEDULER ? KNOB_SCHEDULER : key == KEY_COST_MODEL ? KNOB_MODEL : KNOB_QOS;
}

static Verdict judge_setting(const Setting *setting, const DiskState *state, const DiskPlan *plan,
                             const DiskOutcome *outcome) {
    if ((setting->key == KEY_AUTO_TUNE && (setting->number == AUTO_TUNE_NO || !plan->skip.reason)) ||
        ((setting->key == KEY_AUTO_TUNE || setting->key == KEY_HEADROOM) && plan->may_cap) ||
        (setting->key == KEY_MANAGE && setting->number == 0 && knobs_empty(&plan->writes)))
        return VERDICT_ENFORCED;
    if (plan->skip.reason || outcome->lent || setting->key == KEY_MANAGE)
        return judge_disk(plan, outcome);

    if (setting->key == KEY_COST_MODEL && state->foreign_model)
        return verdict_new(REASON_SUPERSEDED,
                           "the kernel uses a model that is not linear, which someone else has attached");
    if (setting->key == KEY_COST_QOS && plan->qos_skipped)
        return verdict_new(REASON_STOPS_DISK, QOS_STOPS_DISK);
    if (plan->auto_tune == AUTO_TUNE_YES && (setting->key == KEY_COST_MODEL || setting->key == KEY_COST_QOS) &&
        (setting->origin.layer != LAYER_DEFAULT || plan->model_source == MODEL_LEARNED) &&
        (knobs_empty(&plan->writes) || outcome->adjusting))
        return verdict_new(REASON_STARTING_POINT, "AutoTune= starts from it, and sets a ceiling when one is needed");
    if (setting->key == KEY_HEADROOM)
        return plan->auto_tune == AUTO_TUNE_YES ? VERDICT_ENFORCED
                                                : verdict_new(REASON_SUPERSEDED, "it counts only with AutoTune=yes");
    if (setting->key == KEY_SOLUTION && settings_find(plan->settings, KEY_COST_MODEL) && plan->model_fits)
        return verdict_new(REASON_SUPERSEDED, "CostModel= ranks higher");
    if (setting->key == KEY_SOLUTION && (!plan->solution || !streq(plan->solution->name, setting->text)))
        return verdict_of(REASON_SOLUTION_UNKNOWN);
    if (setting->key == KEY_SCHEDULER && !state->current.values[KNOB_SCHEDULER])
        return !state->queue_known
                   ? judge_writes(outcome)
                   : verdict_new(REASON_KERNEL_FEATURE_MISSING, "this disk has no I/O scheduler to choose");
    return plan->writes.values[knob_of(setting->key)] ? judge_writes(outcome) : VERDICT_ENFORCED;
}

/* The numbers of a knob's line, or "" while the kernel chooses them. */
static const char *knob_numbers(const DiskState *state, Knob knob) {
    const char *line = state->current.values[knob];
    const char *numbers = line ? strstr(line, knob == KNOB_MODEL ? "rbps=" : "rpct=") : NULL;
    return numbers ? numbers : "";
}

DiskStatus disk_status(const Disk *disk, const DiskState *state, const DiskPlan *plan, const DiskOutcome *outcome) {
    DiskStatus status = {disk, state, plan, judge_disk(plan, outcome), statuses_new(), outcome->tuning};

    /* What has to be written is not known before the queue is. */
    if (!state->queue_known && !status.verdict.reason)
        status.verdict = judge_writes(outcome);

    FOREACH (const Setting, setting, plan->settings) {
        SettingStatus *entry = statuses_add(status.settings, setting);
        entry->verdict = judge_setting(setting, state, plan, outcome);
        if (setting->key == KEY_COST_MODEL || setting->key == KEY_COST_QOS)
            entry->actual = g_strdup(knob_numbers(state, knob_of(setting->key)));
        else if (setting->key == KEY_SCHEDULER)
            entry->actual = g_strdup(state->current.values[KNOB_SCHEDULER]);
        else if (setting->key == KEY_SOLUTION && plan->solution)
            entry->actual = g_strdup(plan->solution->name);
    }
    return status;
}

void disk_status_clear(DiskStatus *status) {
    verdict_clear(&status->verdict);
    g_clear_pointer(&status->settings, g_ptr_array_unref);
}

DiskStatus disk_predict(const Disk *disk, DiskState *state, const Policy *policy, const Host *host,
                        DiskPlan *ret_plan) {
    g_auto(Knobs) untuned = {0};

    ceiling_record_load(disk, &untuned);
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        if (untuned.values[knob])
            replace_string(&state->tuned.values[knob], g_strdup(state->current.values[knob]));
    disk_plan(disk, state, policy, host, ret_plan);
    return disk_status(disk, state, ret_plan,
                       &(DiskOutcome){.predicted = true, .stuck = !state->queue_known && !ret_plan->skip.reason});
}

WeightControl disk_weight_control(const Disk *disk, const DiskState *state) {
    /* Linux 6.1 lets IOCost be switched on where it controls nothing. */
    bool queued = disk->kind == DISK_REGULAR || disk->kind == DISK_PSEUDO || disk->kind == DISK_MULTIPATH_MEMBER;

    if (queued && disk_state_has_iocost(state))
        return WEIGHTS_IOCOST;
    return disk_state_has_bfq(state) ? WEIGHTS_BFQ : WEIGHTS_NONE;
}

void host_note_disk(Host *host, const Disk *disk, const DiskState *state) {
    host->bfq_in_use = host->bfq_in_use || disk_state_has_bfq(state);
    if (disk_weight_control(disk, state) != WEIGHTS_IOCOST)
        return;
    if (!host->iocost_disks)
        host->iocost_disks = g_array_new(false, false, sizeof(dev_t));
    g_array_append_val(host->iocost_disks, disk->device);
}

static void check_setting(const DiskStatus *status, const SettingStatus *entry, GPtrArray *findings) {
    const char *name = status->disk->name;
    const Verdict *verdict = &entry->verdict;
    KeyId key = entry->setting->key;

    if (verdict->reason == REASON_STOPS_DISK)
        findings_add(findings, REASON_VALUE_SKIPPED, name, "%s: CostQoS= is not applied: %s", name, verdict->message);

    /* A section may well match a disk on which it cannot work. That deserves a word only if the disk is managed. */
    if (verdict->state == STATE_UNSUPPORTED && !status->plan->skip.reason) {
        g_autofree char *wanted = value_format(entry->setting);
        finding_about(findings_add(findings, verdict->reason, name, "%s: %s=%s: %s", name, keys[key].name, wanted,
                                   verdict->message),
                      KEY_BIT(key), wanted);
    }
}

void disk_status_check(const DiskStatus *status, GPtrArray *findings) {
    const char *name = status->disk->name;
    const Verdict *verdict = &status->verdict;

    if (verdict->state == STATE_FAILED)
        finding_about(findings_add(findings, REASON_DISK_FAILED, name, "%s: %s", name, verdict->message), 0,
                      reason_token(verdict->reason));
    if (verdict->reason == REASON_NVME_MULTIPATH)
        findings_add(findings, REASON_NVME_MULTIPATH, name, "%s: weights are not enforced: %s", name, verdict->message);
    if (disk_weight_control(status->disk, status->state) == WEIGHTS_IOCOST && disk_state_has_bfq(status->state))
        findings_add(findings, REASON_BFQ_WITH_IOCOST, name,
                     "%s: BFQ and IOCost both share out this disk, by different weights. Set Scheduler=none or "
                     "Manage=no for it.",
                     name);
    FOREACH (const SettingStatus, entry, status->settings)
        check_setting(status, entry, findings);
}

static void put_identity(Dict *report, const Disk *disk) {
    g_autofree char *number = g_strdup_printf("%u:%u", major(disk->device), minor(disk->device));

    dict_put_string(report, "Name", disk->name);
    dict_put_string(report, "Node", disk->node);
    dict_put_string(report, "DeviceNumber", number);
    dict_put_string(report, "Model", disk_model(disk));
    dict_put_string(report, "Firmware", disk->firmware);
    dict_put_string(report, "Serial", disk->serial);
    dict_put_string(report, "WWID", disk->wwid);
    dict_put_string(report, "Path", disk->bus_path);
    dict_put_string(report, "Class", disk->class);
    dict_put_number(report, "Size", disk->size);
}

GVariant *disk_status_to_dict(const DiskStatus *status) {
    static const char *const controls[] = {[WEIGHTS_NONE] = "none", [WEIGHTS_IOCOST] = "iocost", [WEIGHTS_BFQ] = "bfq"};
    const DiskState *state = status->state;
    const DiskPlan *plan = status->plan;
    const char *wbt = state->current.values[KNOB_WBT];
    Dict report = DICT_INIT;

    put_identity(&report, status->disk);
    dict_put_boolean(&report, "Managed", !plan->skip.reason);
    dict_put_string(&report, "State", state_name(status->verdict.state));
    dict_put_string(&report, "Reason", reason_token(status->verdict.reason));
    dict_put_string(&report, "Message", status->verdict.message);
    dict_put_string(&report, "WeightControl", controls[disk_weight_control(status->disk, state)]);
    dict_put_string(&report, "ModelSource", model_source_name(plan->model_source));
    dict_put_string(&report, "Solution", plan->solution ? plan->solution->name : NULL);
    dict_put_string(&report, "CostModel", knob_numbers(state, KNOB_MODEL));
    dict_put_string(&report, "CostQoS", knob_numbers(state, KNOB_QOS));
    dict_put_string(&report, "Scheduler", state->current.values[KNOB_SCHEDULER]);
    dict_put_boolean(&report, "WritebackThrottling", wbt && !streq(wbt, WBT_OFF));
    dict_put_boolean(&report, "IOStatistics", !streq(state->current.values[KNOB_IO_STATS], "0"));
    dict_put_string(&report, "AutoTune", keys[KEY_AUTO_TUNE].choices[plan->may_cap ? AUTO_TUNE_YES : plan->auto_tune]);
    dict_put_tuning(&report, &status->tuning);
    dict_put_statuses(&report, "Settings", status->settings);
    return dict_end(&report);
}
