#pragma once

/* Any cgroup of a hierarchy, ours or not. A cgroup is a path below the mount, as in /proc/PID/cgroup. */

#include "base/basics.h"

/* The names of the cgroups directly below a directory, sorted. */
GPtrArray *cgroup_children(const char *directory);

/* Every cgroup but the root, parents first. Empty for a NULL root. */
GPtrArray *cgroup_list(const char *root);

/* A cgroup and its ancestors below the root, the topmost first. */
GPtrArray *cgroup_lineage(const char *cgroup);

/* Whether it, or a cgroup below it, holds a process. */
bool cgroup_is_populated(const char *directory);

/* The unit's name: the last component, without systemd's escape. */
const char *cgroup_unit(const char *cgroup);

/* Whether it is one of the system manager's units, and no part of a container or of a user's manager. */
bool cgroup_is_system_unit(const char *cgroup);

/* Where systemd has a process; "self" is one too. NULL if there is no such process. */
char *cgroup_of_process(const char *pid);
