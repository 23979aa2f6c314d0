#pragma once

/* Disks as udev and sysfs describe them. */

#include <systemd/sd-device.h>

#include "disk/disk.h"

#define SECTOR_SIZE 512

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_device, sd_device_unref)

/* NULL for a partition, a hidden disk, or one that has gone. */
Disk *disk_describe(sd_device *device);

/* Every disk that udev has finished with, as an array of Disk. */
int disk_list(GPtrArray **ret);

/* NULL unless it is a whole disk that is there. */
Disk *disk_find(dev_t number);
Disk *disk_find_by_name(const char *name);

/* The number that tells this disk from others that had its name; 0 once it has gone. */
uint64_t disk_instance(const char *sysfs);

/* What udev has noted of any block device, or NULL. */
char *device_property(dev_t number, const char *name);
