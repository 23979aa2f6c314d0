#include "unit/placement.h"

#include "base/change.h"
#include "base/finding.h"
#include "base/text.h"
#include "config/names.h"
#include "config/section.h"
#include "config/value.h"
#include "unit/enablement.h"
#include "unit/unit-files.h"

#define ASSIGNMENTS_FILE RUNTIME_DIR "/assignments.conf"

static void assignment_free(void *pointer) {
    Assignment *assignment = pointer;
    g_free(assignment->service);
    g_free(assignment->slice);
    setting_unref(assignment->source);
    g_free(assignment);
}

static void assign(GHashTable *assignments, const char *service, const char *slice, const Setting *setting,
                   GPtrArray *findings) {
    const Assignment *other = g_hash_table_lookup(assignments, service);

    if (other && !setting_outranks(other->source, setting) && !setting_outranks(setting, other->source) &&
        !streq(other->slice, slice) && findings) {
        g_autofree char *first = setting_describe(other->source), *second = setting_describe(setting);
        finding_about(findings_add(findings, REASON_CONFLICT, slice, "%s is in both %s, by %s, and %s, by %s", service,
                                   other->slice, first, slice, second),
                      KEY_BIT(KEY_UNITS), service);
    }
    if (other && !setting_outranks(setting, other->source))
        return;

    Assignment *assignment = g_new(Assignment, 1);
    *assignment = (Assignment){g_strdup(service), g_strdup(slice), setting_ref(setting)};
    g_hash_table_replace(assignments, assignment->service, assignment);
}

char *placement_describe_obstacle(const Catalog *catalog, const char *slice) {
    g_autofree char *masked = g_strdup(slice);

    /* A service requires its slice, and each slice the one above it. */
    while (masked && !text_has_word(catalog->masked_slices, masked))
        replace_string(&masked, slice_parent(masked));
    return masked ? g_strdup_printf(_("%s is masked, and no service could start in it; run \"systemctl unmask %s\""),
                                    masked, masked)
                  : NULL;
}

static void check_slice(const Section *slice, const Catalog *catalog, GPtrArray *findings) {
    g_autofree char *obstacle = placement_describe_obstacle(catalog, slice->name);

    if (obstacle && settings_find(slice->settings, KEY_UNITS))
        findings_add(findings, REASON_SLICE_MASKED, slice->name, "%s: its services are not placed: %s", slice->name,
                     obstacle);
}

GHashTable *assignments_from_policy(const Policy *policy, const Catalog *catalog, GPtrArray *findings) {
    GHashTable *assignments = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, assignment_free);

    FOREACH (const Section, slice, policy_slices(policy))
        FOREACH (const Setting, setting, slice->settings)
            if (setting->key == KEY_UNITS)
                assign(assignments, catalog_name(catalog, setting->item), slice->name, setting, findings);
    FOREACH (const Section, slice, findings ? policy_slices(policy) : NULL)
        check_slice(slice, catalog, findings);
    return assignments;
}

int assignments_save(const Policy *policy, GHashTable *assignments, char **error) {
    g_autoptr(GPtrArray) services = sorted_keys(assignments);
    g_autoptr(GString) text = g_string_new("# sliced, format 1: the assignments in force, for the generator.\n");

    if (policy_observes(policy))
        g_string_append(text, "[Host]\nMode=observe\n");
    FOREACH (const char, service, services) {
        const Assignment *assignment = g_hash_table_lookup(assignments, service);
        g_string_append_printf(text, "[Slice %s]\nUnits=%s\n", assignment->slice, service);
    }
    int r = file_update(ASSIGNMENTS_FILE, text->str);
    return r < 0 ? fail(error, r, "Cannot write %s: %s", ASSIGNMENTS_FILE, g_strerror(-r)) : 0;
}

Policy *assignments_load(void) {
    g_autoptr(GPtrArray) sections = sections_new(), findings = findings_new();
    g_autofree char *bytes = NULL;
    size_t size;

    if (file_read(ASSIGNMENTS_FILE, &bytes, &size) < 0 ||
        !sections_parse(sections, bytes, size, ASSIGNMENTS_FILE, LAYER_RUNTIME, findings))
        return NULL;
    return policy_merge(&(Config){.layers[LAYER_RUNTIME] = sections});
}

