#include "host/page-cache.h"

#include "base/files.h"
#include "base/text.h"

/* The kernel's watermarks lie above min_free_kbytes by a half, or by a small share of the RAM, in each zone. */
#define RESERVE_PER_MINIMUM 2
#define RESERVE_OF_RAM 0.01

bool cache_counters_read(const Host *host, const char *cgroup, CacheCounters *ret) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, cgroup, NULL);
    g_autofree char *lever = g_strconcat(directory, "/memory.reclaim", NULL);
    g_autofree char *text = file_exists(lever) ? attribute_read(directory, "memory.stat") : NULL;

    *ret = (CacheCounters){(double)text_sum_numbers(text, STRINGS("active_file", "inactive_file")),
                           (double)text_sum_numbers(text, STRINGS("file_dirty", "file_writeback")),
                           (double)(text_sum_numbers(text, STRINGS("pgsteal")) * host->page_size),
                           (double)(text_sum_numbers(text, STRINGS("workingset_refault_file")) * host->page_size)};
    return text != NULL;
}

/* ZFS gives its cache back under pressure, but MemAvailable leaves that out. Each line has a type before its value. */
static double read_spare_arc(void) {
    g_autofree char *text = attribute_read("/proc/spl/kstat/zfs", "arcstats");
    g_auto(GStrv) words = text_split(text, " \n");
    double spare = 0;

    for (char **word = words; word[0] && word[1] && word[2]; word++)
        if (string_in(*word, STRINGS("size", "c_min")))
            spare += (streq(*word, "size") ? 1 : -1) * g_ascii_strtod(word[2], NULL);
    return MAX(spare, 0);
}

Memory memory_read(const Host *host) {
    g_autofree char *sizes = attribute_read("/proc", "meminfo");
    double ram = (double)(host->ram - MIN(host->huge_pages, host->ram));
    uint64_t minimum = attribute_number("/proc/sys/vm", "min_free_kbytes", 0) << 10;

    return (Memory){ram,
                    (double)(text_sum_numbers(sizes, STRINGS("MemFree")) << 10),
                    RESERVE_PER_MINIMUM * (double)minimum + RESERVE_OF_RAM * ram,
                    (double)(text_sum_numbers(sizes, STRINGS("MemAvailable")) << 10) + read_spare_arc(),
                    (double)(text_sum_numbers(sizes, STRINGS("SwapFree")) << 10),
                    (double)minimum};
}

int cache_reclaim(const char *directory, uint64_t size) {
    g_autofree char *plain = g_strdup_printf("%" PRIu64, size), *files = g_strconcat(plain, " swappiness=0", NULL);
    int r = attribute_write(directory, "memory.reclaim", files);

    return r == -EINVAL ? attribute_write(directory, "memory.reclaim", plain) : r;
}
