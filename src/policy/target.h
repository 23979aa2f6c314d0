#pragma once

/* The value of a unit property as systemd and the kernel see it: a number, or a number for each disk. */

#include "config/setting.h"
#include "policy/host.h"

typedef struct DeviceValue {
    dev_t device; /* 0 if unknown */
    char *path;   /* what systemd calls it */
    char *name;   /* what people call it, or NULL */
    uint64_t number;
    const Setting *source; /* borrowed; NULL unless it comes from the policy */
} DeviceValue;

typedef struct Target {
    uint64_t number;
    GPtrArray *devices; /* of DeviceValue; NULL is empty */
} Target;

void target_clear(Target *target);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

Target target_neutral(KeyId key);

DeviceValue *target_find_device(const Target *target, dev_t device);

/* The device's number, or UNLIMITED. */
uint64_t target_device_number(const Target *target, dev_t device);

/* A NULL path stands for /dev/block/MAJOR:MINOR. */
DeviceValue *target_add_device(Target *target, dev_t device, const char *path, uint64_t number);

/* From the policy: paths become the disks beneath them. Where two paths share a disk, the higher layer wins, and within
 * a layer the lower number. Returns false while a path is still being resolved. */
bool target_from_policy(KeyId key, const GPtrArray *settings, const Host *host, const Resolver *resolver, Target *ret);

/* From unit files: paths stay as they are written. */
Target target_from_unit_settings(KeyId key, const GPtrArray *settings, const Host *host, const Resolver *resolver);

/* Equal for equal values, so it can be recorded and compared. */
char *target_fingerprint(KeyId key, const Target *target);

/* For reports. Only the devices of "selection" are shown. */
char *target_format(KeyId key, const Target *target, const Target *selection);

/* Whether the kernel holds what is wanted. Devices that are not wanted do not count. */
bool target_satisfied(KeyId key, const Target *wanted, const Target *kernel);
