#include "monitor/sample.h"

#include <math.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/pressure.h"
#include "unit/attributes.h"
#include "unit/limits.h"

/* No request takes longer, so a cgroup that has made none in this time is not waiting for one. */
#define LONGEST_WAIT 15.0

G_STATIC_ASSERT(sizeof(dev_t) == sizeof(gint64));

static void counters_free(void *pointer) {
    Counters *counters = pointer;
    g_free(counters->cgroup);
    g_clear_pointer(&counters->io, g_array_unref);
    g_free(counters);
}

Sample *sample_new(uint64_t ram) {
    Sample *sample = g_rc_box_new(Sample);

    *sample = (Sample){.ram = ram,
                       .groups = g_ptr_array_new_with_free_func(counters_free),
                       .by_cgroup = g_hash_table_new(g_str_hash, g_str_equal),
                       .disks = g_ptr_array_new_with_free_func(g_free),
                       .by_device = g_hash_table_new(g_int64_hash, g_int64_equal)};
    return sample;
}

static void sample_clear(void *data) {
    Sample *sample = data;
    g_hash_table_unref(sample->by_cgroup);
    g_ptr_array_unref(sample->groups);
    g_hash_table_unref(sample->by_device);
    g_ptr_array_unref(sample->disks);
}

Sample *sample_ref(Sample *sample) {
    return g_rc_box_acquire(sample);
}

void sample_unref(Sample *sample) {
    g_rc_box_release_full(sample, sample_clear);
}

void sample_add_disk(Sample *sample, const DiskCounters *disk) {
    DiskCounters *copy = g_memdup2(disk, sizeof *disk);

    copy->name = g_intern_string(disk->name);
    copy->control = g_intern_string(disk->control);
    g_ptr_array_add(sample->disks, copy);
    g_hash_table_insert(sample->by_device, &copy->device, copy);
}

const DiskCounters *sample_find_disk(const Sample *sample, dev_t device) {
    return g_hash_table_lookup(sample->by_device, &device);
}

Counters *sample_add_group(Sample *sample, const char *cgroup, double seconds) {
    Counters *counters = g_new(Counters, 1);

    *counters = (Counters){.cgroup = g_strdup(cgroup),
                           .index = sample->groups->len,
                           .seconds = seconds,
                           .stalled = {UNLIMITED, UNLIMITED, UNLIMITED},
                           .memory = UNLIMITED,
                           .memory_high = UNLIMITED,
                           .memory_max = UNLIMITED};
    g_ptr_array_add(sample->groups, counters);
    g_hash_table_insert(sample->by_cgroup, counters->cgroup, counters);
    return counters;
}

static IoCounters *find_io(const Counters *counters, dev_t device) {
    for (size_t i = 0; counters->io && i < counters->io->len; i++)
        if (g_array_index(counters->io, IoCounters, i).device == device)
            return &g_array_index(counters->io, IoCounters, i);
    return NULL;
}

IoCounters counters_io(const Counters *counters, dev_t device) {
    const IoCounters *io = find_io(counters, device);
    return io ? *io : (IoCounters){device, .iops_max = {UNLIMITED, UNLIMITED}, .bps_max = {UNLIMITED, UNLIMITED}};
}

IoCounters *counters_add_io(Counters *counters, dev_t device) {
    IoCounters *known = find_io(counters, device);
    if (known)
        return known;

    IoCounters io = counters_io(counters, device);
    if (!counters->io)
        counters->io = g_array_new(false, false, sizeof io);
    g_array_append_val(counters->io, io);
    return &g_array_index(counters->io, IoCounters, counters->io->len - 1);
}

static void read_stall(Counters *counters, const Host *host, const char *directory, Resource resource) {
    const char *name = pressure_resources[resource];
    g_autofree char *file =
        *counters->cgroup ? g_strconcat(directory, "/", name, ".pressure", NULL) : pressure_file(host, NULL, name);
    Pressure pressure;

    counters->stalled[resource] = pressure_read(file, &pressure) < 0 ? UNLIMITED : pressure.some.total;
}

static void read_cpu(Counters *counters, const char *directory) {
    g_autofree char *text = attribute_read(directory, "cpu.stat");

    text_find_number(text, "usage_usec", &counters->cpu_usec);
    text_find_number(text, "throttled_usec", &counters->throttled_usec);
}

static uint64_t read_swapped(const Host *host) {
    g_autofree char *text = attribute_read("/proc", "vmstat");

    return text_sum_numbers(text, STRINGS("pswpin", "pswpout")) * host->page_size;
}

