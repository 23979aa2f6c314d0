#include "control/shelter.h"

#include <math.h>

#include "policy/protect.h"

/* Lost pages come back no faster than the disk reads them, so it pays to act on the first signs. */
#define FIRST_REFAULTS 10

Shelters shelters_new(void) {
    return (Shelters){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void shelters_clear(Shelters *shelters) {
    g_clear_pointer(&shelters->sizes, g_hash_table_unref);
    g_clear_pointer(&shelters->peaks, g_hash_table_unref);
}

static uint64_t look_up(GHashTable *table, const char *cgroup) {
    const uint64_t *size = g_hash_table_lookup(table, cgroup);

    return size ? *size : 0;
}

static void put(GHashTable *table, const char *cgroup, uint64_t size) {
    g_hash_table_insert(table, g_strdup(cgroup), g_memdup2(&size, sizeof size));
}

static bool is_losing(const Row *row) {
    return row->refaults >= FIRST_REFAULTS && !row_binding_limit(row);
}

/* One that grows about as fast may be a second leak. Once it has a shelter, it is judged by that shelter's size. */
static bool may_be_leaking(const Row *row, const Row *leak, uint64_t size) {
    return row == leak || (row->lasting_growth > leak->lasting_growth / 2 &&
                           row->lasting_growth * 60 > (double)(size > 0 ? size : row->counters->memory) / 2);
}

static int compare_losses(const void *a, const void *b) {
    double x = (*(const Row *const *)a)->refaults, y = (*(const Row *const *)b)->refaults;

    return (x < y) - (x > y);
}

void shelters_update(Shelters *shelters, const Frame *frame, bool (*allows)(const void *data, const char *cgroup),
                     const void *data) {
    g_auto(Shelters) old = *shelters;
    g_autoptr(GPtrArray) losers = g_ptr_array_new();

    *shelters = shelters_new();
    FOREACH (Row, row, frame ? frame->rows : NULL) {
        if (!row_is_account(row, RESOURCE_MEMORY))
            continue;

        uint64_t size = look_up(old.sizes, row->cgroup);
        put(shelters->peaks, row->cgroup,
            MAX(look_up(old.peaks, row->cgroup), MAX(row->counters->memory, row->earlier_memory)));
        if (!frame->leak || (size == 0 && !is_losing(row)) || may_be_leaking(row, frame->leak, size) ||
            !allows(data, row->cgroup))
            continue;
        if (size > 0)
            put(shelters->sizes, row->cgroup, size);
        if (is_losing(row))
            g_ptr_array_add(losers, row);
    }

    /* A shelter grows only while its unit still fetches what it has lost. */
    g_ptr_array_sort(losers, compare_losses);
    FOREACH (const Row, row, losers) {
        uint64_t size = look_up(old.sizes, row->cgroup),
                 needed = protect_need(size, look_up(shelters->peaks, row->cgroup));
        if (size > 0 || g_hash_table_size(shelters->sizes) < SHELTERS_MAX)
            put(shelters->sizes, row->cgroup, needed);
    }
}

/* What the units within a row claim. */
typedef struct Demand {
    double shelters, others;
} Demand;

/* The kernel counts a protection only as far as it is used. */
static uint64_t protection_in_use(const Row *row) {
    return MIN(row->counters->memory_low, row->counters->memory);
}

static Demand demand_within(const Shelters *shelters, const Row *row) {
    Demand demand = {(double)look_up(shelters->sizes, row->cgroup)};

    FOREACH (const Row, child, row->children) {
        Demand part = demand_within(shelters, child);
        demand = (Demand){demand.shelters + part.shelters, demand.others + part.others};
    }
    return demand.shelters > 0 ? demand : (Demand){0, (double)protection_in_use(row)};
}

/* If a slice's units claim more than it has, the kernel cuts them all down. sliced may not be able to raise the slice,
 * so beside other claims a shelter gets only its part of what the slice is seen to have left. */
static void add_claims(const Shelters *shelters, const Frame *frame, const Row *row, double part, GPtrArray *claims) {
    Demand demand = demand_within(shelters, row);
    uint64_t size = MIN(look_up(shelters->sizes, row->cgroup), row->limit), use = row->counters->memory;
    Claim claim = {.size = (uint64_t)demand.others};

    if (size > 0)
        claim = (Claim){NULL, g_strdup(frame->leak->cgroup), size, use + use / 8,
                        part < 1 ? (uint64_t)(part * (double)size) : UNLIMITED};
    else if (demand.shelters > 0) {
        if (row->parent && demand.others > 0)
            part = fmin(part, fmax((double)row->counters->memory_low - demand.others, 0) / demand.shelters);
        FOREACH (const Row, child, row->children)
            add_claims(shelters, frame, child, part, claims);
        return;
    }
    if (claim.size > 0) {
        claim.cgroup = g_strdup(row->cgroup);
        g_ptr_array_add(claims, g_memdup2(&claim, sizeof claim));
    }
}

GPtrArray *shelters_list_claims(const Shelters *shelters, const Frame *frame) {
    GPtrArray *claims = g_ptr_array_new_with_free_func(claim_free);

    if (g_hash_table_size(shelters->sizes) > 0)
        add_claims(shelters, frame, frame->rows->pdata[0], 1, claims);
    return claims;
}
