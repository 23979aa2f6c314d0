#include "config/merge.h"

#include "base/finding.h"
#include "config/section.h"
#include "config/target.h"

static int compare_by_key(const void *a, const void *b) {
    return (int)(*(const Setting *const *)a)->key - (int)(*(const Setting *const *)b)->key;
}

void settings_sort(GPtrArray *settings) {
    g_ptr_array_sort(settings, compare_by_key); /* stable */
}

static int compare_by_rank(const void *a, const void *b) {
    const Setting *x = *(const Setting *const *)a, *y = *(const Setting *const *)b;

    return setting_outranks(x, y) - setting_outranks(y, x);
}

static void keep_winners(GPtrArray *settings) {
    settings_drop_replaced(settings);
    settings_drop_unset(settings);
    settings_sort(settings);
}

static int compare_in_tree_order(const void *a, const void *b) {
    return compare_targets(&(*(const Section *const *)a)->name, &(*(const Section *const *)b)->name);
}

static void merge_target(Policy *policy, const Section *section) {
    Section *merged = g_hash_table_lookup(policy->targets, section->name);

    if (!merged) {
        merged = section_new(SECTION_TARGET, section->name, section->origin);
        g_hash_table_insert(policy->targets, merged->name, merged);
    }
    settings_append(merged->settings, section->settings);

    unsigned index;
    if (g_ptr_array_find_with_equal_func(policy->globs, section->name, g_str_equal, &index))
        g_ptr_array_remove_index(policy->globs, index);
    if (target_is_glob(section->name))
        g_ptr_array_add(policy->globs, g_strdup(section->name));
}

typedef struct Home {
    const char *slice;
    const Setting *setting;
} Home;

static bool is_in_set(const Setting *setting, const void *set) {
    return g_hash_table_contains((GHashTable *)set, setting);
}

/* A service lives in one slice: the highest rank decides, and a tie is a contradiction. */
static void settle_services(Policy *policy) {
    g_autoptr(GHashTable) homes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GHashTable) losers = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) slices = g_ptr_array_new();

    FOREACH_VALUE (Section, slice, policy->targets)
        if (settings_find(slice->settings, KEY_UNITS))
            g_ptr_array_add(slices, slice);
    g_ptr_array_sort(slices, compare_in_tree_order);

    FOREACH (const Section, slice, slices)
        FOREACH (const Setting, setting, slice->settings) {
            const Home *home = setting->key == KEY_UNITS ? g_hash_table_lookup(homes, setting->item) : NULL;
            if (setting->key == KEY_UNITS && (!home || setting_outranks(setting, home->setting)))
                g_hash_table_replace(homes, setting->item, g_memdup2(&(Home){slice->name, setting}, sizeof(Home)));
        }

    FOREACH (const Section, slice, slices)
        FOREACH (Setting, setting, slice->settings) {
            const Home *home = setting->key == KEY_UNITS ? g_hash_table_lookup(homes, setting->item) : NULL;
            if (!home || home->setting == setting)
                continue;

            g_hash_table_add(losers, setting);
            if (setting_outranks(home->setting, setting))
                continue;
            g_autofree char *first = origin_format(home->setting->origin), *second = origin_format(setting->origin);
            finding_about(findings_add(policy->conflicts, REASON_CONFLICT, slice->name,
                                       "%s is in both %s (%s) and %s (%s)", setting->item, home->slice, first,
                                       slice->name, second),
                          KEY_BIT(KEY_UNITS), setting->item);
        }

    FOREACH (Section, slice, slices)
        settings_drop(slice->settings, is_in_set, losers);
}

static bool is_cost(const Setting *setting) {
    return (setting->key == KEY_COST_MODEL || setting->key == KEY_COST_QOS) && !setting->unset;
}

static bool is_left_out(const Setting *setting, const void *data) {
    const Section *section = data;
    const Setting *model = is_cost(setting) ? settings_find(section->settings, KEY_COST_MODEL) : NULL;

    /* A QoS fits one model, and a model one kind of disk. */
    return setting->refusal || (model && model->refusal) || (is_cost(setting) && !section_has_match(section));
}

static void report_left_out(const Section *section, GPtrArray *findings) {
    FOREACH (const Setting, setting, section->settings) {
        g_autofree char *origin = setting->refusal ? origin_format(setting->origin) : NULL;
        if (origin)
            finding_about(findings_add(findings, REASON_VALUE_SKIPPED,
                                       section->type == SECTION_TARGET ? section->name : NULL,
                                       "%s: %s= of %s is not applied: %s", origin, keys[setting->key].name,
                                       section->name, setting->refusal),
                          KEY_BIT(setting->key), setting->text);
    }
    if (section->type == SECTION_DISK && !section_has_match(section)) {
        g_autofree char *origin = origin_format(section->origin);
        Finding *finding =
            findings_add(findings, REASON_MATCHES_NO_DISK, NULL,
                         "[Disk %s] (%s) has no Match key, so its model and QoS go to no disk. Name the disk, as in "
                         "MatchPath=/dev/sdb, or add MatchPath=* for all.",
                         section->name, origin);
        finding_about(finding, 0, section->name);
    }
}

