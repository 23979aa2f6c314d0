#include "daemon/api/request-reply.h"

#include "base/change.h"
#include "base/finding.h"
#include "config/status.h"

bool request_names(const Request *request, const Setting *setting) {
    if (setting->protects)
        return request->edit.kind == EDIT_SET && request_touches(request, KEY_BIT(KEY_PROTECT));
    FOREACH (const Setting, named, request->edit.section->settings)
        if (named->key == setting->key && (!named->item || streq(named->item, setting->item)))
            return true;
    return (request->edit.kind == EDIT_RESET || request->edit.kind == EDIT_RESET_TEMPORARY) &&
           request_touches(request, KEY_BIT(setting->key));
}

/* The result borrows the statuses, and the mask gains their keys. */
static GPtrArray *select_statuses(const Request *request, const GPtrArray *statuses, uint64_t *key_mask) {
    GPtrArray *selected = g_ptr_array_new();

    FOREACH (SettingStatus, status, statuses)
        if (request_names(request, status->setting)) {
            g_ptr_array_add(selected, status);
            *key_mask |= KEY_BIT(status->setting->key);
        }
    return selected;
}

/* A QoS that a higher layer's model has discarded has no status of its own. */
static bool note_discarded_qos(const Request *request, const GPtrArray *statuses) {
    const Setting *qos = settings_find(request->edit.section->settings, KEY_COST_QOS);

    FOREACH (const SettingStatus, status, qos && !qos->unset ? statuses : NULL)
        if (status->setting->key == KEY_COST_MODEL) {
            findings_add(
                request->findings, REASON_SUPERSEDED, request->subject,
                "%s: CostQoS is stored but not in force: a QoS fits one model, and the %s CostModel ranks higher",
                request->subject, layer_name(status->setting->origin.layer));
            return true;
        }
    return false;
}

void request_reply(const Request *request, const GPtrArray *settings, const GPtrArray *members, State unlisted) {
    uint64_t listed = 0;
    g_autoptr(GPtrArray) named_settings = select_statuses(request, settings, &listed);
    g_autoptr(GPtrArray) named_members = select_statuses(request, members, &listed);
    uint64_t answered = request->edit.key_mask == ALL_KEYS ? listed : request->edit.key_mask;
    Dict result = DICT_INIT;

    for (KeyId key = 0; key < N_KEYS; key++) {
        State state = unlisted;
        if (!(answered & KEY_BIT(key)))
            continue;

        if (listed & KEY_BIT(key))
            state = statuses_worst(key == KEY_UNITS ? named_members : named_settings, KEY_BIT(key));
        else if (key == KEY_COST_QOS && unlisted != STATE_FAILED && note_discarded_qos(request, settings))
            state = STATE_OVERRIDDEN;
        dict_put_string(&result, keys[key].name, state_name(state));
    }
    dict_put_statuses(&result, "settings", named_settings);
    dict_put_statuses(&result, "members", named_members);
    dict_put_boolean(&result, "changed", request->changes->len > 0);
    dict_put_changes(&result, "changes", request->changes);
    dict_put_findings(&result, "findings", request->findings);

    g_autoptr(GVariant) value = dict_end(&result);
    bus_reply_value(request->call, value);
}

bool edit_is_settled(const Request *request) {
    const Subsystems *all = request->all;

    if (request_is_for_disk(request)) {
        const ManagedDisk *disk = disks_get(all->disks, request->subject);
        return !disk || disk->generation >= request->generation;
    }
    if (request->reaches_others && !units_are_settled(all->units, NULL))
        return false;
    /* A new service's aliases come from the placer. */
    if (!target_is_slice(request->subject))
        return !target_is_service(request->subject) || !placer_is_reading(all->placer);

    /* The members are asked about once the placer is done. */
    if (request_touches(request, KEY_BIT(KEY_UNITS)) &&
        (placer_is_busy(all->placer) ||
         !units_are_settled(all->units, request->edit.kind == EDIT_UNASSIGN ? NULL : request->subject)))
        return false;
    return units_have_reached(all->units, request->subject, request->generation);
}

static void answer_for_disk(const Request *request) {
    const ManagedDisk *disk = disks_get(request->all->disks, request->subject);
    const char *failure = disk ? disk->error : "the disk has gone";

    if (failure)
        findings_add(request->findings, REASON_DISK_FAILED, request->subject, "%s: %s", request->subject, failure);
    request_reply(request, disk ? disk->status.settings : NULL, NULL, failure ? STATE_FAILED : STATE_ENFORCED);
}

static void answer_for_unit(const Request *request) {
    const Subsystems *all = request->all;
    const UnitStatus *status = target_is_slice(request->subject) ? units_status(all->units, request->subject)
                                                                 : targets_status(all->targets, request->subject);
    const char *failure = request->bound.name ? units_error(all->units, request->bound.name) : NULL;

    if (failure)
        findings_add(request->findings, REASON_SETTING_FAILED, request->subject, "%s: %s", request->subject, failure);

    /* A value that the kernel holds may still do nothing. */
    if (status && request->edit.kind == EDIT_SET) {
        if (!request_touches(request, KEY_BIT(KEY_UNITS)))
            unit_status_check_empty(status, request->findings);
        if (request_touches(request, KEY_BIT(KEY_IO_WEIGHT) | KEY_BIT(KEY_IO_DEVICE_WEIGHT)))
            disks_check_profiles(request->all->disks, request->findings);
    }
    request_reply(request, status ? status->settings : NULL, status ? status->members : NULL,
                  failure ? STATE_FAILED : STATE_ENFORCED);
}

void edit_answer(const Request *request) {
    if (!edit_is_settled(request))
        request_reply(request, NULL, NULL, STATE_PENDING);
    else if (request_is_for_disk(request))
        answer_for_disk(request);
    else
        answer_for_unit(request);
}
