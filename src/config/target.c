#include "config/target.h"

#include <fnmatch.h>

#include "config/names.h"

#define WILDCARDS "*?[]!"
#define CONTAINER_ALPHABET G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-/" WILDCARDS
/* A namespace, a pod and a container of Kubernetes. */
#define CONTAINER_NAME_MAX (63 + 1 + 253 + 1 + 63)

static bool ends_in(const char *text, const char *suffix) {
    const char *dot = strrchr(text, '.');

    return dot && strcaseeq(dot, suffix);
}

TargetKind target_kind(const char *target) {
    if (ends_in(target, ".slice") || strcaseeq(target, INIT_SCOPE))
        return TARGET_SLICE;
    if (g_str_has_prefix(target, CONTAINER_PREFIX))
        return TARGET_CONTAINER;
    /* A unit's name may begin with "vm:" too. */
    if (ends_in(target, ".service") || ends_in(target, ".scope") || unit_is_lxc(target))
        return TARGET_UNIT;
    return g_str_has_prefix(target, VM_PREFIX) ? TARGET_VM : TARGET_SLICE;
}

static int parse_unit(const char *text, char **ret, char **error) {
    const char *suffix = ends_in(text, ".scope") ? ".scope" : ".service";
    g_autofree char *stem = NULL;

    if (strcaseeq(text, INIT_SCOPE))
        return slice_name_parse(text, ret, error);
    if (ends_in(text, ".slice") || g_str_has_prefix(text, CONTAINER_PREFIX))
        return fail(error, -EINVAL, "\"%.80s\" belongs in a [%s] section", text,
                    target_section_word(target_kind(text)));

    int r = unit_name_take_stem(text, suffix, UNIT_ALPHABET "@" WILDCARDS, &stem, error);
    if (r < 0)
        return r;
    if (*stem == '@')
        return fail(error, -EINVAL, "\"%s\" is not a valid service name", text);
    *ret = g_strconcat(stem, suffix, NULL);
    return 0;
}

static const char *prefix_of(TargetKind kind) {
    return kind == TARGET_CONTAINER ? CONTAINER_PREFIX : kind == TARGET_VM ? VM_PREFIX : "";
}

static int parse_tenant(TargetKind kind, const char *text, char **ret, char **error) {
    const char *name = text + (g_str_has_prefix(text, prefix_of(kind)) ? strlen(prefix_of(kind)) : 0);

    /* "docker inspect" puts a slash first. */
    name += *name == '/';
    if (!*name || name[strspn(name, CONTAINER_ALPHABET)] || strlen(name) > CONTAINER_NAME_MAX)
        return fail(
            error, -EINVAL,
            kind == TARGET_VM
                ? N_("\"%.80s\" is not a valid name of a virtual machine: use up to %d letters, digits and \"_.-/\"")
                : N_("\"%.80s\" is not a valid container name: use up to %d letters, digits and \"_.-/\""),
            text, CONTAINER_NAME_MAX);

    g_autofree char *target = g_strconcat(prefix_of(kind), name, NULL);
    if (target_kind(target) != kind)
        return fail(error, -EINVAL, "\"%.80s\" belongs in a [%s] section", name,
                    target_section_word(target_kind(target)));
    *ret = g_steal_pointer(&target);
    return 0;
}

int target_parse_as(TargetKind kind, const char *text, char **ret, char **error) {
    if (kind == TARGET_SLICE && (ends_in(text, ".service") || ends_in(text, ".scope")) && !strcaseeq(text, INIT_SCOPE))
        return fail(error, -EINVAL, "\"%.80s\" belongs in a [%s] section", text, target_section_word(TARGET_UNIT));
    if (kind == TARGET_SLICE)
        return slice_name_parse(text, ret, error);
    return kind == TARGET_UNIT ? parse_unit(text, ret, error) : parse_tenant(kind, text, ret, error);
}

int target_parse(const char *text, char **ret, char **error) {
    return target_parse_as(target_kind(text), text, ret, error);
}

const char *target_section_word(TargetKind kind) {
    static const char *const words[] = {"Slice", "Unit", "Container", "VM"};

    return words[kind];
}

const char *target_label(const char *target) {
    return target + strlen(prefix_of(target_kind(target)));
}

bool target_is_glob(const char *target) {
    return strpbrk(target, WILDCARDS) != NULL;
}

bool target_names_a_unit(const char *target) {
    return !target_is_tenant(target) && !target_is_glob(target) && !service_is_template(target);
}

bool target_glob_matches(const char *glob, const char *name) {
    return target_kind(glob) == target_kind(name) && fnmatch(glob, name, FNM_NOESCAPE | FNM_PATHNAME) == 0;
}

int compare_targets(const void *a, const void *b) {
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    TargetKind first = target_kind(x), second = target_kind(y);

    if (first != second)
        return (int)first - (int)second;
    return first == TARGET_SLICE ? compare_slice_names(a, b) : strcmp(x, y);
}
