#pragma once

/* Mount points that are known to be such, also while nothing is mounted on them. */

#include "host/mounts.h"

/* The one that a path lies on or below, if it is empty now; otherwise NULL. /etc/fstab and mount units name them, and
 * the daemon records those that it has found beneath the policy's paths. */
char *mount_point_awaited(MountTable *table, const char *path);

void mount_point_record(const char *path, const char *mount_point);

/* Forgets those of every path that is not in the set. */
void mount_points_keep_only(GHashTable *paths);
