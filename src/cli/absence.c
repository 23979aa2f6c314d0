#include "cli/absence.h"

#include "base/bus-util.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/json.h"
#include "config/names.h"
#include "config/section.h"
#include "config/syntax.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "policy/load.h"
#include "unit/containers.h"
#include "unit/unit-files.h"

/* Debian's postgresql.service is one. It is there to start and stop the instances of postgresql@.service. */
static bool is_empty_shell(const char *service) {
    g_autofree char *path = service_find_file(service);
    g_autoptr(GPtrArray) lines = path ? unit_file_read(path, "Service") : NULL;
    bool has_command = false;

    FOREACH (const Line, line, lines)
        if (streq(line->name, "ExecStart")) {
            if (!streq(path_name(line->value), "true"))
                return false;
            has_command = true;
        } else if (string_in(line->name, STRINGS("ExecStartPre", "ExecStartPost")))
            return false;
    return has_command;
}

static bool is_instance(const char *name) {
    return target_kind(name) == TARGET_UNIT && strchr(name, '@') && !service_is_template(name);
}

/* An instance has no file. It shows by its drop-ins, or by a link through which it or its timer is wanted. */
static void add_services(GPtrArray *names, const char *directory) {
    g_autoptr(GPtrArray) entries = directory_list(directory);

    FOREACH (const char, entry, entries)
        if (text_matches_any(entry, STRINGS("*.wants", "*.requires"))) {
            g_autofree char *below = g_build_filename(directory, entry, NULL);
            add_services(names, below);
        } else if (g_str_has_suffix(entry, ".service"))
            g_ptr_array_add(names, g_strdup(entry));
        else if (text_matches_any(entry, STRINGS("*@?*.timer", "*@?*.path", "*@?*.socket", "*@?*.service.d"))) {
            g_autofree char *stem =
                g_strndup(entry, strlen(entry) - (g_str_has_suffix(entry, ".d") ? strlen(".d") : 0));
            g_ptr_array_add(names, g_strdup_printf("%.*s.service", (int)(strrchr(stem, '.') - stem), stem));
        }
}

static bool can_run(const char *service) {
    g_autofree char *path = service_find_file(service), *transient = g_build_filename(TRANSIENT_DIR, service, NULL);

    return path ? !unit_is_masked(path_name(path)) && !is_empty_shell(service) : file_exists(transient);
}

static GPtrArray *list_running(const Host *host) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) cgroups = cgroup_list(host->unit_root);

    FOREACH (const char, cgroup, cgroups) {
        const char *unit = cgroup_unit(cgroup);
        char *container = unit_is_container(unit) ? container_recall(unit) : NULL;
        if (container)
            g_ptr_array_add(names, container);
        if (cgroup_is_system_unit(cgroup) && target_kind(unit) == TARGET_UNIT)
            g_ptr_array_add(names, g_strdup(unit));
    }
    return names;
}

static void add_installed(GPtrArray *names) {
    g_autoptr(GPtrArray) services = g_ptr_array_new_with_free_func(g_free);

    FOREACH_STRING (directory, unit_directories)
        add_services(services, directory);
    add_services(services, TRANSIENT_DIR);
    FOREACH (const char, service, services)
        if (can_run(service))
            g_ptr_array_add(names, g_strdup(service));
}

/* The name without its instance, version and suffix: "postgresql" for postgresql@17-main and for postgresql-16. */
static char *family_of(const char *name) {
    size_t length = target_kind(name) == TARGET_UNIT ? (size_t)(strrchr(name, '.') - name) : strlen(name);

    length = MIN(length, strcspn(name, "@"));
    while (length > 1 && strchr(G_CSET_DIGITS ".-", name[length - 1]))
        length--;
    return g_strndup(name, length);
}

static bool are_kin(const char *a, const char *b) {
    g_autofree char *first = family_of(a), *second = family_of(b);

    return streq(first, second) && target_kind(a) == target_kind(b);
}

