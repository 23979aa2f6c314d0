#include "cli/gaps.h"

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/migrate/boot-loader.h"
#include "cli/storage-gaps.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "host/swap.h"

/* Percentages of the RAM. A leak fills the first within moments. */
#define NEGLIGIBLE_SWAP 1
#define ADVISED_SWAP 30

/* A fixed ceiling and BFQ work without the daemon's seeing anything. */
static bool relies_on_tuning(GVariant *disk) {
    return disk_report_is_tuned(disk) && !disk_report_has_bfq(disk);
}

static void weaken_tuned_disks(Gap *gap, const GPtrArray *disks) {
    FOREACH (GVariant, disk, disks)
        if (relies_on_tuning(disk))
            gap_set_disk(gap, dict_string(disk, "Name"), EXTENT_PARTIAL);
}

static void check_statistics(GPtrArray *gaps, GVariant *disk) {
    const char *name = dict_string(disk, "Name");
    gboolean counts = true;

    g_variant_lookup(disk, "IOStatistics", "b", &counts);
    /* Older kernels count the requests of a stacked device whatever its switch says. */
    if (counts || !relies_on_tuning(disk) || streq(dict_string(disk, "Reason"), "stacked"))
        return;

    g_autofree char *folder = g_strdelimit(g_strdup(name), "/", '!');
    Gap *gap = gaps_add(gaps, REASON_IOSTATS_OFF, name,
                        "The kernel does not count the requests of %s, so sliced cannot see a flood there.", name);
    gap->evidence = g_strdup_printf(_("/sys/block/%s/queue/iostats is 0"), folder);
    gap->fix = g_strdup_printf(
        _("echo 1 >/sys/block/%s/queue/iostats, and remove the udev rule or profile that turns it off"), folder);
    gap_set_disk(gap, name, EXTENT_NONE);
}

/* The other counters stand in, so no protection is lost. */
static Gap *add_delay(GPtrArray *gaps, Reason reason, const char *cause) {
    return gaps_add(gaps, reason, NULL, "%s, so sliced can notice a flood or a leak some seconds later.", cause);
}

static void check_pressure(GPtrArray *gaps, const Host *host, GVariant *manager) {
    g_autoptr(GPtrArray) findings = dict_list(manager, "Findings");
    g_autofree char *line = running_command_line();

    if (!host->pressure) {
        Gap *gap = add_delay(gaps, REASON_PRESSURE_UNAVAILABLE, _("The kernel reports no pressure"));
        gap->evidence = g_strdup_printf(_("/proc/pressure/io cannot be read; the kernel command line is \"%s\""), line);
        gap->fix = g_strdup(_("slicectl migrate, then reboot; it adds psi=1, which needs a kernel with CONFIG_PSI=y"));
    } else if (host->pressure_is_only_global) {
        Gap *gap = add_delay(gaps, REASON_PRESSURE_UNAVAILABLE,
                             _("The kernel reports pressure for the host, but not for slices"));
        gap->evidence = g_strdup_printf(_("init.scope has no io.pressure; the kernel command line is \"%s\""), line);
        gap->fix = g_strdup(_("slicectl migrate, then reboot; it removes cgroup_disable=pressure"));
    }

    FOREACH (GVariant, finding, findings) {
        if (reason_from_token(dict_string(finding, "reason")) != REASON_PRESSURE_TRIGGER_REFUSED)
            continue;
        Gap *gap = add_delay(gaps, REASON_PRESSURE_TRIGGER_REFUSED,
                             _("The kernel does not wake the daemon when there is pressure"));
        gap->evidence = g_strdup(dict_string(finding, "message"));
        gap->fix = g_strdup(_("add CapabilityBoundingSet=CAP_SYS_RESOURCE with \"systemctl edit sliced\", and restart "
                              "it; /proc/pressure also has to be writable"));
    }
}

