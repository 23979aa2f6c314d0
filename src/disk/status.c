#include "disk/status.h"

#include <sys/sysmacros.h>

#include "base/finding.h"
#include "config/value.h"

static Verdict judge_writes(const DiskOutcome *outcome) {
    if (outcome->predicted)
        return verdict_new(STATE_PENDING, "dry-run", "would be set");
    if (outcome->stuck)
        return verdict_new(STATE_FAILED, "disk-stuck",
                           "a change of its settings does not return; the disk may be hung");
    if (outcome->writing)
        return verdict_new(STATE_PENDING, "applying", "being set");
    if (outcome->error)
        return verdict_new(STATE_FAILED, "apply-failed", "%s", outcome->error);
    if (outcome->backing_off)
        return verdict_new(STATE_FAILED, "second-writer", "the settings do not stay; repairs are slowed down");
    return verdict_new(STATE_FAILED, "read-back-differs", "the kernel took the settings, but they do not read back");
}

static Verdict judge_disk(const DiskPlan *plan, const DiskOutcome *outcome) {
    if (outcome->lent)
        return verdict_new(STATE_PENDING, "lent", "lent to a client for measuring");
    if (outcome->stuck || (!knobs_empty(&plan->writes) && !outcome->adjusting))
        return judge_writes(outcome);
    return (Verdict){plan->skip.state, plan->skip.reason, g_strdup(plan->skip.message)};
}

static Knob knob_of(KeyId key) {
    return key == KEY_SCHEDULER ? KNOB_SCHEDULER : key == KEY_COST_MODEL ? KNOB_MODEL : KNOB_QOS;
}

static Verdict judge_setting(const Setting *setting, const DiskState *state, const DiskPlan *plan,
                             const DiskOutcome *outcome) {
    if ((setting->key == KEY_AUTO_TUNE && (setting->number == AUTO_TUNE_NO || !plan->skip.reason)) ||
        (setting->key == KEY_MANAGE && setting->number == 0 && knobs_empty(&plan->writes)))
        return VERDICT_ENFORCED;
    if (plan->skip.reason || outcome->lent || setting->key == KEY_MANAGE)
        return judge_disk(plan, outcome);

    if (setting->key == KEY_COST_MODEL && state->foreign_model)
        return verdict_new(STATE_OVERRIDDEN, "superseded",
                           "the kernel uses a model that is not linear, which someone else has attached");
    if (setting->key == KEY_COST_QOS && plan->qos_skipped)
        return verdict_new(STATE_FAILED, "stops-disk", QOS_STOPS_DISK);
    if (streq(plan->model_source, "learned") && (setting->key == KEY_COST_MODEL || setting->key == KEY_COST_QOS))
        return verdict_new(STATE_OVERRIDDEN, "superseded", "what AutoTune= has learned is in force");
    if (setting->key == KEY_SOLUTION && settings_find(plan->settings, KEY_COST_MODEL) && plan->base_fits)
        return verdict_new(STATE_OVERRIDDEN, "superseded", "CostModel= ranks higher");
    if (setting->key == KEY_SOLUTION && (!plan->solution || !streq(plan->solution->name, setting->text)))
        return verdict_new(STATE_UNSUPPORTED, "solution-unknown",
                           "the hardware database has no such solution for this disk");
    if (setting->key == KEY_SCHEDULER && !state->current.values[KNOB_SCHEDULER])
        return outcome->stuck ? judge_writes(outcome)
                              : verdict_new(STATE_UNSUPPORTED, "kernel-feature-missing",
                                            "this disk has no I/O scheduler to choose");
    return plan->writes.values[knob_of(setting->key)] ? judge_writes(outcome) : VERDICT_ENFORCED;
}

/* The numbers of a knob's line, or "" while the kernel chooses them. */
static const char *knob_numbers(const DiskState *state, Knob knob) {
    const char *line = state->current.values[knob];
    const char *numbers = line ? strstr(line, knob == KNOB_MODEL ? "rbps=" : "rpct=") : NULL;
    return numbers ? numbers : "";
}

static GPtrArray *report_settings(const DiskState *state, const DiskPlan *plan, const DiskOutcome *outcome) {
    GPtrArray *entries = dict_list_new();

    FOREACH (const Setting, setting, plan->settings) {
        g_auto(Verdict) verdict = judge_setting(setting, state, plan, outcome);
        g_autofree char *wanted = value_format(setting);
        const char *actual = NULL;

        if (setting->key == KEY_COST_MODEL || setting->key == KEY_COST_QOS)
            actual = knob_numbers(state, knob_of(setting->key));
        else if (setting->key == KEY_SCHEDULER)
            actual = state->current.values[KNOB_SCHEDULER];
        else if (setting->key == KEY_SOLUTION && plan->solution)
            actual = plan->solution->name;

        Dict entry = DICT_INIT;
        dict_put_string(&entry, "key", keys[setting->key].name);
        dict_put_string(&entry, "wanted", wanted);
        dict_put_string(&entry, "actual", actual);
        dict_put_verdict(&entry, &verdict);
        dict_put_origin(&entry, setting);
        g_ptr_array_add(entries, dict_end(&entry));
    }
    return entries;
}

