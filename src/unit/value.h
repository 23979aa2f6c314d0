#pragma once

/* The value of a unit property as systemd and the kernel see it: a number, or a number for each disk. */

#include "config/setting.h"
#include "disk/location.h"
#include "host/host.h"

typedef struct DeviceValue {
    dev_t device; /* 0 if unknown */
    char *path;   /* what systemd calls it */
    char *name;   /* what people call it, or NULL */
    uint64_t number;
    const Setting *source; /* borrowed; NULL unless it comes from the policy */
} DeviceValue;

typedef struct UnitValue {
    uint64_t number;
    GPtrArray *devices; /* of DeviceValue; NULL is empty */
} UnitValue;

void unit_value_clear(UnitValue *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UnitValue, unit_value_clear)

UnitValue unit_value_neutral(KeyId key);

DeviceValue *unit_value_find_device(const UnitValue *target, dev_t device);

/* The device's number, or UNLIMITED. */
uint64_t unit_value_device_number(const UnitValue *target, dev_t device);

/* To /dev/block/MAJOR:MINOR and back. Any other path gives 0. */
char *device_path_by_number(dev_t device);
dev_t device_named_by_number(const char *path);

/* A NULL path stands for /dev/block/MAJOR:MINOR. */
DeviceValue *unit_value_add_device(UnitValue *target, dev_t device, const char *path, uint64_t number);

/* From the policy: paths become the disks beneath them. Where two paths share a disk, the higher layer wins, and within
 * a layer the lower number. Returns false while a path is still being resolved. */
bool unit_value_from_policy(KeyId key, const GPtrArray *settings, const Host *host, const Locations *locations,
                            UnitValue *ret);

/* From unit files: paths stay as they are written. A device that is named by its path is unknown until the second
 * function has found that path among the locations. */
UnitValue unit_value_from_unit_settings(KeyId key, const GPtrArray *settings, const Host *host);
void unit_value_locate(UnitValue *value, const Locations *locations);

/* Equal for equal values, so it can be recorded and compared. */
char *unit_value_fingerprint(KeyId key, const UnitValue *target);

/* For reports. Only the devices of "selection" are shown. */
char *unit_value_format(KeyId key, const UnitValue *target, const UnitValue *selection);

/* Whether the kernel holds what is wanted. Devices that are not wanted do not count. */
bool unit_value_satisfied(KeyId key, const UnitValue *wanted, const UnitValue *kernel);
