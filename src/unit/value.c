#include "unit/value.h"

#include <sys/sysmacros.h>

#include "base/quantity.h"
#include "base/text.h"
#include "config/value.h"

#define BY_NUMBER "/dev/block/"

static void device_value_free(void *pointer) {
    DeviceValue *value = pointer;
    g_free(value->path);
    g_free(value->name);
    g_free(value);
}

void unit_value_clear(UnitValue *target) {
    g_clear_pointer(&target->devices, g_ptr_array_unref);
}

UnitValue unit_value_neutral(KeyId key) {
    return (UnitValue){.number = keys[key].neutral};
}

DeviceValue *unit_value_find_device(const UnitValue *target, dev_t device) {
    FOREACH (DeviceValue, value, target->devices)
        if (value->device == device)
            return value;
    return NULL;
}

uint64_t unit_value_device_number(const UnitValue *target, dev_t device) {
    const DeviceValue *value = unit_value_find_device(target, device);
    return value ? value->number : UNLIMITED;
}

char *device_path_by_number(dev_t device) {
    return g_strdup_printf(BY_NUMBER "%u:%u", major(device), minor(device));
}

DeviceValue *unit_value_add_device(UnitValue *target, dev_t device, const char *path, uint64_t number) {
    DeviceValue *value = g_new0(DeviceValue, 1);
    value->device = device;
    /* systemd keeps an entry for each spelling it was ever given, and they overwrite each other. One disk, one path. */
    value->path = path ? g_strdup(path) : device_path_by_number(device);
    value->number = number;

    if (!target->devices)
        target->devices = g_ptr_array_new_with_free_func(device_value_free);
    g_ptr_array_add(target->devices, value);
    return value;
}

/* The kernel keeps memory values in pages. */
static uint64_t concrete_number(const Setting *setting, const Host *host) {
    uint64_t number = setting_number(setting, host->ram);
    if (keys[setting->key].kind != VALUE_MEMORY)
        return number;
    return number >= INT64_MAX - host->page_size ? UNLIMITED : number - number % host->page_size;
}

static void claim_disks(UnitValue *target, const Setting *setting, const Location *location) {
    FOREACH (const BlockDevice, disk, location->disks) {
        dev_t device = disk->number;
        DeviceValue *value = unit_value_find_device(target, device);

        if (!value) {
            value = unit_value_add_device(target, device, NULL, setting->number);
            value->name = g_strdup(disk->name);
        } else if (value->source->origin.layer == setting->origin.layer && value->number <= setting->number)
            continue;
        value->number = setting->number;
        value->source = setting;
    }
}

bool unit_value_from_policy(KeyId key, const GPtrArray *settings, const Host *host, const Locations *locations,
                            UnitValue *ret) {
    bool resolved = true;

    *ret = unit_value_neutral(key);
    FOREACH (const Setting, setting, settings) {
        if (setting->key != key)
            continue;
        if (!keys[key].per_device) {
            ret->number = concrete_number(setting, host);
            continue;
        }
        const Location *location = locations_find(locations, setting->item);
        if (location)
            claim_disks(ret, setting, location);
        else
            resolved = false;
    }
    return resolved;
}

dev_t device_named_by_number(const char *path) {
    dev_t device = 0;

    if (g_str_has_prefix(path, BY_NUMBER))
        parse_device_number(path + strlen(BY_NUMBER), &device);
    return device;
}

void unit_value_locate(UnitValue *value, const Locations *locations) {
    FOREACH (DeviceValue, entry, value->devices) {
        const GPtrArray *disks = entry->device == 0 ? locations_find_disks(locations, entry->path) : NULL;
        /* systemd does not look beneath a device that spans several disks. */
        if (disks && disks->len == 1)
            entry->device = ((const BlockDevice *)disks->pdata[0])->number;
    }
}

UnitValue unit_value_from_unit_settings(KeyId key, const GPtrArray *settings, const Host *host) {
    UnitValue target = unit_value_neutral(key);

    FOREACH (const Setting, setting, settings) {
        if (setting->key != key || setting->unset)
            continue;
        if (keys[key].per_device)
            unit_value_add_device(&target, device_named_by_number(setting->item), setting->item, setting->number);
        else
            target.number = concrete_number(setting, host);
    }
    return target;
}

char *unit_value_fingerprint(KeyId key, const UnitValue *target) {
    if (!keys[key].per_device)
        return value_format_number(key, target->number);

    /* systemd leaves "no limit" out of its files. */
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    FOREACH (const DeviceValue, value, target->devices)
        if (value->number != UNLIMITED)
            g_ptr_array_add(entries, g_strdup_printf("%s %" PRIu64, value->path, value->number));
    g_ptr_array_sort(entries, compare_strings);
    return text_join(entries, ", ");
}

char *unit_value_format(KeyId key, const UnitValue *target, const UnitValue *selection) {
    if (!keys[key].per_device)
        return value_format_number(key, target->number);

    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);
    FOREACH (const DeviceValue, value, selection->devices) {
        uint64_t number = target == selection ? value->number : unit_value_device_number(target, value->device);
        g_autofree char *text =
            number == UNLIMITED && !keys[key].hard_limit ? g_strdup("none") : value_format_number(key, number);
        g_ptr_array_add(entries, g_strconcat(value->name ? value->name : value->path, " ", text, NULL));
    }
    return text_join(entries, ", ");
}

bool unit_value_satisfied(KeyId key, const UnitValue *wanted, const UnitValue *kernel) {
    if (!keys[key].per_device)
        return wanted->number == kernel->number;

    FOREACH (const DeviceValue, value, wanted->devices)
        if (unit_value_device_number(kernel, value->device) != value->number)
            return false;
    return true;
}
