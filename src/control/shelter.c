#include "control/shelter.h"

#include <math.h>

/* Lost pages come back no faster than the disk reads them, so it pays to act on the first signs. */
#define FIRST_REFAULTS 10
#define LEAST_ROOM (8 << 20)

/* A share of the RAM, and the seconds of the leak's growth that the swap has to have room for. */
#define MOST_FIRM 0.75
#define LEAST_SWAP_SECONDS 20
/* A push is for this many seconds at least. It exceeds the leak's growth, since compressed pages take RAM too, and the
 * victims need room to get theirs back. */
#define LEAST_PUSH_SECONDS 2
#define PUSH_PER_GROWTH 2

Shelters shelters_new(void) {
    return (Shelters){string_table_new(), string_table_new(), string_table_new(), string_table_new()};
}

void shelters_clear(Shelters *shelters) {
    g_clear_pointer(&shelters->sizes, g_hash_table_unref);
    g_clear_pointer(&shelters->firm, g_hash_table_unref);
    g_clear_pointer(&shelters->uses, g_hash_table_unref);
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

/* Those that are known come first, so that none loses its place. */
static int compare_victims(const void *a, const void *b, void *known) {
    const Row *x = *(const Row *const *)a, *y = *(const Row *const *)b;
    int order = g_hash_table_contains(known, y->cgroup) - g_hash_table_contains(known, x->cgroup);

    return order != 0 ? order : (x->refaults < y->refaults) - (x->refaults > y->refaults);
}

/* Each change is work for systemd on a host that is short of memory, so a small one is left out. */
static uint64_t coming_use(const Row *row, uint64_t before) {
    uint64_t use = row->counters->memory, room = MAX(use / 8, LEAST_ROOM);

    return before >= use + room / 4 && before <= use + 2 * room ? before : use + room;
}

static Swap swap_for_leak(const Frame *frame) {
    uint64_t allowed = frame->leak->counters->is_locked ? 0 : frame->leak_swap_left;

    return (Swap){MIN(frame->swap.disk_left, allowed), MIN(frame->swap.zram_left, allowed)};
}

bool leak_has_swap(const Frame *frame) {
    Swap swap = swap_for_leak(frame);

    return (double)(swap.disk_left + swap.zram_left) > fmax(LEAST_PUSH_SECONDS * frame->leak->lasting_growth, 0);
}

static bool needs_firmness(const Frame *frame) {
    Swap swap = swap_for_leak(frame);

    return frame->low_is_weak && swap_has_room_for_leak(swap, frame->ram) &&
           (double)swap.disk_left > LEAST_SWAP_SECONDS * frame->leak->lasting_growth;
}

/* No more than the MemoryLow that is in force along its path. */
static uint64_t firm_size(const Row *row, uint64_t size) {

    for (; row->parent; row = row->parent)
        size = MIN(size, row->counters->memory_low);
    return size;
}

void shelters_update(Shelters *shelters, const Frame *frame, ShelterAllowed allows, const void *data) {
    g_auto(Shelters) old = *shelters;
    g_autoptr(GPtrArray) victims = g_ptr_array_new();

    *shelters = shelters_new();
    FOREACH (Row, row, frame ? frame->rows : NULL) {
        if (!row_is_account(row, RESOURCE_MEMORY))
            continue;
        put(shelters->peaks, row->cgroup,
            MAX(look_up(old.peaks, row->cgroup), MAX(row->counters->memory, row->earlier_memory)));
        /* One that has a MemoryLow is to lose nothing, so its MemoryMin has to come first. */
        bool is_exposed = frame->leak && row->counters->memory_low > 0 && needs_firmness(frame) &&
                          row->memory >= LARGE_UNIT * (double)frame->ram;

        if (frame->leak && (g_hash_table_contains(old.firm, row->cgroup) || is_losing(row) || is_exposed) &&
            !may_be_leaking(row, frame->leak, look_up(old.sizes, row->cgroup)) &&
            (allows(data, row, KEY_MEMORY_LOW) || allows(data, row, KEY_MEMORY_MIN)))
            g_ptr_array_add(victims, row);
    }
    g_ptr_array_sort_with_data(victims, compare_victims, old.firm);
    g_ptr_array_set_size(victims, (int)MIN(victims->len, SHELTERS_MAX));

    uint64_t firm_left = frame && frame->leak && needs_firmness(frame) ? (uint64_t)(MOST_FIRM * (double)frame->ram) : 0;
    FOREACH (const Row, row, victims) {
        uint64_t size = look_up(old.sizes, row->cgroup), use = coming_use(row, look_up(old.uses, row->cgroup));
        uint64_t firm = allows(data, row, KEY_MEMORY_MIN) ? MIN(firm_size(row, use), firm_left) : 0;

        /* A shelter grows only while its unit still fetches what it has lost. */
        if (allows(data, row, KEY_MEMORY_LOW))
            put(shelters->sizes, row->cgroup,
                is_losing(row) ? protect_need(size, look_up(shelters->peaks, row->cgroup)) : size);
        put(shelters->uses, row->cgroup, use);
        put(shelters->firm, row->cgroup, firm);
        firm_left -= firm;
    }
}

uint64_t shelters_size_push(const Shelters *shelters, const Frame *frame, uint64_t page_size) {
    if (g_hash_table_size(shelters->firm) == 0 || frame->swap.disk_left > 0 || frame->low_is_weak)
        return 0;

    /* What it fetches back is in use, and pushing that out again would only make it thrash. */
    double unused_growth = frame->leak->lasting_growth - frame->leak->refaults * (double)page_size;
    double push = PUSH_PER_GROWTH * unused_growth * fmax(frame->seconds, LEAST_PUSH_SECONDS);
    double spare = fmax((double)frame->free - AMPLE_FREE * (double)frame->ram, 0);
    return MIN((uint64_t)fmax(push - spare, 0), swap_for_leak(frame).zram_left);
}

/* The claims on one of the two keys. */
typedef struct Survey {
    KeyId key;
    GHashTable *sizes, *uses;
    const Row *leak;
    GPtrArray *claims;
} Survey;

/* What the units within a row claim. */
typedef struct Demand {
    double shelters, others;
} Demand;

static uint64_t protection_of(const Survey *survey, const Row *row) {
    return survey->key == KEY_MEMORY_LOW ? row->counters->memory_low : row->counters->memory_min;
}

static Demand demand_within(const Survey *survey, const Row *row) {
    Demand demand = {(double)look_up(survey->sizes, row->cgroup)};

    FOREACH (const Row, child, row->children) {
        Demand part = demand_within(survey, child);
        demand = (Demand){demand.shelters + part.shelters, demand.others + part.others};
    }
    /* The kernel counts a protection only as far as it is used. */
    return demand.shelters > 0 ? demand : (Demand){0, (double)MIN(protection_of(survey, row), row->counters->memory)};
}

/* If a slice's units claim more than it has, the kernel cuts them all down. sliced may not be able to raise the slice,
 * so beside other claims a shelter gets only its part of what the slice is seen to have left. */
static void add_claims(const Survey *survey, const Row *row, double part) {
    Demand demand = demand_within(survey, row);
    uint64_t size = MIN(look_up(survey->sizes, row->cgroup), row->limit);
    Claim claim = {.size = (uint64_t)demand.others};

    if (size > 0)
        claim = (Claim){NULL, g_strdup(survey->leak->cgroup), size, look_up(survey->uses, row->cgroup),
                        part < 1 ? (uint64_t)(part * (double)size) : UNLIMITED};
    else if (demand.shelters > 0) {
        if (row->parent && demand.others > 0)
            part = fmin(part, fmax((double)protection_of(survey, row) - demand.others, 0) / demand.shelters);
        FOREACH (const Row, child, row->children)
            add_claims(survey, child, part);
        return;
    }
    if (claim.size > 0 && row->parent) {
        claim.cgroup = g_strdup(row->cgroup);
        claim.key = survey->key;
        g_ptr_array_add(survey->claims, g_memdup2(&claim, sizeof claim));
    }
}

GPtrArray *shelters_list_claims(const Shelters *shelters, const Frame *frame) {
    GPtrArray *claims = g_ptr_array_new_with_free_func(claim_free);

    if (g_hash_table_size(shelters->firm) > 0) {
        add_claims(&(Survey){KEY_MEMORY_LOW, shelters->sizes, shelters->uses, frame->leak, claims},
                   frame->rows->pdata[0], 1);
        add_claims(&(Survey){KEY_MEMORY_MIN, shelters->firm, shelters->uses, frame->leak, claims},
                   frame->rows->pdata[0], 1);
    }
    return claims;
}
