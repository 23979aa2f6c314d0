#include "policy/binding.h"

#include "base/change.h"
#include "config/names.h"
#include "config/section.h"
#include "config/target.h"
#include "config/value.h"
#include "host/cgroup-tree.h"
#include "policy/load.h"
#include "policy/protect.h"
#include "unit/containers.h"
#include "unit/record.h"

struct Bindings {
    const Host *host;
    const Roster *roster;
    const Catalog *catalog;
    Roster *own_roster;
    Catalog *own_catalog;
    Policy *policy;

    GHashTable *aliases;   /* a service -> the targets that are other names of it */
    GHashTable *protected; /* the residents that have Protect=yes, as a set */
    GHashTable *sizes;     /* a protected unit -> its Sizes */
    GHashTable *derived;   /* a unit -> the settings that Protect= brings about */
    GPtrArray *claims;
    GHashTable *cpu_weights;
};

static GHashTable *table_of_arrays(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
}

Bindings *bindings_new(const Host *host, const Roster *roster, const Catalog *catalog) {
    Bindings bindings = {host,
                         roster,
                         catalog,
                         .aliases = table_of_arrays(),
                         .protected = string_set_new(),
                         .sizes = string_table_new(),
                         .derived = table_of_arrays(),
                         .cpu_weights = string_table_new()};

    return g_memdup2(&bindings, sizeof bindings);
}

void bindings_free(Bindings *bindings) {
    g_clear_pointer(&bindings->own_roster, g_hash_table_unref);
    g_clear_pointer(&bindings->own_catalog, catalog_free);
    policy_unref(bindings->policy);
    g_hash_table_unref(bindings->aliases);
    g_hash_table_unref(bindings->protected);
    g_hash_table_unref(bindings->sizes);
    g_hash_table_unref(bindings->derived);
    g_clear_pointer(&bindings->claims, g_ptr_array_unref);
    g_hash_table_unref(bindings->cpu_weights);
    g_free(bindings);
}

const Policy *bindings_policy(const Bindings *bindings) {
    return bindings->policy;
}

const Roster *bindings_roster(const Bindings *bindings) {
    return bindings->roster;
}

static void add_if_given(const Bindings *bindings, const char *name, GPtrArray *targets) {
    if (!name)
        return;
    FOREACH (const char, alias, g_hash_table_lookup(bindings->aliases, name))
        g_ptr_array_add(targets, g_strdup(alias));
    if (g_hash_table_contains(bindings->policy->given, name))
        g_ptr_array_add(targets, g_strdup(name));
}

static bool glob_matches(const char *glob, const char *unit, const char *container) {
    return target_glob_matches(glob, unit) || (container && target_glob_matches(glob, container));
}

static char *template_of(const char *unit) {
    return unit_type_of(unit) == UNIT_SERVICE ? service_template(unit) : NULL;
}

GPtrArray *bindings_targets_of(const Bindings *bindings, const char *unit) {
    GPtrArray *targets = g_ptr_array_new_with_free_func(g_free);
    const Resident *resident = roster_find(bindings->roster, unit);
    const char *container = resident ? resident->container : NULL;
    g_autofree char *template = template_of(unit);

    if (!bindings->policy)
        return targets;
    FOREACH (const char, glob, bindings->policy->globs)
        if (glob_matches(glob, unit, container))
            g_ptr_array_add(targets, g_strdup(glob));
    FOREACH_STRING (name, STRINGS(template ? template : "", container ? container : "", unit))
        add_if_given(bindings, name, targets);
    return targets;
}

GPtrArray *bindings_units_of(const Bindings *bindings, const char *target) {
    GPtrArray *units = g_ptr_array_new_with_free_func(g_free);
    const char *name = catalog_name(bindings->catalog, target);
    bool glob = target_is_glob(name);

    if (target_names_a_unit(name)) {
        g_ptr_array_add(units, g_strdup(name));
        return units;
    }
    FOREACH_VALUE (const Resident, resident, (Roster *)bindings->roster) {
        g_autofree char *template = template_of(resident->unit);
        if (glob ? glob_matches(name, resident->unit, resident->container)
                 : streq(name, template) || streq(name, resident->container))
            g_ptr_array_add(units, g_strdup(resident->unit));
    }
    g_ptr_array_sort(units, compare_strings);
    return units;
}

bool bindings_name_unit(const Bindings *bindings, const char *unit) {
    return policy_settings(bindings->policy, unit) || g_hash_table_contains(bindings->aliases, unit);
}