static void check_memory_controller(GPtrArray *gaps, const Host *host) {
    if (host->homes[CONTROLLER_MEMORY] != HOME_V2 || host->recursive_protection)
        return;

    Gap *gap = gaps_add(gaps, REASON_PROTECTION_NOT_RECURSIVE, NULL,
                        "A slice's memory protection does not reach its units, because %s is mounted without "
                        "memory_recursiveprot.",
                        host->cgroup_root);
    gap->evidence = g_strdup_printf(_("the options of %s in /proc/self/mountinfo lack it"), host->cgroup_root);
    gap->fix = g_strdup_printf("mount -o remount,memory_recursiveprot %s", host->cgroup_root);
    gap->memory = EXTENT_PARTIAL;
    gap->login = EXTENT_NONE;
}

static unsigned count_populated_children(const char *directory) {
    g_autoptr(GPtrArray) names = cgroup_children(directory);
    unsigned count = 0;

    FOREACH (const char, name, names) {
        g_autofree char *child = g_build_filename(directory, name, NULL);
        count += cgroup_is_populated(child);
    }
    return count;
}

/* A runtime with the cgroupfs driver puts all of its containers below one cgroup, which sliced takes for one user. */
static void check_containers(GPtrArray *gaps, const Host *host, const GPtrArray *disks) {
    g_autoptr(GPtrArray) names = host->cgroup_root ? cgroup_children(host->cgroup_root) : NULL;
    g_autofree char *example = NULL;
    unsigned count = 0;
    bool lumped = false;

    FOREACH (const char, name, names) {
        g_autofree char *directory = g_build_filename(host->cgroup_root, name, NULL);
        unsigned here =
            string_in(name, STRINGS("docker", "libpod_parent", "kubepods")) ? count_populated_children(directory) : 0;

        if (here > 1 || (here > 0 && !example))
            replace_string(&example, g_strconcat("/", name, NULL));
        lumped = lumped || here > 1;
        count += here;
    }
    if (count == 0)
        return;

    Gap *gap =
        gaps_add(gaps, REASON_CONTAINERS_OUTSIDE_UNITS, example,
                 lumped ? N_("Containers run outside systemd's units, as in %s. sliced keeps no memory for them, "
                             "and sees no flood or leak between them.")
                        : N_("Containers run outside systemd's units, as in %s. sliced keeps no memory for them."),
                 example);
    gap->evidence = g_strdup_printf(_("%u such cgroups in %s hold a process"), count, host->cgroup_root);
    gap->fix = g_strdup(_("limit each container's memory and I/O in its runtime, or have the runtime use systemd's "
                          "cgroup driver if it has one"));
    gap->memory = EXTENT_PARTIAL;
    if (lumped)
        weaken_tuned_disks(gap, disks);
}

static bool is_in_use(const Host *host, const char *cgroup) {
    g_autofree char *directory = host->unit_root ? g_build_filename(host->unit_root, cgroup, NULL) : NULL;

    return directory && cgroup_is_populated(directory);
}

/* The kubelet refuses to start beside swap. */
static bool is_kubernetes_node(const Host *host) {
    return is_in_use(host, "system.slice/kubelet.service") || is_in_use(host, "kubepods.slice") ||
           is_in_use(host, "kubepods");
}

static char *advise_swap_file(uint64_t size) {
    return g_strdup_printf(_("on ext4 or XFS with room: fallocate -l %" PRIu64
                             "M FILE && chmod 600 FILE && mkswap FILE && swapon FILE, and add it to /etc/fstab"),
                           (size >> 20) + 2);
}

char *advise_more_swap(const Host *host) {
    uint64_t total = swap_total(), advised = host->ram / 100 * ADVISED_SWAP;

    return total < advised && !is_kubernetes_node(host) ? advise_swap_file(advised - total) : NULL;
}

static bool is_negligible(Swap swap, const Host *host) {
    return swap.disk_left + swap.zram_left <= host->ram / 100 * NEGLIGIBLE_SWAP;
}

