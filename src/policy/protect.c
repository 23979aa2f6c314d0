#include "policy/protect.h"

#include "base/quantity.h"
#include "config/names.h"
#include "config/section.h"
#include "host/cgroup-tree.h"

/* Ten times a sibling's default, and at the top what workload.slice has by default. */
#define PROTECTED_WEIGHT 1000
#define PROTECTED_TOP_WEIGHT 500
/* Less than a protected sibling has. */
#define SHELTERED_WEIGHT 500

/* Percentages are of the RAM. The floor is for all wards together, and covers a service that has not warmed its cache
 * yet. */
#define FLOOR (25 * ONE_PERCENT)
#define FLOOR_PER_NEED 4
#define SMALL_FLOOR (256 * MIB)
#define MOST (75 * ONE_PERCENT)
#define LEAST (10 * ONE_PERCENT)
#define LEFT_UNPROTECTED (10 * ONE_PERCENT)

typedef struct Derivation {
    const Policy *policy;
    const Host *host;
    const GPtrArray *claims;
    GHashTable *settings;
    KeyId key;        /* which protection it hands out */
    GHashTable *sums; /* a unit -> the protection that it needs, as a uint64_t */
} Derivation;

/* Sizes move in steps of about a sixteenth, so that a small change rewrites nothing. */
static uint64_t step_of(uint64_t bytes) {
    return MAX(UINT64_C(1) << g_bit_storage(bytes / 32), MIB);
}

static uint64_t round_down(uint64_t bytes) {
    return bytes < MIB ? bytes : bytes - bytes % step_of(bytes);
}

static uint64_t round_up(uint64_t bytes) {
    return bytes + (step_of(bytes) - bytes % step_of(bytes)) % step_of(bytes);
}

uint64_t protect_need(uint64_t before, uint64_t use) {
    return use + use / 10 <= before ? before : round_up(use + use / 4);
}

void claim_free(void *claim) {
    g_free(((Claim *)claim)->cgroup);
    g_free(((Claim *)claim)->leak);
    g_free(claim);
}

static uint64_t memory_low_of(const Derivation *d, const GPtrArray *settings) {
    const Setting *low = settings_find(settings, KEY_MEMORY_LOW);

    return low ? MIN(setting_number(low, d->host->ram), d->host->ram) : 0;
}

static bool is_chosen(const GPtrArray *settings, KeyId key) {
    const Setting *setting = settings_find(settings, key);

    return setting && setting->origin.layer != LAYER_DEFAULT;
}

/* The top-level slice whose own protection the ward has a part of, or "" if it draws on what the host has left. */
static const char *pool_of(const Derivation *d, const Ward *ward) {
    g_autofree char *top = g_strndup(ward->cgroup, 1 + strcspn(ward->cgroup + 1, "/"));
    const char *slice = cgroup_unit(top);
    const GPtrArray *settings = policy_settings(d->policy, slice);

    if (memory_low_of(d, settings) > 0 && (streq(slice, WORKLOAD_SLICE) || is_chosen(settings, KEY_MEMORY_LOW)))
        return g_intern_string(slice);
    return g_intern_static_string("");
}

/* The RAM that neither huge pages nor the policy's top-level slices claim. The default of workload.slice is left out,
 * since on most hosts that slice is empty. */
static uint64_t unclaimed_memory(const Derivation *d) {
    uint64_t claimed = d->host->huge_pages + percent_of(d->host->ram, LEFT_UNPROTECTED);

    FOREACH (const Section, slice, policy_slices(d->policy))
        if (!strchr(slice->name, '-') &&
            (!streq(slice->name, WORKLOAD_SLICE) || is_chosen(slice->settings, KEY_MEMORY_LOW)))
            claimed += memory_low_of(d, slice->settings);
    return d->host->ram - MIN(claimed, d->host->ram);
}

static int compare_sizes(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

    return (x > y) - (x < y);
}

/* If not all wishes fit, the largest are cut down to the size that this returns. */
static uint64_t largest_that_fits(GArray *wishes, uint64_t room) {
    g_array_sort(wishes, compare_sizes);
    for (size_t i = 0; i < wishes->len; i++) {
        uint64_t wish = g_array_index(wishes, uint64_t, i), fair = room / (wishes->len - i);
        if (wish > fair)
            return round_down(fair);
        room -= wish;
    }
    return UNLIMITED;
}