static void read_memory(Counters *counters, const char *directory) {
    counters->memory = attribute_number(directory, "memory.current", UNLIMITED);
    if (counters->memory == UNLIMITED)
        return;

    counters->swap = attribute_number(directory, "memory.swap.current", 0);
    counters->memory_min = cgroup_read_limit(directory, "memory.min", 0);
    counters->memory_low = cgroup_read_limit(directory, "memory.low", 0);
    counters->memory_high = cgroup_read_limit(directory, "memory.high", UNLIMITED);
    counters->memory_max = cgroup_read_limit(directory, "memory.max", UNLIMITED);
}

static void read_memory_kinds(Counters *counters, const Host *host, const char *directory) {
    g_autofree char *text = attribute_read(directory, "memory.stat");
    uint64_t in_both = text_sum_numbers(text, STRINGS("swapcached"));
    uint64_t locked = text_sum_numbers(
        text, STRINGS("unevictable", "slab_unreclaimable", "sock", "kernel_stack", "pagetables", "percpu", "vmalloc"));

    counters->unreclaimable = text_sum_numbers(text, STRINGS("active_anon", "inactive_anon")) + locked +
                              counters->swap - MIN(in_both, counters->swap);
    counters->is_locked = locked > counters->unreclaimable / 2;
    counters->refaults = text_sum_numbers(text, STRINGS("workingset_refault_anon", "workingset_refault_file"));
    counters->restores = text_sum_numbers(text, STRINGS("workingset_restore_anon", "workingset_restore_file"));
    counters->swapped_in = text_sum_numbers(text, STRINGS("workingset_refault_anon")) * host->page_size;
}

static void read_caps(Counters *counters, const Host *host, const char *directory) {
    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        g_auto(UnitValue) iops = {0}, bps = {0};

        cgroup_read_key(host, directory, KEY_IO_READ_IOPS_MAX + d, &iops);
        FOREACH (const DeviceValue, cap, iops.devices)
            counters_add_io(counters, cap->device)->iops_max[d] = cap->number;
        cgroup_read_key(host, directory, KEY_IO_READ_BANDWIDTH_MAX + d, &bps);
        FOREACH (const DeviceValue, cap, bps.devices)
            counters_add_io(counters, cap->device)->bps_max[d] = cap->number;
    }
}

static bool is_unused(CgroupIo io) {
    return io.requests[READS] + io.requests[WRITES] + io.bytes[READS] + io.bytes[WRITES] + io.cost + io.discarded == 0;
}

static void read_io(Counters *counters, const char *directory) {
    g_autoptr(GArray) disks = cgroup_io_read(directory);
    if (!disks)
        return;

    counters->io = g_array_new(false, false, sizeof(IoCounters));
    for (size_t i = 0; i < disks->len; i++) {
        const DiskIo *disk = &g_array_index(disks, DiskIo, i);

        /* A disk that the caller does not know yet is kept too. Its totals would otherwise look like a burst later. */
        if (!is_unused(disk->done))
            counters_add_io(counters, disk->device)->done = disk->done;
    }
}

/* It grows with each request. */
static double activity_of(CgroupIo io) {
    return io.requests[READS] + io.requests[WRITES] + io.discarded;
}

/* With earlier counters, it skips the disks on which the cgroup has done nothing since. */
static void read_weights(Counters *counters, const Sample *sample, const char *directory, const Counters *earlier) {
    for (size_t i = 0; counters->io && i < counters->io->len; i++) {
        IoCounters *io = &g_array_index(counters->io, IoCounters, i);
        const IoCounters *then = earlier ? find_io(earlier, io->device) : NULL;
        const DiskCounters *disk = sample_find_disk(sample, io->device);
        bool idle = then && activity_of(then->done) == activity_of(io->done);

        if (disk && !streq(disk->control, "none") && !idle)
            io->weight =
                cgroup_io_weight(directory, streq(disk->control, "bfq") ? BFQ_WEIGHT_FILE : "io.weight", io->device);
    }
}

static double total_activity(const Counters *counters) {
    double total = 0;

    for (size_t i = 0; counters->io && i < counters->io->len; i++)
        total += activity_of(g_array_index(counters->io, IoCounters, i).done);
    return total;
}

/* The counters add up along the tree, so those within a slice that has been idle are as they were. */
static void copy_groups_below(Sample *sample, const Sample *earlier, const Counters *slice, double seconds) {
    for (size_t i = slice->index + 1; i < earlier->groups->len; i++) {
        const Counters *then = earlier->groups->pdata[i];
        if (!path_is_within(then->cgroup, slice->cgroup))
            break;

        Counters *counters = sample_add_group(sample, then->cgroup, seconds);
        counters->io = then->io ? g_array_ref(then->io) : NULL;
        counters->stalled[RESOURCE_IO] = then->stalled[RESOURCE_IO];
        counters->last_io = then->last_io;
        counters->swap = then->swap;
    }
}

typedef struct Walk Walk;