static const char *weight_control(const Disk *disk, const DiskState *state) {
    /* Linux 6.1 lets IOCost be switched on where it controls nothing. */
    bool queued = disk->kind == DISK_REGULAR || disk->kind == DISK_PSEUDO || disk->kind == DISK_MULTIPATH_MEMBER;
    if (queued && disk_state_has_iocost(state))
        return "iocost";
    return disk_state_has_bfq(state) ? "bfq" : "none";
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

static void put_tuning(Dict *report, const DiskPlan *plan, const TuningStatus *tuning) {
    g_autofree char *capacity = tuning->learned ? cost_model_format(&tuning->capacity) : NULL;

    dict_put_string(report, "AutoTune", keys[KEY_AUTO_TUNE].choices[plan->auto_tune]);
    dict_put_string(report, "LearnedModel", capacity);
    dict_put_string(report, "LearnedConfidence", tuning->confidence ? tuning->confidence : "none");
    dict_put_string(report, "LastAdjustment", tuning->adjustment);
    dict_put_number(report, "LastAdjustmentUSec", tuning->adjusted_realtime);
}

GVariant *disk_report(const Disk *disk, const DiskState *state, const DiskPlan *plan, const DiskOutcome *outcome) {
    g_auto(Verdict) verdict = judge_disk(plan, outcome);
    g_autoptr(GPtrArray) settings = report_settings(state, plan, outcome);
    const char *wbt = state->current.values[KNOB_WBT];
    Dict report = DICT_INIT;

    put_identity(&report, disk);
    dict_put_boolean(&report, "Managed", !plan->skip.reason);
    dict_put_string(&report, "State", state_name(verdict.state));
    dict_put_string(&report, "Reason", verdict.reason);
    dict_put_string(&report, "Message", verdict.message);
    dict_put_string(&report, "WeightControl", weight_control(disk, state));
    dict_put_string(&report, "ModelSource", plan->model_source);
    dict_put_string(&report, "Solution", plan->solution ? plan->solution->name : NULL);
    dict_put_string(&report, "CostModel", knob_numbers(state, KNOB_MODEL));
    dict_put_string(&report, "CostQoS", knob_numbers(state, KNOB_QOS));
    dict_put_string(&report, "Scheduler", state->current.values[KNOB_SCHEDULER]);
    dict_put_boolean(&report, "WritebackThrottling", wbt && !streq(wbt, WBT_OFF));
    put_tuning(&report, plan, &outcome->tuning);
    dict_put_list(&report, "Settings", settings);
    return dict_end(&report);
}

bool disk_report_has_bfq(GVariant *report) {
    return streq(dict_string(report, "Scheduler"), "bfq");
}

void host_note_disk(Host *host, dev_t device, GVariant *report) {
    host->bfq_in_use = host->bfq_in_use || disk_report_has_bfq(report);
    if (!streq(dict_string(report, "WeightControl"), "iocost"))
        return;
    if (!host->iocost_disks)
        host->iocost_disks = g_array_new(false, false, sizeof(dev_t));
    g_array_append_val(host->iocost_disks, device);
}

void disk_report_check(GVariant *report, GPtrArray *findings) {
    const char *name = dict_string(report, "Name");

    if (streq(dict_string(report, "State"), "failed"))
        findings_add(findings, SEVERITY_ERROR, "disk-failed", name, "%s: %s", name, dict_string(report, "Message"));
    if (streq(dict_string(report, "Reason"), "nvme-multipath"))
        findings_add(findings, SEVERITY_WARNING, "nvme-multipath", name, "%s: weights are not enforced: %s", name,
                     dict_string(report, "Message"));
    if (streq(dict_string(report, "WeightControl"), "iocost") && disk_report_has_bfq(report))
        findings_add(findings, SEVERITY_WARNING, "bfq-with-iocost", name,
                     "%s: BFQ and IOCost both share out this disk, by different weights. Set Scheduler=none or "
                     "Manage=no for it.",
                     name);

    g_autoptr(GPtrArray) settings = dict_list(report, "Settings");
    FOREACH (GVariant, setting, settings) {
        const char *reason = dict_string(setting, "reason");
        if (streq(reason, "stops-disk"))
            findings_add(findings, SEVERITY_ERROR, "value-skipped", name, "%s: CostQoS= is not applied: %s", name,
                         dict_string(setting, "message"));
        /* A section that meets a disk on which it cannot work is only worth a word if the disk is ours. */
        if (streq(dict_string(setting, "state"), "unsupported") && dict_boolean(report, "Managed"))
            findings_add(findings, SEVERITY_WARNING, g_intern_string(reason), name, "%s: %s=%s: %s", name,
                         dict_string(setting, "key"), dict_string(setting, "wanted"), dict_string(setting, "message"));
    }
}