void assignments_forget(void) {
    file_remove(ASSIGNMENTS_FILE);
}

char *placement_list_self_placed(GHashTable *assignments, const Catalog *catalog) {
    g_autoptr(GPtrArray) services = sorted_keys(assignments), listed = g_ptr_array_new();

    FOREACH (char, service, services) {
        const ServiceFile *file = catalog_find(catalog, service);
        /* In the middle of a daemon-reload the file is gone, and what the list said before still holds. */
        if (file->path ? file->slice && g_str_has_prefix(file->path, GENERATOR_DIR)
                       : text_has_word(catalog->self_placed, service))
            g_ptr_array_add(listed, service);
    }
    return text_join(listed, "\n");
}

GHashTable *placement_once_enabled(GHashTable *assignments, const Catalog *catalog) {
    GHashTable *placement = string_table_new();

    /* Our drop-in sorts first, so other drop-ins win over it. It would win over the unit file, so we write none for a
     * service whose unit file names a slice. */
    FOREACH_VALUE (const Assignment, assignment, assignments) {
        g_autofree char *obstacle = placement_describe_obstacle(catalog, assignment->slice);
        if (!obstacle && !catalog_find(catalog, assignment->service)->slice &&
            !text_has_word(catalog->self_placed, assignment->service))
            g_hash_table_insert(placement, g_strdup(assignment->service), g_strdup(assignment->slice));
    }
    return placement;
}

GHashTable *placement_wanted(const Policy *policy, GHashTable *assignments, const Catalog *catalog) {
    return catalog->enablement && !policy_observes(policy) && !released_flag_holds(catalog->enablement)
               ? placement_once_enabled(assignments, catalog)
               : string_table_new();
}

GHashTable *placement_generated(void) {
    GHashTable *placement = string_table_new();
    g_autoptr(GPtrArray) names = directory_list(GENERATOR_DIR);

    FOREACH (const char, name, names) {
        if (!g_str_has_suffix(name, ".service.d"))
            continue;
        g_autofree char *path = g_build_filename(GENERATOR_DIR, name, DROP_IN_NAME, NULL);
        char *slice = unit_file_slice(path);
        if (slice)
            g_hash_table_insert(placement, g_strndup(name, strlen(name) - strlen(".d")), slice);
    }
    return placement;
}

/* The services on which two placements differ. Their names stay the placements'. */
static GPtrArray *list_differing(GHashTable *from, GHashTable *to) {
    g_autoptr(GPtrArray) after = sorted_keys(to), before = sorted_keys(from);
    GPtrArray *services = g_ptr_array_new();

    FOREACH (char, service, after)
        if (!streq(g_hash_table_lookup(from, service), g_hash_table_lookup(to, service)))
            g_ptr_array_add(services, service);
    FOREACH (char, service, before)
        if (!g_hash_table_contains(to, service))
            g_ptr_array_add(services, service);
    return services;
}

bool placement_is_out_of_date(const Policy *policy, GHashTable *assignments, const Catalog *catalog) {
    g_autoptr(GHashTable) wanted = placement_wanted(policy, assignments, catalog), generated = placement_generated();
    g_autoptr(GPtrArray) differing = list_differing(generated, wanted);

    return differing->len > 0;
}

int placement_write(GHashTable *placement, const char *directory, char **error) {
    g_autoptr(GPtrArray) services = sorted_keys(placement);
    int result = 0;

    FOREACH (const char, service, services) {
        g_autofree char *path = g_strconcat(directory, "/", service, ".d/" DROP_IN_NAME, NULL);
        g_autofree char *text = g_strconcat("# Generated by sliced-generator from Units=; see sliced.conf(5).\n"
                                            "[Service]\nSlice=",
                                            g_hash_table_lookup(placement, service), "\n", NULL);
        int r = file_replace(path, text);
        if (r < 0)
            result = fail(error, r, "Cannot write %s: %s", path, g_strerror(-r));
    }
    return result;
}

void placement_list_changes(GHashTable *from, GHashTable *to, const Catalog *catalog, GPtrArray *changes) {
    g_autoptr(GPtrArray) services = list_differing(from, to);

    FOREACH (const char, service, services)
        if (catalog_find(catalog, service)->path)
            changes_add(changes, service, "Slice", g_hash_table_lookup(from, service),
                        g_hash_table_lookup(to, service));
}