/* Fills in one cgroup's counters, and returns whether any below it may have moved. "then" may be NULL. */
typedef bool (*Reader)(const Walk *walk, const char *directory, const Counters *then, Counters *counters);

struct Walk {
    Reader read;
    Sample *sample;
    const Host *host;
    const Sample *earlier;
    bool skips_empty;
};

static void walk_from(const Walk *walk, const char *cgroup, double parents_io) {
    g_autofree char *directory = g_strconcat(walk->host->cgroup_root, cgroup, NULL);
    const Counters *then = walk->earlier ? g_hash_table_lookup(walk->earlier->by_cgroup, cgroup) : NULL;

    /* A slice's dirty pages are written after its last unit has ended. */
    if (walk->skips_empty && !cgroup_holds_units(cgroup) && !cgroup_is_populated(directory))
        return;

    Counters *counters = sample_add_group(walk->sample, cgroup, now_seconds());
    /* A cgroup without the io controller is as active as its parent. */
    counters->last_io = parents_io;
    if (!walk->read(walk, directory, then, counters) && then) {
        copy_groups_below(walk->sample, walk->earlier, then, counters->seconds);
        return;
    }

    g_autoptr(GPtrArray) names = cgroup_holds_units(cgroup) ? cgroup_children(directory) : NULL;
    FOREACH (const char, name, names) {
        g_autofree char *child = g_strconcat(cgroup, "/", name, NULL);
        walk_from(walk, child, counters->last_io);
    }
}

static bool read_for_io(const Walk *walk, const char *directory, const Counters *then, Counters *counters) {
    read_io(counters, directory);
    read_weights(counters, walk->sample, directory, then);
    if (counters->io)
        counters->last_io =
            then && total_activity(then) == total_activity(counters) ? then->last_io : counters->seconds;

    bool is_idle = then && then->last_io == counters->last_io;
    if (is_idle)
        counters->swap = then->swap;
    else if (walk->sample->swapped > 0 && total_activity(counters) > 0)
        counters->swap = attribute_number(directory, "memory.swap.current", 0);
    if (then && counters->seconds - counters->last_io > LONGEST_WAIT)
        counters->stalled[RESOURCE_IO] = then->stalled[RESOURCE_IO];
    else
        read_stall(counters, walk->host, directory, RESOURCE_IO);

    bool has_stalled = then && counters->stalled[RESOURCE_IO] != then->stalled[RESOURCE_IO];
    if (*counters->cgroup && counters->io && (has_stalled || (!is_idle && counters->stalled[RESOURCE_IO] == UNLIMITED)))
        read_caps(counters, walk->host, directory);
    return !*counters->cgroup || !is_idle || has_stalled;
}

/* It stands in for the pressure. A unit that has not run keeps its sum, and a thread that ends takes its part along. */
static void read_run_delay(Counters *counters, const char *directory, const Counters *then) {
    counters->run_delay = then && then->cpu_usec == counters->cpu_usec ? then->run_delay : cgroup_run_delay(directory);
    counters->stalled[RESOURCE_CPU] = then ? then->stalled[RESOURCE_CPU] : 0;
    if (!then || counters->run_delay <= then->run_delay)
        return;

    /* Many threads that each wait a little are not stalled for the sum of that. */
    double waited = (double)(counters->run_delay - then->run_delay),
           ran = (double)(counters->cpu_usec - then->cpu_usec);
    counters->stalled[RESOURCE_CPU] +=
        (uint64_t)(waited * fmin((counters->seconds - then->seconds) * USEC_PER_SEC / (waited + ran), 1));
}

static bool read_for_cpu(const Walk *walk, const char *directory, const Counters *then, Counters *counters) {
    read_stall(counters, walk->host, directory, RESOURCE_CPU);
    read_cpu(counters, directory);
    if (counters->stalled[RESOURCE_CPU] == UNLIMITED && !cgroup_holds_units(counters->cgroup))
        read_run_delay(counters, directory, then);
    return true;
}

/* Without pressure figures, one that has not run has not waited. */
static bool is_calm(const Counters *then, Counters *counters, const char *directory) {
    if (counters->stalled[RESOURCE_MEMORY] != UNLIMITED)
        return then->stalled[RESOURCE_MEMORY] == counters->stalled[RESOURCE_MEMORY];
    read_cpu(counters, directory);
    return then->cpu_usec == counters->cpu_usec;
}

/* Most units are idle, and one that has neither grown nor waited keeps its other figures. A protected one is always
 * read, since sliced may have changed its values. */