static GPtrArray *given_settings(const Bindings *bindings, const char *unit) {
    g_autoptr(GPtrArray) targets = bindings_targets_of(bindings, unit);

    /* Only in the policy's own list has each service been given to one slice. */
    if (targets->len == 1) {
        GPtrArray *settings = (GPtrArray *)policy_settings(bindings->policy, targets->pdata[0]);
        return settings ? g_ptr_array_ref(settings) : NULL;
    }
    return policy_merge_targets(bindings->policy, targets);
}

GPtrArray *bindings_settings(const Bindings *bindings, const char *unit) {
    g_autoptr(GPtrArray) given = given_settings(bindings, unit);
    const GPtrArray *derived = g_hash_table_lookup(bindings->derived, unit);

    if (!derived)
        return g_steal_pointer(&given);

    GPtrArray *settings = settings_new();
    settings_append(settings, given);
    FOREACH (const Setting, setting, derived) {
        const Setting *other = settings_find(given, setting->key);
        if (!other || other->origin.layer == LAYER_DEFAULT)
            settings_put(settings, setting);
    }
    settings_sort(settings);
    return settings;
}

void bindings_list_units(const Bindings *bindings, GHashTable *units) {
    g_autoptr(GPtrArray) derived = sorted_keys(bindings->derived);

    FOREACH (const char, unit, derived)
        string_set_add(units, unit);
    FOREACH (const Section, target, policy_targets(bindings->policy))
        if (target_names_a_unit(target->name))
            string_set_add(units, catalog_name(bindings->catalog, target->name));
    FOREACH_VALUE (const Resident, resident, (Roster *)bindings->roster) {
        g_autoptr(GPtrArray) settings = given_settings(bindings, resident->unit);
        if (settings)
            string_set_add(units, resident->unit);
    }
}

bool bindings_note_unit(Bindings *bindings, const char *unit) {
    g_autoptr(GPtrArray) settings = roster_find(bindings->roster, unit) ? given_settings(bindings, unit) : NULL;

    if (!settings_ask_for_protection(settings))
        return g_hash_table_remove(bindings->protected, unit) || unit_is_lxc(unit);
    string_set_add(bindings->protected, unit);
    return true;
}

bool bindings_protect_any(const Bindings *bindings) {
    return g_hash_table_size(bindings->protected) > 0;
}

typedef struct Sizes {
    uint64_t need, least;
} Sizes;

/* After a restart of the daemon, the undo record tells what the unit had. That is no need, as it includes the floor. */
static Sizes last_sizes(const Bindings *bindings, const char *unit) {
    const Sizes *sizes = g_hash_table_lookup(bindings->sizes, unit);
    g_auto(UnitRecord) record = {0};

    if (sizes)
        return *sizes;
    unit_record_load(unit, &record);

    const char *had = target_is_slice(unit) ? NULL : record.value[KEY_MEMORY_LOW];
    return (Sizes){.least = had ? g_ascii_strtoull(had, NULL, 10) : 0};
}

static const char *protecting_target(const Bindings *bindings, const char *unit, const Setting *protect) {
    g_autoptr(GPtrArray) targets = bindings_targets_of(bindings, unit);

    FOREACH (const char, name, targets) {
        const Section *target = g_hash_table_lookup(bindings->policy->targets, name);
        if (target && settings_find(target->settings, KEY_PROTECT) == protect)
            return target->name;
    }
    return unit;
}

void bindings_set_claims(Bindings *bindings, GPtrArray *claims) {
    g_clear_pointer(&bindings->claims, g_ptr_array_unref);
    bindings->claims = claims;
}

bool bindings_set_cpu_weights(Bindings *bindings, GHashTable *weights) {
    g_autoptr(GHashTable) old = bindings->cpu_weights;
    g_autoptr(GPtrArray) cgroups = sorted_keys(old);

    bindings->cpu_weights = weights ? g_hash_table_ref(weights) : string_table_new();
    FOREACH (const char, cgroup, cgroups) {
        const CpuWeight *was = g_hash_table_lookup(old, cgroup),
                        *is = g_hash_table_lookup(bindings->cpu_weights, cgroup);
        if (!is || is->number != was->number)
            return true;
    }
    return g_hash_table_size(bindings->cpu_weights) != cgroups->len;
}