static void derive(const Derivation *d, const char *unit, const GPtrArray *given, const Ward *ward, KeyId key,
                   uint64_t number) {
    if (is_chosen(given, key))
        return;

    GPtrArray *settings = g_hash_table_lookup(d->settings, unit);
    if (!settings)
        g_hash_table_insert(d->settings, g_strdup(unit), settings = settings_new());

    const Setting *protect = ward->shelter ? NULL : settings_find(ward->settings, KEY_PROTECT);
    g_autoptr(Setting) setting = setting_new(key, protect ? protect->origin : (Origin){LAYER_DEFAULT});
    setting->number = number;
    setting->expires = protect ? protect->expires : NEVER;
    setting->protects = g_strdup(ward->target);
    settings_put(settings, setting);
}

/* What a default gives is never lowered. */
static void raise_to(const Derivation *d, const char *unit, const GPtrArray *given, const Ward *ward, KeyId key,
                     uint64_t number) {
    const Setting *setting = settings_find(given, key);
    const Setting *earlier = settings_find(g_hash_table_lookup(d->settings, unit), key);

    if (ward->shelter && earlier && earlier->number >= number)
        return;
    if (!setting || setting_number(setting, d->host->ram) < number)
        derive(d, unit, given, ward, key, number);
}

static uint64_t add_to_sum(const Derivation *d, const char *unit, uint64_t size) {
    uint64_t *sum = g_hash_table_lookup(d->sums, unit);

    if (!sum)
        g_hash_table_insert(d->sums, g_strdup(unit), sum = g_new0(uint64_t, 1));
    return *sum += size;
}

/* A weight only divides the parent's share, and the parent's protection bounds that of its units. */
static void protect_path(const Derivation *d, const Ward *ward, uint64_t size) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(ward->cgroup);

    FOREACH (const char, cgroup, lineage) {
        const char *unit = cgroup_unit(cgroup);
        const GPtrArray *given = streq(unit, ward->unit) ? ward->settings : policy_settings(d->policy, unit);
        uint64_t sum = add_to_sum(d, unit, size);

        raise_to(d, unit, given, ward, KEY_MEMORY_LOW, sum == size ? size : round_up(sum));
        /* All that runs in background.slice is meant to yield. */
        if (!streq(unit, BACKGROUND_SLICE))
            raise_to(d, unit, given, ward, KEY_IO_WEIGHT, cgroup_index == 0 ? PROTECTED_TOP_WEIGHT : PROTECTED_WEIGHT);
    }
}

static void shelter_path(const Derivation *d, const Ward *ward, uint64_t size) {
    g_autoptr(GPtrArray) lineage = cgroup_lineage(ward->cgroup);
    const Claim *claim = ward->shelter;

    FOREACH (const char, cgroup, lineage) {
        const char *unit = cgroup_unit(cgroup);
        bool is_own = streq(unit, ward->unit), holds_leak = path_is_within(claim->leak, cgroup);
        const GPtrArray *given = is_own ? ward->settings : policy_settings(d->policy, unit);
        /* The kernel hands what the victim does not use of a slice's protection to the slice's other units. */
        uint64_t kept = is_own ? MIN(round_down(size), round_down(claim->room))
                               : round_up(add_to_sum(d, unit, holds_leak ? MIN(size, claim->use) : size));

        if (kept > 0)
            raise_to(d, unit, given, ward, d->key, kept);
        /* This helps the victim's reads against the leak's swapping, and leaves the top-level slices their ranks. */
        if (cgroup_index > 0 && !holds_leak && d->key == KEY_MEMORY_LOW)
            raise_to(d, unit, given, ward, KEY_IO_WEIGHT, SHELTERED_WEIGHT);
    }
}

static uint64_t wish_of(const Derivation *d, const Ward *ward, size_t n_wards) {
    uint64_t floor = round_down(percent_of(d->host->ram, FLOOR) >> (g_bit_storage(2 * n_wards - 1) - 1));

    if (ward->shelter)
        return ward->need;
    if (is_chosen(ward->settings, KEY_MEMORY_LOW))
        return memory_low_of(d, ward->settings);
    /* Unused protection passes to the unit's siblings, which may include a leak, so a small unit gets a small floor. */
    floor = MIN(floor, MAX(FLOOR_PER_NEED * ward->need, SMALL_FLOOR));
    return MIN(MAX(MAX(ward->need, floor), ward->least), ward->limit);
}

/* Returns how much it has handed out. */
static uint64_t share_among(const Derivation *d, const GPtrArray *wards, uint64_t room) {
    g_autoptr(GArray) wishes = g_array_new(false, false, sizeof(uint64_t));
    uint64_t total = 0;

    FOREACH (const Ward, ward, wards)
        g_array_append_vals(wishes, &(uint64_t){wish_of(d, ward, wards->len)}, 1);

    uint64_t largest = largest_that_fits(wishes, room);
    FOREACH (const Ward, ward, wards) {
        uint64_t size = MIN(wish_of(d, ward, wards->len), largest);
        if (!ward->shelter)
            protect_path(d, ward, size);
        else if (size > 0)
            shelter_path(d, ward, size);
        total += size;
    }
    return total;
}

