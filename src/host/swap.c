#include "host/swap.h"

#include "base/files.h"
#include "base/text.h"
#include "host/cgroup-tree.h"

GPtrArray *swap_list_areas(void) {
    g_autofree char *table = attribute_read("/proc", "swaps");
    g_auto(GStrv) lines = text_split(table, "\n");
    GPtrArray *areas = g_ptr_array_new_with_free_func(g_free);

    FOREACH_STRING (line, lines) {
        /* The path, the type, and the size and the use in KiB. */
        g_auto(GStrv) words = text_split(line, " \t");
        if (*line != '/' || g_strv_length(words) < 4)
            continue;

        g_autofree char *path = g_strcompress(words[0]);
        SwapArea *area = g_malloc(sizeof *area + strlen(path) + 1);
        area->size = g_ascii_strtoull(words[2], NULL, 10) << 10;
        area->used = g_ascii_strtoull(words[3], NULL, 10) << 10;
        g_strlcpy(area->path, path, strlen(path) + 1);
        g_ptr_array_add(areas, area);
    }
    return areas;
}

uint64_t swap_total(void) {
    g_autoptr(GPtrArray) areas = swap_list_areas();
    uint64_t total = 0;

    FOREACH (const SwapArea, area, areas)
        total += area->size;
    return total;
}

bool swap_is_shunned(void) {
    return attribute_number("/proc/sys/vm", "swappiness", 1) == 0;
}

Swap swap_read(void) {
    g_autoptr(GPtrArray) areas = swap_list_areas();
    Swap swap = {0};

    FOREACH (const SwapArea, area, areas)
        *(g_str_has_prefix(area->path, "/dev/zram") ? &swap.zram_left : &swap.disk_left) += area->size - area->used;
    return swap;
}

bool swap_has_room_for_leak(Swap swap, uint64_t ram) {
    return swap.disk_left > ram / 10;
}

uint64_t swap_left_by_own_limit(const char *directory) {
    bool stays_in_ram = attribute_number(directory, "memory.zswap.writeback", 1) == 0;
    uint64_t limit = stays_in_ram ? 0 : cgroup_read_limit(directory, "memory.swap.max", UNLIMITED);

    return limit - MIN(attribute_number(directory, "memory.swap.current", 0), limit);
}

uint64_t swap_left_for_cgroup(const char *root, const char *cgroup) {
    g_autofree char *innermost = cgroup_follow_memory(root, cgroup);
    g_autoptr(GPtrArray) lineage = cgroup_lineage(innermost);
    uint64_t left = UNLIMITED;

    FOREACH (const char, level, lineage) {
        g_autofree char *directory = g_strconcat(root, level, NULL);
        uint64_t here = swap_left_by_own_limit(directory);
        left = MIN(left, here);
    }
    return left;
}

bool lru_is_generational(void) {
    g_autofree char *features = attribute_read("/sys/kernel/mm/lru_gen", "enabled");

    return features && g_ascii_strtoull(features, NULL, 16) & 1;
}