static bool read_for_memory(const Walk *walk, const char *directory, const Counters *then, Counters *counters) {
    read_stall(counters, walk->host, directory, RESOURCE_MEMORY);
    if (then && !cgroup_holds_units(counters->cgroup) && then->memory_low == 0 &&
        then->memory < MIN(then->memory_high, then->memory_max) / 2 && is_calm(then, counters, directory) &&
        then->memory == attribute_number(directory, "memory.current", UNLIMITED)) {
        Counters copy = *then;
        copy.cgroup = counters->cgroup;
        copy.index = counters->index;
        copy.seconds = counters->seconds;
        *counters = copy;
        return true;
    }
    read_memory(counters, directory);
    if (counters->memory != UNLIMITED && *counters->cgroup) {
        read_stall(counters, walk->host, directory, RESOURCE_IO);
        read_memory_kinds(counters, walk->host, directory);
        read_cpu(counters, directory);
    }
    return true;
}

static bool read_for_all(const Walk *walk, const char *directory, const Counters *then, Counters *counters) {
    read_stall(counters, walk->host, directory, RESOURCE_MEMORY);
    read_stall(counters, walk->host, directory, RESOURCE_IO);
    read_io(counters, directory);
    read_weights(counters, walk->sample, directory, NULL);
    read_memory(counters, directory);
    if (counters->io)
        read_caps(counters, walk->host, directory);
    if (MIN(counters->memory_high, counters->memory_max) != UNLIMITED ||
        counters->stalled[RESOURCE_MEMORY] == UNLIMITED)
        read_memory_kinds(counters, walk->host, directory);
    read_stall(counters, walk->host, directory, RESOURCE_CPU);
    read_cpu(counters, directory);
    return true;
}

static void read_disk(Sample *sample, const Host *host, const SampledDisk *given, const Sample *earlier) {
    const Disk *disk = given->disk;
    const DiskCounters *then = earlier ? sample_find_disk(earlier, disk->device) : NULL;
    DiskCounters now = {.name = disk->name,
                        .device = disk->device,
                        .kind = disk->kind,
                        .control = given->control,
                        .profile = given->profile,
                        .traffic = disk_traffic(disk),
                        .vrate = disk_cost(host, disk->device).vrate};

    /* The search reads several folders, and most disks of a large host are idle. */
    if (disk->kind != DISK_STACKED && (!then || traffic_requests(now.traffic) != traffic_requests(then->traffic)))
        now.raid = raid_sync_on(disk);
    sample_add_disk(sample, &now);
}

static void read_reserves(Sample *sample) {
    g_autofree char *sizes = attribute_read("/proc", "meminfo");

    sample->room = text_sum_numbers(sizes, STRINGS("MemAvailable", "SwapFree")) << 10;
    sample->free = text_sum_numbers(sizes, STRINGS("MemFree")) << 10;
    sample->low_is_weak = lru_is_generational();
    sample->swap = swap_is_shunned() ? (Swap){0} : swap_read();
}

Sample *sample_take(const Host *host, const SampledDisk *disks, size_t n_disks, const Sample *earlier) {
    Sample *sample = sample_new(host->ram);

    for (size_t i = 0; i < n_disks; i++)
        if (disks[i].disk->size > 0)
            read_disk(sample, host, &disks[i], earlier);
    read_reserves(sample);
    walk_from(&(Walk){read_for_all, sample, host, .skips_empty = true}, "", 0);
    return sample;
}

static void read_ticks(Sample *sample) {
    enum {
        IDLE = 3,
        IO_WAIT,
        STOLEN = 7
    };
    g_autofree char *text = attribute_read("/proc/stat", NULL);
    char *at = text ? strchr(text, ' ') : NULL;

    for (int field = 0; at && field <= STOLEN; field++) {
        uint64_t ticks = g_ascii_strtoull(at, &at, 10);
        sample->ticks += ticks;
        sample->idle_ticks += field == IDLE || field == IO_WAIT ? ticks : 0;
    }
}

Sample *sample_take_load(const Host *host, Resource resource, const Sample *earlier) {
    Sample *sample = sample_new(host->ram);

    if (resource == RESOURCE_MEMORY)
        read_reserves(sample);
    else
        read_ticks(sample);
    walk_from(&(Walk){resource == RESOURCE_MEMORY ? read_for_memory : read_for_cpu, sample, host, earlier}, "", 0);
    return sample;
}

Sample *sample_take_io(const Host *host, const SampledDisk *disks, size_t n_disks, const Sample *earlier) {
    Sample *sample = sample_new(host->ram);

    for (const SampledDisk *given = disks; given < disks + n_disks; given++)
        sample_add_disk(sample, &(DiskCounters){.name = given->disk->name,
                                                .device = given->disk->device,
                                                .kind = given->disk->kind,
                                                .control = given->control,
                                                .traffic = disk_traffic(given->disk),
                                                .raid = raid_sync_on(given->disk)});
    sample->swapped = read_swapped(host);
    walk_from(&(Walk){read_for_io, sample, host, earlier}, "", 0);
    return sample;
}
