#include "host/swap.h"

#include "base/files.h"
#include "base/text.h"

Swap swap_read(void) {
    g_autofree char *table = attribute_read("/proc", "swaps");
    g_auto(GStrv) lines = text_split(table, "\n");
    bool has_zram = false;
    Swap swap = {0};

    if (attribute_number("/proc/sys/vm", "swappiness", 1) == 0)
        return swap;
    FOREACH_STRING (line, lines) {
        /* The name, the type, the size and the use. The heading counts as 0. */
        g_auto(GStrv) words = text_split(line, " \t");
        uint64_t size = g_strv_length(words) >= 4 ? g_ascii_strtoull(words[2], NULL, 10) : 0;
        if (size > 0 && g_str_has_prefix(words[0], "/dev/zram"))
            has_zram = true;
        else if (size > 0)
            swap.disk_left += (size - g_ascii_strtoull(words[3], NULL, 10)) << 10;
    }
    swap.only_zram = has_zram && swap.disk_left == 0;
    return swap;
}
