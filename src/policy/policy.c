#include "policy/policy.h"

#include "config/names.h"
#include "config/value.h"

static int compare_by_key(const void *a, const void *b) {
    return (int)(*(const Setting *const *)a)->key - (int)(*(const Setting *const *)b)->key;
}

static int compare_in_tree_order(const void *a, const void *b) {
    return compare_slice_names(&(*(const Section *const *)a)->name, &(*(const Section *const *)b)->name);
}

/* Whether merging would leave it as it is, were it the only section of its slice. Services can move away. */
static bool is_settled(const Section *section) {
    const Setting *previous = NULL;

    FOREACH (const Setting, setting, section->settings) {
        if (setting->unset || setting->key == KEY_UNITS || (previous && previous->key >= setting->key))
            return false;
        previous = setting;
    }
    return true;
}

static void put_all(Section *merged, const Section *section) {
    FOREACH (const Setting, setting, section->settings)
        settings_put(merged->settings, setting);
}

/* Most slices have one section, which the policy shares with the config. `own` holds the copies, which may change. */
static void merge_slice(Policy *policy, GHashTable *own, const Section *section) {
    Section *merged = g_hash_table_lookup(policy->slices, section->name);

    if (!merged && is_settled(section)) {
        g_hash_table_insert(policy->slices, section->name, section_ref(section));
        return;
    }
    if (!merged || !g_hash_table_contains(own, merged)) {
        const Section *shared = merged;
        merged = section_new(SECTION_SLICE, section->name, shared ? shared->origin : section->origin);
        if (shared)
            put_all(merged, shared);
        g_hash_table_replace(policy->slices, merged->name, merged);
        g_hash_table_add(own, merged);
    }
    put_all(merged, section);
}

/* A service lives in one slice: the highest layer decides, and a tie is a contradiction. */
static void settle_services(Policy *policy, GHashTable *own) {
    g_autoptr(GHashTable) homes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) winners = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new(), losers = settings_new();

    FOREACH_VALUE (const Section, slice, own)
        if (settings_find(slice->settings, KEY_UNITS))
            g_ptr_array_add(names, slice->name);
    g_ptr_array_sort(names, compare_slice_names);

    for (int layer = N_LAYERS - 1; layer >= 0; layer--)
        FOREACH (const char, name, names)
            FOREACH (Setting, setting, policy_slice_settings(policy, name)) {
                if (setting->key != KEY_UNITS || (int)setting->origin.layer != layer)
                    continue;

                const Setting *winner = g_hash_table_lookup(winners, setting->item);
                if (!winner) {
                    g_hash_table_insert(winners, setting->item, setting);
                    g_hash_table_insert(homes, setting->item, (char *)name);
                    continue;
                }
                g_ptr_array_add(losers, setting_ref(setting));
                if (winner->origin.layer != setting->origin.layer)
                    continue;
                g_autofree char *first = origin_format(winner->origin), *second = origin_format(setting->origin);
                findings_add(policy->conflicts, SEVERITY_ERROR, "conflict", name, "%s is in both %s (%s) and %s (%s)",
                             setting->item, (const char *)g_hash_table_lookup(homes, setting->item), first, name,
                             second);
            }

    FOREACH (Setting, loser, losers)
        FOREACH_VALUE (Section, slice, own)
            g_ptr_array_remove(slice->settings, loser);
}

static gboolean has_no_settings(void *name, void *section, void *data) {
    return ((Section *)section)->settings->len == 0;
}

Policy *policy_merge(const Config *config) {
    g_autoptr(GHashTable) own = g_hash_table_new(NULL, NULL);
    Policy *policy = g_new(Policy, 1);
    policy->slices = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, section_unref);
    policy->disks = sections_new();
    policy->conflicts = findings_new();

    for (Layer layer = 0; layer < N_LAYERS; layer++)
        FOREACH (const Section, section, config->layers[layer]) {
            if (section->type == SECTION_SLICE)
                merge_slice(policy, own, section);
            else
                g_ptr_array_add(policy->disks, section_ref(section));
        }

    FOREACH_VALUE (Section, slice, own) {
        settings_drop_unset(slice->settings);
        g_ptr_array_sort(slice->settings, compare_by_key); /* stable */
    }
    settle_services(policy, own);
    g_hash_table_foreach_remove(policy->slices, has_no_settings, NULL);

    policy->in_order = g_ptr_array_sized_new(g_hash_table_size(policy->slices));
    FOREACH_VALUE (Section, slice, policy->slices)
        g_ptr_array_add(policy->in_order, slice);
    g_ptr_array_sort(policy->in_order, compare_in_tree_order);
    return policy;
}

void policy_free(Policy *policy) {
    if (!policy)
        return;
    g_ptr_array_unref(policy->in_order);
    g_hash_table_unref(policy->slices);
    g_ptr_array_unref(policy->disks);
    g_ptr_array_unref(policy->conflicts);
    g_free(policy);
}

const GPtrArray *policy_slice_settings(const Policy *policy, const char *slice) {
    const Section *section = policy ? g_hash_table_lookup(policy->slices, slice) : NULL;
    return section ? section->settings : NULL;
}

GHashTable *policy_paths(const Policy *policy) {
    GHashTable *paths = g_hash_table_new(g_str_hash, g_str_equal);

    FOREACH_VALUE (const Section, slice, policy->slices)
        FOREACH (const Setting, setting, slice->settings)
            if (keys[setting->key].per_device)
                g_hash_table_add(paths, setting->item);
    return paths;
}

char *policy_print(const Policy *policy) {
    g_autoptr(GPtrArray) sections = sections_new();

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