/* The first of its family that is no template, and the template; or else a name that it just misses. */
static char *guess_meaning(const char *name, const GPtrArray *candidates) {
    const char *unit = NULL, *template = NULL;
    /* The prefix and the suffix would make any short name look like a near miss. */
    g_autoptr(GPtrArray) stems = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *stem = family_of(target_label(name));

    FOREACH (const char, candidate, candidates) {
        const char **kin = service_is_template(candidate) ? &template : &unit;
        if (!*kin && are_kin(name, candidate))
            *kin = candidate;
        g_ptr_array_add(stems, target_kind(name) == target_kind(candidate) ? family_of(target_label(candidate))
                                                                           : g_strdup(stem));
    }
    if (unit && template)
        return g_strdup_printf(_("%s, or %s for all instances"), unit, template);
    if (unit || template)
        return g_strdup(unit ? unit : template);

    const char *nearest = text_nearest(stem, stems);
    unsigned index;
    return g_ptr_array_find(stems, nearest, &index) ? g_strdup(candidates->pdata[index]) : NULL;
}

static bool stands_for_any(const char *target, const GPtrArray *names) {
    FOREACH (const char, name, names) {
        g_autofree char *template = is_instance(name) ? service_template(name) : NULL;
        if (streq(target, template) || target_glob_matches(target, name))
            return true;
    }
    return false;
}

/* For a target whose own name is not among those that are present. */
static bool is_plausible(const char *target, const GPtrArray *present) {
    bool is_service = g_str_has_suffix(target, ".service") && target_kind(target) == TARGET_UNIT;

    /* Scopes and containers come and go without a file, and a glob for them is meant for those to come. */
    if (target_is_glob(target))
        return !is_service;

    g_autofree char *name = is_service ? service_canonical_name(target) : g_strdup(target);
    if (strings_contain(present, name))
        return true;
    if (!is_instance(name))
        return target_is_tenant(name) && container_exists(name);

    /* Any instance can be started. One that nothing points to is a slip only where there are others, or where a shell
     * starts all that there are. */
    g_autofree char *shell = g_strdup_printf("%.*s.service", (int)strcspn(name, "@"), name);
    FOREACH (const char, other, present)
        if (is_instance(other) && are_kin(name, other))
            return false;
    return can_run(name) && !is_empty_shell(shell);
}

static char *describe_absence(const char *target) {
    bool is_service = target_is_service(target);

    if (is_service && unit_is_masked(target))
        return g_strdup_printf(_("%s is masked"), target);
    if (is_service && is_empty_shell(target))
        return g_strdup_printf(_("%s is an empty shell that runs no program of its own"), target);
    return g_strdup_printf(_("There is no %s"), target);
}

/* Returns the target if it is absent, and then also what is present, with what runs first. */
static char *find_absent(const char *name, Host *host, GPtrArray **ret_present) {
    g_autofree char *target = NULL;

    if (target_parse(name, &target, NULL) < 0 || target_is_slice(target))
        return NULL;
    host_probe(host);
    *ret_present = list_running(host);
    /* This reads no disk, which the very cap that is about to be lifted may have stalled. */
    if (stands_for_any(target, *ret_present))
        return NULL;
    add_installed(*ret_present);
    return stands_for_any(target, *ret_present) || is_plausible(target, *ret_present) ? NULL : g_steal_pointer(&target);
}

static void complain(const char *target, const char *meant) {
    g_autofree char *absence = describe_absence(target);

    if (meant)
        log_error("%s; did you mean %s? Nothing was changed.", absence, meant);
    else
        log_error("%s. Nothing was changed.", absence);
}

bool complain_of_absence(const char *name, bool offers_force) {
    g_auto(Host) host = {0};
    g_autoptr(GPtrArray) present = NULL;
    g_autofree char *target = find_absent(name, &host, &present);
    if (!target)
        return false;

    g_autofree char *meant = guess_meaning(target, present);
    complain(target, meant);
    if (offers_force)
        log_error("Add --force to store this for one that comes later.");
    json_name_error(offers_force ? SLICED_ERROR("NeedsForce") : SLICED_ERROR("NoSuchSlice"));
    return true;
}

bool complain_of_stray_reset(const char *name) {
    g_auto(Host) host = {0};
    g_autoptr(GPtrArray) present = NULL;
    g_autofree char *target = find_absent(name, &host, &present);
    if (!target)
        return false;

    g_autoptr(Policy) policy = policy_load_quietly(&host);
    g_autoptr(GHashTable) named = string_set_new();
    sections_list_services(policy_targets(policy), named);
    FOREACH (const Section, section, policy_targets(policy))
        string_set_add(named, section->name);

    g_autoptr(GPtrArray) names = sorted_keys(named);
    g_autofree char *meant = g_hash_table_contains(named, target) ? NULL : guess_meaning(target, names);
    if (!meant)
        return false;
    complain(target, meant);
    json_name_error(SLICED_ERROR("InvalidName"));
    return true;
}