/* Siblings that together claim more than their slice has are all cut down. So the slices on a shelter's way have to
 * cover the other claims too. Returns how much those are. */
static uint64_t count_other_claims(const Derivation *d, const GPtrArray *sheltered) {
    uint64_t total = 0;

    FOREACH (const Claim, claim, d->claims) {
        g_autoptr(GPtrArray) lineage = cgroup_lineage(claim->cgroup);
        bool is_rival = false;

        FOREACH (const Ward, ward, sheltered)
            is_rival = is_rival || path_is_within(ward->cgroup, lineage->pdata[0]);
        if (!is_rival || claim->key != d->key || claim->leak ||
            g_hash_table_contains(d->sums, cgroup_unit(claim->cgroup)))
            continue;
        FOREACH (const char, cgroup, lineage)
            add_to_sum(d, cgroup_unit(cgroup), claim->size);
        total += claim->size;
    }
    return total;
}

static uint64_t share_pool(const Derivation *d, const GPtrArray *wards, uint64_t room) {
    g_autoptr(GPtrArray) protected = g_ptr_array_new(), sheltered = g_ptr_array_new();

    FOREACH (Ward, ward, wards)
        g_ptr_array_add(ward->shelter ? sheltered : protected, ward);

    uint64_t taken = share_among(d, protected, room);
    taken += count_other_claims(d, sheltered);
    return taken + share_among(d, sheltered, room - MIN(taken, room));
}

/* workload.slice gives up the part of its default that it does not use, so that the sum stays within the RAM. */
static void share_host(const Derivation *d, const GPtrArray *wards, uint64_t workload_use) {
    const GPtrArray *workload = policy_settings(d->policy, WORKLOAD_SLICE);
    uint64_t ram = d->host->ram, unclaimed = unclaimed_memory(d);
    uint64_t offered = is_chosen(workload, KEY_MEMORY_LOW) ? 0 : memory_low_of(d, workload);
    uint64_t kept = MIN(protect_need(0, workload_use), offered);
    uint64_t room = CLAMP(unclaimed - MIN(kept, unclaimed), percent_of(ram, LEAST), percent_of(ram, MOST));
    uint64_t given = share_pool(d, wards, room);
    uint64_t left = MAX(round_down(unclaimed - MIN(given, unclaimed)), kept);

    if (left < offered)
        derive(d, WORKLOAD_SLICE, workload, wards->pdata[wards->len - 1], KEY_MEMORY_LOW, left);
}

/* These lie within what the units have as MemoryLow, so they need no room of their own. */
static void make_firm(const Derivation *low, const GPtrArray *wards) {
    g_autoptr(GHashTable) sums = string_table_new();
    const Derivation d = {low->policy, low->host, low->claims, low->settings, KEY_MEMORY_MIN, sums};

    count_other_claims(&d, wards);
    FOREACH (const Ward, ward, wards)
        shelter_path(&d, ward, ward->need);
}

GHashTable *protect_derive(const Policy *policy, const Host *host, const GArray *wards, const GPtrArray *claims,
                           uint64_t workload_use) {
    g_autoptr(GHashTable) pools =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) sums = string_table_new();
    const Derivation d = {
        policy,         host,
        claims,         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        KEY_MEMORY_LOW, sums};
    g_autoptr(GPtrArray) firm = g_ptr_array_new();

    for (size_t i = 0; i < wards->len; i++) {
        Ward *ward = &g_array_index(wards, Ward, i);
        if (ward->shelter && ward->shelter->key == KEY_MEMORY_MIN) {
            g_ptr_array_add(firm, ward);
            continue;
        }
        const char *name = pool_of(&d, ward);
        GPtrArray *pool = g_hash_table_lookup(pools, name);
        if (!pool)
            g_hash_table_insert(pools, (char *)name, pool = g_ptr_array_new());
        g_ptr_array_add(pool, ward);
    }

    g_autoptr(GPtrArray) names = sorted_keys(pools);
    FOREACH (const char, name, names) {
        const GPtrArray *pool = g_hash_table_lookup(pools, name), *derived = g_hash_table_lookup(d.settings, name);
        if (*name)
            share_pool(&d, pool, memory_low_of(&d, derived ? derived : policy_settings(policy, name)));
        else
            share_host(&d, pool, workload_use);
    }
    make_firm(&d, firm);
    return d.settings;
}
