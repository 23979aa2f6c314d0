#include "control/shelter.h"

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

bool shelters_update(Shelters *shelters, const Frame *frame, bool (*allows)(const void *data, const char *cgroup),
                     const void *data) {
    g_auto(Shelters) old = *shelters;
    g_autoptr(GPtrArray) losers = g_ptr_array_new();
    bool changed = false;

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
        if (needed != size && (size > 0 || g_hash_table_size(shelters->sizes) < SHELTERS_MAX)) {
            put(shelters->sizes, row->cgroup, needed);
            changed = true;
        }
    }
    return changed || g_hash_table_size(old.sizes) != g_hash_table_size(shelters->sizes);
}

GPtrArray *shelters_list_claims(const Shelters *shelters, const Frame *frame) {
    GPtrArray *claims = g_ptr_array_new_with_free_func(claim_free);

    FOREACH (const Row, row, g_hash_table_size(shelters->sizes) > 0 ? frame->rows : NULL) {
        uint64_t size = look_up(shelters->sizes, row->cgroup),
                 own = MIN(row->counters->memory_low, row->counters->memory);
        if (size > 0)
            g_ptr_array_add(claims, claim_new(row->cgroup, MIN(size, row->limit), frame->leak->cgroup));
        else if (own > 0 && row_is_account(row, RESOURCE_MEMORY) && !g_str_has_suffix(row->cgroup, ".slice"))
            g_ptr_array_add(claims, claim_new(row->cgroup, own, NULL));
    }
    return claims;
}
