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

/* Visits the threads in and below it until a visit returns false, and returns whether none has. */
bool cgroup_visit_threads(const char *directory, bool (*visit)(pid_t thread, void *data), void *data);
bool cgroup_visit_processes(const char *directory, bool (*visit)(pid_t process, void *data), void *data);

/* The microseconds for which its present threads have waited for a CPU. */
uint64_t cgroup_run_delay(const char *directory);

/* The seconds for which the first process in or below it has run; INFINITY if it has none. */
double cgroup_age(const char *directory);

/* In RAM and in swap. */
uint64_t cgroup_memory_use(const char *directory);

/* Steps down from a cgroup for as long as one child holds most of its memory, as in a container or a user's manager. */
char *cgroup_follow_memory(const char *root, const char *cgroup);

/* The unit's name: the last component, without systemd's escape. See unit_is_lxc() for the exception. */
const char *cgroup_unit(const char *cgroup);

/* Whether its children are units: it is the root, a slice, or the parent of LXC's containers. */
bool cgroup_holds_units(const char *cgroup);

/* Whether it is one of the system manager's units, and no part of a container or of a user's manager. */
bool cgroup_is_system_unit(const char *cgroup);

/* Where systemd has a process; "self" is one too. NULL if there is no such process. */
char *cgroup_of_process(const char *pid);

/* A place is a cgroup, or the name of a slice, which tells its cgroup. The name of any other unit is a place that does
 * not exist. This finds its directory below a hierarchy's mount, or where that would appear, and returns whether it
 * exists. */
bool cgroup_find(const char *root, const char *place, char **ret_directory);

/* The place of the slice that holds it; NULL for the root. */
char *place_parent(const char *place);

/* A file that holds one number, or "max". */
uint64_t cgroup_read_limit(const char *directory, const char *file, uint64_t otherwise);
/* The same from text. cgroup v1 spells "max" as -1, or as the most that a counter of pages holds. */
uint64_t cgroup_parse_limit(const char *text);

/* The use in this file, less the caches that the kernel can drop. Dirty pages count as pinned, because a limit kills
 * rather than waits for a slow disk. The prefix is the one that cgroup v1 gives the sums in memory.stat. */
uint64_t cgroup_read_pinned_memory(const char *directory, const char *file, const char *prefix);
