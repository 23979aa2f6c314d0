#include "unit/summary.h"

#include "config/status.h"

/* Ties go by name, so that the report does not jump between units. */
typedef struct Worst {
    const SettingStatus *status;
    const char *unit;
} Worst;

static void consider(Worst *worst, const SettingStatus *status, const char *unit) {
    int order = worst->status ? (int)status->verdict.state - (int)worst->status->verdict.state : 1;

    if (order > 0 || (order == 0 && strcmp(unit, worst->unit) < 0))
        *worst = (Worst){status, unit};
}

/* Without a setting, it looks for the value of the key that the target's Protect= brings about. */
static const SettingStatus *find_worst(const GPtrArray *units, const char *target, KeyId key, const Setting *setting) {
    Worst worst = {0};

    FOREACH (const UnitStatus, unit, units)
        FOREACH (const SettingStatus, status, unit->settings)
            if (status->setting->key == key &&
                (setting ? setting_equal(status->setting, setting) : streq(status->setting->protects, target)))
                consider(&worst, status, unit->name);
    return worst.status;
}

static Verdict judge_unused(bool any_unit, Reason restraint) {
    if (restraint)
        return verdict_of(restraint);
    if (any_unit)
        return verdict_new(REASON_SUPERSEDED, "another section ranks higher for each unit that this one stands for");
    return verdict_new(REASON_NOT_RUNNING, "nothing of this name runs; applies when it starts");
}

static GPtrArray *summarize_settings(const char *name, const GPtrArray *settings, const GPtrArray *units,
                                     Reason restraint) {
    GPtrArray *statuses = statuses_new();

    for (KeyId key = 0; settings_find(settings, KEY_PROTECT) && key < N_PROPERTY_KEYS; key++) {
        const SettingStatus *derived = find_worst(units, name, key, NULL);
        if (derived)
            statuses_share(statuses, derived);
    }
    FOREACH (const Setting, setting, settings) {
        const SettingStatus *status = find_worst(units, name, setting->key, setting);
        if (status)
            statuses_share(statuses, status);
        else
            statuses_add(statuses, setting)->verdict = judge_unused(units->len > 0, restraint);
    }
    return statuses;
}

UnitStatus target_summarize(const char *name, const GPtrArray *settings, const GPtrArray *units, Reason restraint) {
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    UnitStatus summary = {0};

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        summary.numbers[key] = keys[key].neutral;
    FOREACH (UnitStatus, unit, units)
        if (unit->running_units > 0) {
            g_ptr_array_add(running, unit);
            summary.populated = summary.populated || unit->populated;
        }

    const UnitStatus *only = running->len == 1 ? running->pdata[0] : NULL;
    if (only) {
        summary = *only;
        summary.unit = g_strdup(only->unit);
        summary.cgroup = g_strdup(only->cgroup);
        summary.members = NULL;
    }
    summary.name = name;
    summary.running_units = running->len;
    summary.settings = summarize_settings(name, settings, running->len > 0 ? running : units, restraint);
    return summary;
}
