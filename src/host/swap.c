#include "host/swap.h"

#include "base/files.h"
#include "base/text.h"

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

Swap swap_read(void) {
    g_autoptr(GPtrArray) areas = swap_list_areas();
    Swap swap = {0};

    if (attribute_number("/proc/sys/vm", "swappiness", 1) == 0)
        return swap;
    FOREACH (const SwapArea, area, areas)
        *(g_str_has_prefix(area->path, "/dev/zram") ? &swap.zram_left : &swap.disk_left) += area->size - area->used;
    return swap;
}

bool lru_is_generational(void) {
    g_autofree char *features = attribute_read("/sys/kernel/mm/lru_gen", "enabled");

    return features && g_ascii_strtoull(features, NULL, 16) & 1;
}
