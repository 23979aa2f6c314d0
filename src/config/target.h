#pragma once

/* What a policy can name: a slice, a service, a template, a scope, a container or a virtual machine, or a pattern for
 * some of them. */

#include "base/basics.h"

#define CONTAINER_PREFIX "container:"
#define VM_PREFIX "vm:"

typedef enum TargetKind {
    TARGET_SLICE,
    TARGET_UNIT,
    TARGET_CONTAINER,
    TARGET_VM,
} TargetKind;

/* For a name that has been parsed, or any unit's. */
TargetKind target_kind(const char *target);

static inline bool target_is_slice(const char *target) {
    return target_kind(target) == TARGET_SLICE;
}

/* Whether it is what a runtime calls a container or a virtual machine, whose unit has another name at each start. */
static inline bool target_is_tenant(const char *target) {
    return target_kind(target) == TARGET_CONTAINER || target_kind(target) == TARGET_VM;
}

/* A name from a call or the command line. Its form tells its kind, and a bare name is a slice. */
int target_parse(const char *text, char **ret, char **error);

/* A name from a section's header, which tells its kind. */
int target_parse_as(TargetKind kind, const char *text, char **ret, char **error);

/* The two parts of its section's header. */
const char *target_section_word(TargetKind kind);
const char *target_label(const char *target);

bool target_is_glob(const char *target);

/* Whether it is the name of one unit, which then need not run to be known. */
bool target_names_a_unit(const char *target);

/* Whether a glob matches a unit's name, or a container's with its prefix. No wildcard matches a slash. */
bool target_glob_matches(const char *glob, const char *name);

/* Slices come first, in tree order. For g_ptr_array_sort(). */
int compare_targets(const void *a, const void *b);