uint64_t bindings_choice_below_root(const Bindings *bindings, const char *cgroup, KeyId key, uint64_t otherwise) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);
    uint64_t choice = otherwise;

    FOREACH (const char, level, lineage) {
        g_autoptr(GPtrArray) settings = given_settings(bindings, cgroup_unit(level));
        const Setting *setting = settings_find(settings, key);
        choice = setting ? setting->number : choice;
    }
    return choice;
}

uint64_t bindings_inherited_choice(const Bindings *bindings, const char *cgroup, KeyId key, uint64_t otherwise) {
    const Setting *setting = settings_find(policy_settings(bindings->policy, ROOT_SLICE), key);

    return bindings_choice_below_root(bindings, cgroup, key, setting ? setting->number : otherwise);
}

bool bindings_allow_shelter(const Bindings *bindings, const char *cgroup, KeyId key) {
    const char *unit = cgroup_unit(cgroup);
    g_autoptr(GPtrArray) settings = given_settings(bindings, unit);

    /* A measurement sets the protection that it wants to measure. */
    if (g_str_has_prefix(unit, SCRATCH_PREFIX))
        return false;
    /* A slice's units that cannot be told apart may hold the leak. */
    return !cgroup_holds_units(cgroup) && !target_is_slice(unit) && roster_find(bindings->roster, unit) &&
           !(key == KEY_MEMORY_LOW && settings_ask_for_protection(settings)) && !settings_find(settings, key) &&
           !cgroup_is_background(cgroup) && bindings_inherited_choice(bindings, cgroup, KEY_AUTO_PROTECT, true);
}

static void add_sheltered(const Bindings *bindings, GArray *wards, GPtrArray *kept_settings) {
    FOREACH (const Claim, claim, bindings->claims) {
        if (!claim->leak || !bindings_allow_shelter(bindings, claim->cgroup, claim->key))
            continue;

        const char *unit = cgroup_unit(claim->cgroup);
        GPtrArray *settings = given_settings(bindings, unit);
        Ward ward = {unit,     claim->cgroup, roster_title(bindings->roster, unit),
                     settings, claim->size,   .shelter = claim};
        if (settings)
            g_ptr_array_add(kept_settings, settings);
        g_array_append_val(wards, ward);
    }
}

static GArray *list_wards(Bindings *bindings, GPtrArray *kept_settings) {
    g_autoptr(GPtrArray) units = sorted_keys(bindings->protected);
    GArray *wards = g_array_new(false, false, sizeof(Ward));
    GHashTable *all_sizes = string_table_new();

    FOREACH (const char, unit, units) {
        const Resident *resident = roster_find(bindings->roster, unit);
        GPtrArray *settings = resident && bindings->policy ? given_settings(bindings, unit) : NULL;
        if (!settings)
            continue;

        g_ptr_array_add(kept_settings, settings);
        if (!settings_ask_for_protection(settings))
            continue;

        g_autofree char *directory = g_strconcat(bindings->host->unit_root, resident->cgroup, NULL);
        if (!cgroup_is_populated(directory))
            continue;

        Sizes sizes = last_sizes(bindings, unit);
        sizes.need = protect_need(sizes.need, cgroup_memory_use(directory));

        Ward ward = {unit,
                     resident->cgroup,
                     protecting_target(bindings, unit, settings_find(settings, KEY_PROTECT)),
                     settings,
                     sizes.need,
                     MIN(cgroup_read_limit(directory, "memory.max", UNLIMITED),
                         cgroup_read_limit(directory, "memory.high", UNLIMITED)),
                     .least = sizes.least};
        g_hash_table_insert(all_sizes, g_strdup(unit), g_memdup2(&sizes, sizeof sizes));
        g_array_append_val(wards, ward);
    }
    g_hash_table_unref(bindings->sizes);
    bindings->sizes = all_sizes;
    add_sheltered(bindings, wards, kept_settings);
    return wards;
}

static void list_differing(GHashTable *first, GHashTable *second, GHashTable *units) {
    g_autoptr(GPtrArray) names = sorted_keys(first);

    FOREACH (const char, name, names)
        if (!settings_equal(g_hash_table_lookup(first, name), g_hash_table_lookup(second, name)))
            string_set_add(units, name);
}

static void add_derived(Bindings *bindings, const char *unit, const Setting *setting) {
    GPtrArray *derived = g_hash_table_lookup(bindings->derived, unit);

    if (!derived)
        g_hash_table_insert(bindings->derived, g_strdup(unit), derived = settings_new());
    settings_put(derived, setting);
}

