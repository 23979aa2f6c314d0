/* From a unit's status to what "slicectl status" and the journal say about it. */

#include "base/finding.h"
#include "base/text.h"
#include "config/names.h"
#include "config/status.h"
#include "config/target.h"
#include "config/value.h"
#include "unit/status.h"

/* REASON_NONE if the setting deserves no finding. */
static Reason finding_for_setting(const SettingStatus *status) {
    Reason reason = status->verdict.reason;
    State state = status->verdict.state;

    /* The values that it brings about speak for themselves. */
    if (status->setting->key == KEY_PROTECT)
        return REASON_NONE;
    /* Nobody has asked for a shelter's values, so their fate is no finding. */
    if (status->setting->protects && status->setting->origin.layer == LAYER_DEFAULT)
        return REASON_NONE;
    /* The checks of the policy and of the host report these once, and not for each setting. */
    if (reason == REASON_CONFLICT || reason == REASON_PATH_MISSING || reason == REASON_PATH_UNRESPONSIVE ||
        reason == REASON_NOT_MOUNTED || (reason == REASON_CGROUP_V1 && status->setting->origin.layer == LAYER_DEFAULT))
        return REASON_NONE;

    /* Many hosts have no cpu controller or no IOCost, and lack nothing that was asked of them. */
    if (state == STATE_UNSUPPORTED && status->setting->origin.layer == LAYER_DEFAULT &&
        (status->setting->key == KEY_CPU_WEIGHT ||
         (status->setting->key == KEY_IO_WEIGHT && reason == REASON_KERNEL_FEATURE_MISSING)))
        return REASON_NONE;
    if (reason == REASON_NEEDS_FORCE || reason == REASON_CGROUP_V1)
        return reason;
    if (state == STATE_FAILED)
        return REASON_SETTING_FAILED;
    if (state == STATE_UNSUPPORTED)
        return REASON_SETTING_UNSUPPORTED;
    if (state == STATE_OVERRIDDEN)
        return REASON_OVERRIDDEN;
    return reason_table[reason].severity == SEVERITY_WARNING ? reason : REASON_NONE;
}

static void check_setting(const char *unit, const SettingStatus *status, GPtrArray *findings) {
    Reason reason = finding_for_setting(status);
    if (reason == REASON_NONE)
        return;

    KeyId key = status->setting->key;
    g_autofree char *wanted = value_format(status->setting);
    g_autofree char *item = g_strconcat(reason_token(status->verdict.reason), " ", wanted, NULL);
    Finding *finding =
        findings_add(findings, reason, unit, "%s: %s=%s: %s", unit, keys[key].name, wanted, status->verdict.message);
    finding_about(finding, KEY_BIT(key), item);

    /* The kubelet leaves the slice of its pods without any protection. */
    bool unprotected = reason == REASON_OVERRIDDEN && status->has_protection && status->effective == 0;
    if (unprotected || reason == REASON_CGROUP_V1)
        finding->severity = SEVERITY_WARNING;
}

static void check_members(const char *slice, const GPtrArray *members, GPtrArray *findings) {
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    bool not_enabled = false;

    FOREACH (const SettingStatus, member, members) {
        Reason reason = member->overridden_by ? REASON_OVERRIDDEN : member->verdict.reason;
        if (reason == REASON_NOT_ENABLED)
            not_enabled = true;
        else if (reason == REASON_RESTART_NEEDED)
            g_ptr_array_add(waiting, member->unit);
        /* The policy's check reports a mask once, and not for each service. */
        else if (reason != REASON_SLICE_MASKED && reason_table[reason].severity != SEVERITY_NONE)
            finding_about(
                findings_add(findings, reason, slice, "%s: %s: %s", slice, member->unit, member->verdict.message),
                KEY_BIT(KEY_UNITS), member->unit);
    }

    g_autofree char *list = text_join(waiting, " ");
    if (waiting->len > 0)
        finding_about(findings_add(findings, REASON_RESTART_NEEDED, slice,
                                   "%s: awaiting a restart or a reboot to move in: %s", slice, list),
                      KEY_BIT(KEY_UNITS), list);
    if (not_enabled)
        findings_add(findings, REASON_NOT_ENABLED, slice,
                     "%s: its services are not placed until \"systemctl enable sliced\"", slice);
}

void unit_settings_check(const char *unit, const GPtrArray *settings, GPtrArray *findings) {
    FOREACH (const SettingStatus, status, settings)
        check_setting(unit, status, findings);
}

void unit_status_check_empty(const UnitStatus *status, GPtrArray *findings) {
    const char *slice = status->name;

    if (status->populated || !target_is_slice(slice))
        return;
    if (streq(slice, WORKLOAD_SLICE))
        findings_add(findings, REASON_WORKLOAD_EMPTY, slice,
                     "%s is empty. It is optional, and \"slicectl assign UNIT workload\" puts a service there.", slice);
    else
        findings_add(findings, REASON_SLICE_EMPTY, slice, "%s is empty, so its settings affect nothing yet.", slice);
}

void unit_status_check(const UnitStatus *status, GPtrArray *findings) {
    bool configured = streq(status->name, WORKLOAD_SLICE);

    unit_settings_check(status->name, status->settings, findings);
    check_members(status->name, status->members, findings);
    FOREACH (const SettingStatus, entry, status->settings)
        configured = configured || (entry->setting->origin.layer != LAYER_DEFAULT && !entry->setting->protects);
    if (configured)
        unit_status_check_empty(status, findings);
}
