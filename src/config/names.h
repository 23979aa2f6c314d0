#pragma once

/* Names of slices and services. They end up in file names and unit files, so only systemd's alphabet passes. */

#include "base/basics.h"

#define ROOT_SLICE "-.slice"
#define INIT_SCOPE "init.scope"
#define WORKLOAD_SLICE "workload.slice"
#define HOSTCRITICAL_SLICE "hostcritical.slice"
#define BACKGROUND_SLICE "background.slice"
#define BACKGROUND_SCOPE_PREFIX "background-"
/* Of the scopes and slices in which slicectl measures. */
#define SCRATCH_PREFIX "slicectl_"

#define UNIT_ALPHABET G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":-_.\\"

typedef enum UnitType {
    UNIT_SLICE,
    UNIT_SCOPE,
    UNIT_SERVICE,
} UnitType;

/* LXC and Incus make their containers' cgroups at the root, and Proxmox below a parent there, without telling systemd.
 * sliced treats each as a scope whose name is its cgroup, and writes its values to the kernel itself. */
bool unit_is_lxc(const char *unit);
bool unit_is_lxc_parent(const char *unit);
/* What the runtime calls it, or NULL if it is no such container. */
const char *lxc_name(const char *unit);

UnitType unit_type_of(const char *unit);
/* "Slice", "Scope" or "Service": both the section in its files and its interface on systemd's bus. */
const char *unit_type_name(UnitType type);

/* Returns the name without its suffix. The suffix of another unit type is an error. */
int unit_name_take_stem(const char *text, const char *suffix, const char *alphabet, char **ret, char **error);

/* Adds ".slice". init.scope counts as a slice. */
int slice_name_parse(const char *text, char **ret, char **error);

/* A dash nests. NULL for the root. */
char *slice_parent(const char *slice);

/* Whether it is that slice or lies below it. */
bool slice_is_within(const char *slice, const char *ancestor);

/* Whether "slicectl run" has made this unit. */
bool unit_is_background_scope(const char *unit);
/* Whether the cgroup is such a scope, or lies in background.slice. */
bool cgroup_is_background(const char *cgroup);

/* A well-known slice that this name just misses, or NULL. */
const char *slice_name_lookalike(const char *slice);

/* The order of a tree listing: parents come before their children. For g_ptr_array_sort(). */
int compare_slice_names(const void *a, const void *b);

/* Adds ".service". */
int service_name_parse(const char *text, char **ret, char **error);

bool service_is_template(const char *service);

/* foo@.service for foo@bar.service, otherwise NULL. */
char *service_template(const char *service);

/* foo@*.service for foo.service, foo@.service and foo@bar.service. */
char *service_instance_glob(const char *service);
