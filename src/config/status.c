#include "config/status.h"

#include "config/value.h"

static void status_clear(void *data) {
    SettingStatus *status = data;
    char *strings[] = {status->actual,     status->overridden_by, status->chain, status->similar,
                       status->limited_by, status->unit,          status->cgroup};

    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_clear_pointer(&status->disks, g_ptr_array_unref);
    verdict_clear(&status->verdict);
    setting_unref(status->setting);
}

static void status_unref(void *status) {
    g_rc_box_release_full(status, status_clear);
}

GPtrArray *statuses_new(void) {
    return g_ptr_array_new_with_free_func(status_unref);
}

SettingStatus *statuses_add(GPtrArray *statuses, const Setting *setting) {
    SettingStatus *status = g_rc_box_new0(SettingStatus);

    status->setting = setting_ref(setting);
    g_ptr_array_add(statuses, status);
    return status;
}

void statuses_share(GPtrArray *statuses, const SettingStatus *status) {
    g_ptr_array_add(statuses, g_rc_box_acquire((SettingStatus *)status));
}

State statuses_worst(const GPtrArray *statuses, uint64_t key_mask) {
    State worst = STATE_ENFORCED;

    FOREACH (const SettingStatus, status, statuses)
        if (key_mask & KEY_BIT(status->setting->key))
            worst = MAX(worst, status->verdict.state);
    return worst;
}

static void put_member(Dict *entry, const SettingStatus *status) {
    dict_put_string(entry, "unit", status->unit);
    dict_put_string(entry, "assigned-as", status->setting->item);
    if (status->cgroup)
        dict_put_string(entry, "cgroup", status->cgroup);
}

static void put_value(Dict *entry, const SettingStatus *status) {
    g_autofree char *wanted = value_format(status->setting);

    dict_put_string(entry, "key", keys[status->setting->key].name);
    dict_put_string(entry, "wanted", wanted);
    dict_put_string(entry, "actual", status->actual);
}

static void put_details(Dict *entry, const SettingStatus *status) {
    if (status->overridden_by)
        dict_put_string(entry, "overridden-by", status->overridden_by);
    if (keys[status->setting->key].per_device) {
        dict_put_string(entry, "path", status->setting->item);
        if (status->similar)
            dict_put_string(entry, "similar", status->similar);
        dict_put_strings(entry, "disks", status->disks);
        dict_put_string(entry, "chain", status->chain);
        dict_put_boolean(entry, "stacked", status->stacked);
    }
    if (status->has_protection) {
        dict_put_number(entry, "effective", status->effective);
        dict_put_string(entry, "limited-by", status->limited_by);
    }
}

GPtrArray *statuses_to_dicts(const GPtrArray *statuses) {
    GPtrArray *list = dict_list_new();

    FOREACH (const SettingStatus, status, statuses) {
        Dict entry = DICT_INIT;
        if (status->unit)
            put_member(&entry, status);
        else
            put_value(&entry, status);
        dict_put_verdict(&entry, &status->verdict);
        dict_put_origin(&entry, status->setting);
        put_details(&entry, status);
        g_ptr_array_add(list, dict_end(&entry));
    }
    return list;
}

void dict_put_statuses(Dict *dict, const char *key, const GPtrArray *statuses) {
    g_autoptr(GPtrArray) list = statuses_to_dicts(statuses);

    dict_put_list(dict, key, list);
}