static Section *without_unsafe_values(const Section *section, GPtrArray *findings) {
    bool all_safe = true;

    FOREACH (const Setting, setting, section->settings)
        all_safe = all_safe && !is_left_out(setting, section);
    if (all_safe)
        return section_ref(section);

    report_left_out(section, findings);
    Section *safe = section_new(section->type, section->name, section->origin);
    settings_append(safe->settings, section->settings);
    settings_drop(safe->settings, is_left_out, section);
    return safe;
}

static gboolean has_no_settings(void *name, void *section, void *data) {
    return ((Section *)section)->settings->len == 0;
}

Policy *policy_merge(const Config *config) {
    Policy *policy = g_rc_box_new0(Policy);
    policy->targets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, section_unref);
    policy->given = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    policy->globs = g_ptr_array_new_with_free_func(g_free);
    policy->disks = sections_new();
    policy->general = settings_new();
    policy->conflicts = findings_new();

    for (Layer layer = 0; layer < N_LAYERS; layer++)
        FOREACH (const Section, stored, config->layers[layer]) {
            g_autoptr(Section) section = without_unsafe_values(stored, policy->conflicts);
            if (section->type == SECTION_TARGET)
                merge_target(policy, section);
            else if (section->type == SECTION_DISK)
                g_ptr_array_add(policy->disks, section_ref(section));
            else
                settings_append(policy->general, section->settings);
        }
    keep_winners(policy->general);

    FOREACH_VALUE (Section, slice, policy->targets) {
        GPtrArray *given = settings_new();
        settings_append(given, slice->settings);
        g_hash_table_insert(policy->given, g_strdup(slice->name), given);

        keep_winners(slice->settings);
    }
    settle_services(policy);
    g_hash_table_foreach_remove(policy->targets, has_no_settings, NULL);

    policy->in_order = g_ptr_array_sized_new(g_hash_table_size(policy->targets));
    FOREACH_VALUE (Section, slice, policy->targets)
        g_ptr_array_add(policy->in_order, slice);
    g_ptr_array_sort(policy->in_order, compare_in_tree_order);
    policy->slices = g_ptr_array_new();
    FOREACH (Section, target, policy->in_order)
        if (target_is_slice(target->name))
            g_ptr_array_add(policy->slices, target);
    return policy;
}

Policy *policy_ref(const Policy *policy) {
    return g_rc_box_acquire((Policy *)policy);
}

static void policy_clear(void *data) {
    Policy *policy = data;
    g_ptr_array_unref(policy->in_order);
    g_ptr_array_unref(policy->slices);
    g_ptr_array_unref(policy->globs);
    g_hash_table_unref(policy->targets);
    g_hash_table_unref(policy->given);
    g_ptr_array_unref(policy->disks);
    g_ptr_array_unref(policy->general);
    g_ptr_array_unref(policy->conflicts);
}

void policy_unref(Policy *policy) {
    if (policy)
        g_rc_box_release_full(policy, policy_clear);
}

const GPtrArray *policy_settings(const Policy *policy, const char *target) {
    const Section *section = policy ? g_hash_table_lookup(policy->targets, target) : NULL;
    return section ? section->settings : NULL;
}

bool policy_observes(const Policy *policy) {
    const Setting *mode = policy ? settings_find(policy->general, KEY_MODE) : NULL;

    return mode && mode->number == MODE_OBSERVE;
}

GPtrArray *policy_merge_targets(const Policy *policy, const GPtrArray *targets) {
    g_autoptr(GPtrArray) settings = settings_new();

    FOREACH (const char, target, targets)
        settings_append(settings, g_hash_table_lookup(policy->given, target));
    g_ptr_array_sort(settings, compare_by_rank);
    keep_winners(settings);
    return settings->len > 0 ? g_steal_pointer(&settings) : NULL;
}

const Setting *policy_setting_beneath(const Policy *policy, const char *target, const Setting *setting) {
    const GPtrArray *given = policy ? g_hash_table_lookup(policy->given, target) : NULL;
    const Setting *beneath = NULL;

    FOREACH (const Setting, other, given) {
        if (other == setting)
            break;
        if (setting_replaces(other, setting))
            beneath = other->unset ? NULL : other;
    }
    return beneath;
}

GPtrArray *policy_general_sections(const Policy *policy) {
    GPtrArray *sections = sections_new();
    Section *section = NULL;

    FOREACH (const Setting, setting, policy->general) {
        if (!section || section->type != key_section(setting->key))
            g_ptr_array_add(sections, section = section_new(key_section(setting->key), "", setting->origin));
        g_ptr_array_add(section->settings, setting_ref(setting));
    }
    return sections;
}

char *policy_print(const Policy *policy) {
    g_autoptr(GPtrArray) sections = policy_general_sections(policy);

    FOREACH (const Section, slice, policy->in_order)
        g_ptr_array_add(sections, section_ref(slice));
    FOREACH (const Section, disk, policy->disks) {
        /* Saved as config, a class profile would outrank the hardware database. */
        if (disk->origin.layer == LAYER_DEFAULT)
            continue;
        Section *sorted = section_new(SECTION_DISK, disk->name, disk->origin);
        FOREACH (const Setting, setting, disk->settings)
            g_ptr_array_add(sorted->settings, setting_ref(setting));
        g_ptr_array_sort(sorted->settings, compare_by_key);
        g_ptr_array_add(sections, sorted);
    }
    return sections_print(sections, WITHOUT_EXPIRY);
}
