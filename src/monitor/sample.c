#include "monitor/sample.h"

#include "base/files.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"

static void counters_free(void *pointer) {
    Counters *counters = pointer;
    g_free(counters->cgroup);
    g_free(counters->io_stat);
    g_free(counters);
}

static uint64_t read_stall(const Host *host, const char *cgroup, const char *resource) {
    g_autofree char *file = *cgroup ? g_strconcat(host->cgroup_root, cgroup, "/", resource, ".pressure", NULL)
                                    : pressure_file(host, NULL, resource);
    g_autoptr(GVariant) figures = NULL;

    return pressure_read(file, &figures) < 0 ? UNLIMITED : dict_number(figures, "some-total");
}

static void add_group(Sample *sample, const Host *host, const char *cgroup) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, cgroup, NULL);
    Counters *counters = g_new(Counters, 1);

    *counters =
        (Counters){g_strdup(cgroup), (double)now_monotonic() / USEC_PER_SEC, attribute_read(directory, "io.stat"),
                   .memory = attribute_number(directory, "memory.current", UNLIMITED),
                   .swap = attribute_number(directory, "memory.swap.current", 0)};
    for (Resource resource = 0; resource < N_RESOURCES; resource++)
        counters->stalled[resource] = read_stall(host, cgroup, pressure_resources[resource]);
    g_ptr_array_add(sample->groups, counters);
    g_hash_table_insert(sample->by_cgroup, counters->cgroup, counters);
    if (*cgroup && !g_str_has_suffix(cgroup, ".slice"))
        return;

    g_autoptr(GPtrArray) names = cgroup_children(directory);
    FOREACH (const char, name, names) {
        g_autofree char *child = g_strconcat(cgroup, "/", name, NULL), *below = g_build_filename(directory, name, NULL);
        /* A slice's dirty pages are written after its last unit has ended. */
        if (g_str_has_suffix(name, ".slice") || cgroup_is_populated(below))
            add_group(sample, host, child);
    }
}

Sample *sample_take(const Host *host, const GPtrArray *disks) {
    Sample *sample = g_new(Sample, 1);

    *sample = (Sample){g_ptr_array_new_with_free_func(counters_free), g_hash_table_new(g_str_hash, g_str_equal),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    FOREACH (const Disk, disk, disks) {
        Traffic traffic = disk_traffic(disk);
        g_hash_table_insert(sample->traffic, g_strdup(disk->name), g_memdup2(&traffic, sizeof traffic));
    }
    add_group(sample, host, "");
    return sample;
}

void sample_free(Sample *sample) {
    g_hash_table_unref(sample->by_cgroup);
    g_ptr_array_unref(sample->groups);
    g_hash_table_unref(sample->traffic);
    g_free(sample);
}