/* A parent's protection bounds that of its containers, and no policy can name the parent of LXC's. */
static void cover_lxc_containers(Bindings *bindings, const char *parent, KeyId key) {
    g_autoptr(Setting) sum = setting_new(key, (Origin){LAYER_DEFAULT});

    FOREACH_VALUE (const Resident, resident, (Roster *)bindings->roster) {
        bool is_inside = resident->container && path_is_within(resident->cgroup, parent);
        g_autoptr(GPtrArray) settings = is_inside ? bindings_settings(bindings, resident->unit) : NULL;
        const Setting *own = settings_find(settings, key);

        sum->number += own ? MIN(setting_number(own, bindings->host->ram), bindings->host->ram) : 0;
    }

    const Setting *derived = settings_find(g_hash_table_lookup(bindings->derived, parent), key);
    if (sum->number > (derived ? derived->number : 0))
        add_derived(bindings, parent, sum);
}

static void add_cpu_weights(Bindings *bindings) {
    g_autoptr(GPtrArray) cgroups = bindings->policy ? sorted_keys(bindings->cpu_weights) : NULL;

    FOREACH (const char, cgroup, cgroups) {
        const CpuWeight *weight = g_hash_table_lookup(bindings->cpu_weights, cgroup);
        g_autoptr(GPtrArray) given = given_settings(bindings, cgroup_unit(cgroup));
        g_autoptr(Setting) setting = setting_new(KEY_CPU_WEIGHT, (Origin){LAYER_DEFAULT});

        setting->number = weight->number;
        setting->protects = g_strdup(roster_title(bindings->roster, weight->victim));
        if (!settings_find(given, KEY_CPU_WEIGHT))
            add_derived(bindings, cgroup_unit(cgroup), setting);
    }
}

void bindings_size_protection(Bindings *bindings, GHashTable *changed) {
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) wards = list_wards(bindings, kept);
    g_autofree char *workload = g_strconcat(bindings->host->unit_root, "/" WORKLOAD_SLICE, NULL);
    g_autoptr(GHashTable) old = bindings->derived;

    bindings->derived = protect_derive(bindings->policy, bindings->host, wards, bindings->claims,
                                       wards->len > 0 ? cgroup_memory_use(workload) : 0);
    FOREACH_VALUE (const Resident, resident, (Roster *)bindings->roster)
        for (KeyId key = KEY_MEMORY_MIN; key <= KEY_MEMORY_LOW && unit_is_lxc_parent(resident->unit); key++)
            cover_lxc_containers(bindings, resident->unit, key);
    add_cpu_weights(bindings);
    if (changed) {
        list_differing(old, bindings->derived, changed);
        list_differing(bindings->derived, old, changed);
    }
}

static void index_aliases(Bindings *bindings) {
    g_autoptr(GPtrArray) targets = bindings->policy ? sorted_keys(bindings->policy->given) : NULL;

    g_hash_table_remove_all(bindings->aliases);
    FOREACH (char, target, targets) {
        const char *service = catalog_name(bindings->catalog, target);
        if (streq(service, target))
            continue;
        if (!g_hash_table_contains(bindings->aliases, service))
            g_hash_table_insert(bindings->aliases, g_strdup(service), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(bindings->aliases, service), target);
    }
}

void bindings_set_policy(Bindings *bindings, const Policy *policy) {
    g_autoptr(Policy) old = bindings->policy;
    bool any_protected = false;

    bindings->policy = policy ? policy_ref(policy) : NULL;
    index_aliases(bindings);
    g_hash_table_remove_all(bindings->protected);
    FOREACH (const Section, target, policy_targets(policy))
        any_protected = any_protected || settings_ask_for_protection(target->settings);
    if (any_protected)
        FOREACH_VALUE (const Resident, resident, (Roster *)bindings->roster)
            bindings_note_unit(bindings, resident->unit);
    bindings_size_protection(bindings, NULL);
}

/* Starting background.slice would turn on the cpu controller on a host that never uses it. */
static bool is_passive(const Bindings *bindings, const char *unit) {
    const GPtrArray *settings = target_is_slice(unit) ? policy_settings(bindings->policy, unit) : NULL;

    FOREACH (const Setting, setting, settings)
        if (setting->origin.layer != LAYER_DEFAULT || !streq(unit, BACKGROUND_SLICE))
            return false;
    return true;
}

