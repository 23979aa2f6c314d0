#pragma once

/* The files whose changes make a unit due. Single files are watched, because a cgroup's directory is noisy just when
 * memory is short. */

#include "host/host.h"
#include "loop/inotify.h"
#include "unit/facts.h"

/* All in the kernel and under /run that the unit's values depend on. */
void watch_unit_values(WatchSet *set, const UnitInput *input);

/* The drop-ins of "systemctl set-property", which sends no signal. */
void watch_unit_drop_ins(WatchSet *set, const char *control_directory, const char *unit);

/* The places of a slice's members, which are SettingStatus. */
void watch_unit_members(WatchSet *set, const Host *host, const char *slice, const GPtrArray *members);
