#include "unit/placement.h"

#include "base/finding.h"
#include "base/state.h"
#include "base/text.h"
#include "config/section.h"
#include "config/value.h"
#include "unit/enablement.h"
#include "unit/unit-files.h"

#define ASSIGNMENTS_FILE RUNTIME_DIR "/assignments.conf"
#define SELF_PLACED_FILE STATE_DIR "/self-placed"

static void assignment_free(void *pointer) {
    Assignment *assignment = pointer;
    g_free(assignment->service);
    g_free(assignment->slice);
    setting_unref(assignment->source);
    g_free(assignment);
}

static void assign(GHashTable *assignments, const char *slice, const Setting *setting, GPtrArray *findings) {
    g_autofree char *service = service_canonical_name(setting->item);
    const Assignment *other = g_hash_table_lookup(assignments, service);

    if (other && !setting_outranks(other->source, setting) && !setting_outranks(setting, other->source) &&
        !streq(other->slice, slice) && findings) {
        g_autofree char *first = setting_describe(other->source), *second = setting_describe(setting);
        findings_add(findings, SEVERITY_ERROR, "conflict", slice, "%s is in both %s, by %s, and %s, by %s", service,
                     other->slice, first, slice, second);
    }
    if (other && !setting_outranks(setting, other->source))
        return;

    Assignment *assignment = g_new(Assignment, 1);
    *assignment = (Assignment){g_steal_pointer(&service), g_strdup(slice), setting_ref(setting)};
    g_hash_table_replace(assignments, assignment->service, assignment);
}

GHashTable *assignments_from_policy(const Policy *policy, GPtrArray *findings) {
    GHashTable *assignments = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, assignment_free);

    FOREACH (const Section, slice, policy_slices(policy))
        FOREACH (const Setting, setting, slice->settings)
            if (setting->key == KEY_UNITS)
                assign(assignments, slice->name, setting, findings);
    return assignments;
}

int assignments_save(const Policy *policy, char **error) {
    g_autoptr(GHashTable) assignments = assignments_from_policy(policy, NULL);
    g_autoptr(GPtrArray) services = sorted_keys(assignments);
    g_autoptr(GString) text = g_string_new("# sliced, format 1: the assignments in force, for the generator.\n");
    g_autofree char *old = NULL;

    FOREACH (const char, service, services) {
        const Assignment *assignment = g_hash_table_lookup(assignments, service);
        g_string_append_printf(text, "[Slice %s]\nUnits=%s\n", assignment->slice, service);
    }
    if (file_read(ASSIGNMENTS_FILE, &old, NULL) >= 0 && streq(old, text->str))
        return 0;

    int r = file_replace(ASSIGNMENTS_FILE, text->str, VOLATILE);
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

static GHashTable *placement_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

bool placement_note_generated_units(GHashTable *assignments) {
    g_autofree char *old = attribute_read(SELF_PLACED_FILE, NULL);
    g_autoptr(GPtrArray) services = sorted_keys(assignments), listed = g_ptr_array_new();

    FOREACH (char, service, services) {
        g_autofree char *file = service_find_file(service), *chosen = file ? unit_file_slice(file) : NULL;
        /* In the middle of a daemon-reload, the file is gone. */
        if (file ? chosen && g_str_has_prefix(file, GENERATOR_DIR) : text_has_word(old, service))
            g_ptr_array_add(listed, service);
    }

    g_autofree char *list = text_join(listed, "\n");
    return !streq(list, old ? old : "") && file_replace(SELF_PLACED_FILE, list, DURABLE) >= 0;
}

GHashTable *placement_once_enabled(GHashTable *assignments) {
    g_autofree char *self_placed = attribute_read(SELF_PLACED_FILE, NULL);
    GHashTable *placement = placement_new();

    /* Our name sorts before other drop-ins, which therefore win. A unit file would lose, so we stay away. */
    FOREACH_VALUE (const Assignment, assignment, assignments) {
        g_autofree char *file = service_find_file(assignment->service);
        g_autofree char *chosen = file ? unit_file_slice(file) : NULL;
        if (!chosen && !text_has_word(self_placed, assignment->service))
            g_hash_table_insert(placement, g_strdup(assignment->service), g_strdup(assignment->slice));
    }
    return placement;
}

GHashTable *placement_wanted(GHashTable *assignments) {
    return !released_flag_is_set() && sliced_is_enabled() ? placement_once_enabled(assignments) : placement_new();
}

GHashTable *placement_generated(void) {
    GHashTable *placement = placement_new();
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

bool placement_is_out_of_date(GHashTable *assignments) {
    g_autoptr(GHashTable) wanted = placement_wanted(assignments), generated = placement_generated();
    return placement_compare(generated, wanted, NULL);
}

int placement_write(GHashTable *placement, const char *directory, char **error) {
    g_autoptr(GPtrArray) services = sorted_keys(placement);
    int result = 0;

    FOREACH (const char, service, services) {
        g_autofree char *path = g_strconcat(directory, "/", service, ".d/" DROP_IN_NAME, NULL);
        g_autofree char *text = g_strconcat("# Generated by sliced-generator from Units=; see sliced.conf(5).\n"
                                            "[Service]\nSlice=",
                                            g_hash_table_lookup(placement, service), "\n", NULL);
        int r = file_replace(path, text, VOLATILE);
        if (r < 0)
            result = fail(error, r, "Cannot write %s: %s", path, g_strerror(-r));
    }
    return result;
}

bool placement_compare(GHashTable *from, GHashTable *to, GPtrArray *changes) {
    g_autoptr(GPtrArray) services = sorted_keys(to), before = sorted_keys(from);
    bool differ = false;

    FOREACH (char, service, before)
        if (!g_hash_table_contains(to, service))
            g_ptr_array_add(services, service);
    FOREACH (const char, service, services) {
        const char *old = g_hash_table_lookup(from, service), *new = g_hash_table_lookup(to, service);
        if (streq(old, new))
            continue;
        differ = true;
        g_autofree char *file = changes ? service_find_file(service) : NULL;
        if (file)
            changes_add(changes, service, "Slice", old, new);
    }
    return differ;
}