/* Whether the kernel swaps a leak out, instead of taking the services' cache. */
static bool takes_a_leak(Swap swap, const Host *host) {
    return !is_negligible(swap, host) && (!lru_is_generational() || swap_has_room_for_leak(swap, host->ram));
}

/* A limit on a slice that holds the services keeps any leak among them from the swap. */
static void check_swap_limit(GPtrArray *gaps, const Host *host, Swap swap, const char *slice) {
    if (host->mode != CGROUP_UNIFIED || !is_in_use(host, slice))
        return;

    g_autofree char *directory = g_build_filename(host->cgroup_root, slice, NULL);
    uint64_t left = swap_left_by_own_limit(directory);
    if (takes_a_leak((Swap){MIN(swap.disk_left, left), MIN(swap.zram_left, left)}, host))
        return;

    g_autofree char *size = format_size(left, SIZE_BINARY);
    Gap *gap = gaps_add(gaps, REASON_SWAP_SMALL, slice,
                        "A leak in %s cannot go to the swap, so it takes the memory of other services.", slice);
    gap->evidence = g_strdup_printf(_("its limits let it swap out another %s"), size);
    gap->fix = g_strdup_printf(_("raise MemorySwapMax= of %s, or give its services a MemoryMax="), slice);
    gap->memory = EXTENT_PARTIAL;
}

static void check_swap(GPtrArray *gaps, const Host *host) {
    Swap swap = swap_read();

    if (takes_a_leak(swap, host)) {
        FOREACH_STRING (slice, STRINGS("system.slice", WORKLOAD_SLICE))
            check_swap_limit(gaps, host, swap, slice);
        return;
    }

    g_autofree char *on_disk = format_size(swap.disk_left, SIZE_BINARY),
                    *zram = format_size(swap.zram_left, SIZE_BINARY), *ram = format_size(host->ram, SIZE_BINARY);
    Gap *gap =
        is_negligible(swap, host)
            ? gaps_add(
                  gaps, REASON_SWAP_SMALL, NULL,
                  "There is no free swap to speak of, so a leak takes the services' page cache before it is killed.")
            : gaps_add(gaps, REASON_MEMORY_LOW_WEAK, NULL,
                       "A leak can take a service's page cache, because the kernel uses its multi-generational LRU "
                       "and %s.",
                       swap.disk_left == 0 ? _("only zram has free swap")
                                           : _("the free swap on disks is under a tenth of the RAM"));
    gap->memory = EXTENT_PARTIAL;
    gap->evidence =
        g_strdup_printf(_("/proc/swaps has %s free on disks and %s in zram, beside %s of RAM"), on_disk, zram, ram);
    gap->fix = is_kubernetes_node(host) ? g_strdup(_("give every pod a memory limit"))
                                        : advise_swap_file(host->ram / 100 * ADVISED_SWAP - swap.disk_left);
}

static void check_swappiness(GPtrArray *gaps) {
    if (swap_total() == 0 || !swap_is_shunned())
        return;

    Gap *gap =
        gaps_add(gaps, REASON_SWAPPINESS_LOW, NULL,
                 "With vm.swappiness=0, the kernel takes even a protected page cache rather than swap out a leak.");
    gap->evidence = g_strdup(_("vm.swappiness is 0"));
    gap->fix = g_strdup(_("sysctl vm.swappiness=60, and the same in /etc/sysctl.d"));
    gap->memory = EXTENT_PARTIAL;
}

GPtrArray *gaps_find(const Host *host, const GPtrArray *disks, GVariant *manager) {
    GPtrArray *gaps = gaps_new();

    storage_gaps_find(gaps, host, disks);
    FOREACH (GVariant, disk, disks)
        check_statistics(gaps, disk);
    check_pressure(gaps, host, manager);
    check_memory_controller(gaps, host);
    check_containers(gaps, host, disks);
    check_swap(gaps, host);
    check_swappiness(gaps);
    return gaps;
}