BoundUnit bindings_bind(const Bindings *bindings, const char *unit) {
    const Resident *resident = target_is_slice(unit) ? NULL : roster_find(bindings->roster, unit);
    BoundUnit bound = {.name = g_strdup(unit),
                       .cgroup = resident ? g_strdup(resident->cgroup) : NULL,
                       .settings = bindings_settings(bindings, unit),
                       .policy = bindings->policy ? policy_ref(bindings->policy) : NULL};

    bound.input = (UnitInput){bound.name,
                              bound.settings,
                              bindings->host,
                              .policy = bound.policy,
                              .cgroup = bound.cgroup,
                              .passive = is_passive(bindings, unit),
                              .container = resident && unit_is_container(unit)};
    return bound;
}

void bound_unit_clear(BoundUnit *bound) {
    g_free(bound->name);
    g_free(bound->cgroup);
    g_clear_pointer(&bound->settings, g_ptr_array_unref);
    policy_unref(bound->policy);
    *bound = (BoundUnit){0};
}

Bindings *bindings_for_policy(const Bindings *bindings, const Policy *policy, const Catalog *catalog) {
    Bindings *other = bindings_new(bindings->host, bindings->roster, catalog);

    g_hash_table_unref(other->sizes);
    other->sizes = g_hash_table_ref(bindings->sizes);
    bindings_set_cpu_weights(other, bindings->cpu_weights);
    other->claims = bindings->claims ? g_ptr_array_ref(bindings->claims) : NULL;
    bindings_set_policy(other, policy);
    return other;
}

static char *value_of(const GPtrArray *settings, KeyId key) {
    const Setting *setting = settings_find(settings, key);

    return setting ? value_format(setting) : NULL;
}

void bindings_list_changes(const Bindings *before, const Bindings *after, const char *except, GPtrArray *changes) {
    g_autoptr(GHashTable) differing = string_set_new();

    list_differing(before->derived, after->derived, differing);
    list_differing(after->derived, before->derived, differing);

    g_autoptr(GPtrArray) units = sorted_keys(differing);
    g_ptr_array_sort(units, compare_targets);
    FOREACH (const char, unit, units) {
        g_autoptr(GPtrArray) old = bindings_settings(before, unit), new = bindings_settings(after, unit);
        for (KeyId key = 0; key < N_PROPERTY_KEYS && !streq(unit, except); key++) {
            g_autofree char *from = value_of(old, key), *to = value_of(new, key);
            if (key_protects(key) && !streq(from, to))
                changes_add(changes, roster_title(after->roster, unit), keys[key].name, from, to);
        }
    }
}

Bindings *bindings_take(const Host *host, const Policy *policy) {
    Roster *roster = roster_scan(host);
    Catalog *catalog = policy_read_catalog(policy);
    Bindings *bindings = bindings_new(host, roster, catalog);

    bindings->own_roster = roster;
    bindings->own_catalog = catalog;
    bindings_set_policy(bindings, policy);
    return bindings;
}

/* The slice that holds all of these units and nothing else, as a template's does; or NULL. */
static char *find_own_slice(const Bindings *bindings, const GPtrArray *units) {
    g_autofree char *slice = g_path_get_dirname(roster_find(bindings->roster, units->pdata[0])->cgroup);
    size_t inside = 0;

    FOREACH (const char, unit, units)
        if (!path_is_within(roster_find(bindings->roster, unit)->cgroup, slice))
            return NULL;
    FOREACH_VALUE (const Resident, resident, (Roster *)bindings->roster)
        inside += path_is_within(resident->cgroup, slice) && !streq(resident->cgroup, slice);
    return inside == units->len ? g_steal_pointer(&slice) : NULL;
}

int bindings_find_place(const Bindings *bindings, const char *target, char **ret, char **error) {
    if (target_is_slice(target)) {
        *ret = g_strdup(target);
        return 0;
    }

    g_autoptr(GPtrArray) units = bindings_units_of(bindings, target);
    const Resident *first = units->len > 0 ? roster_find(bindings->roster, units->pdata[0]) : NULL;
    if (!first)
        return fail(error, -ESRCH, "%s is not running.", target);

    *ret = units->len == 1 ? g_strdup(first->cgroup) : find_own_slice(bindings, units);
    if (!*ret)
        return fail(error, -ENOTUNIQ, "%s stands for %u units; name one of them, such as %s.", target, units->len,
                    roster_title(bindings->roster, first->unit));
    return 0;
}
