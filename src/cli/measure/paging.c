#include "cli/measure/paging.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/measure/progress.h"

#define LARGEST_MEMORY (256 * MIB)
#define SECONDS_TO_FILL_MEMORY 4

Paging paging_size(const Host *host) {
    g_autofree char *meminfo = attribute_read("/proc", "meminfo");
    uint64_t memory = MIN(LARGEST_MEMORY, host->ram / 3 / MIB * MIB), free_swap = 0;

    text_find_number(meminfo, "SwapFree", &free_swap);
    return (Paging){.memory = memory, .swap = free_swap * 1024 >= 2 * memory ? memory : 0};
}

int paging_announce(const Host *host) {
    g_autofree char *swap_limit = g_build_filename(host->cgroup_root, "system.slice/memory.swap.max", NULL);
    Paging paging = paging_size(host);

    if (!file_exists(swap_limit))
        return give_up(-EOPNOTSUPP, "This host cannot limit a slice's swap, so a leak could not be contained.");
    print_field(ANNOUNCEMENT, N_("Memory:"),
                "a leak in a scratch slice that is limited to %" PRIu64 "M of RAM and %" PRIu64 "M of swap",
                paging.memory / MIB, paging.swap / MIB);
    return 0;
}

int paging_open(Measurement *measurement, const PagingPlan *plan, Paging *ret) {
    g_autofree char *service = g_strconcat(plan->name, "service", NULL), *leak = g_strconcat(plan->name, "leak", NULL);
    ScratchSlice *whole;

    *ret = paging_size(&measurement->host);
    int r = measurement_open_slice(
        measurement, &(ScratchSlicePlan){plan->name, .memory_max = ret->memory, .swap_max = ret->swap}, &whole);
    if (r < 0)
        return r;

    /* systemd says nothing if the kernel lacks a limit. */
    g_autofree char *directory = g_path_get_dirname(whole->cgroup);
    FOREACH_STRING (file, STRINGS("memory.max", "memory.swap.max")) {
        g_autofree char *limit = attribute_read(directory, file);
        if (!limit || streq(limit, "max"))
            return give_up(-EOPNOTSUPP, "This host cannot set %s, so a leak could not be contained.", file);
    }

    uint64_t low = (uint64_t)(plan->protected_share * (double)ret->memory);
    /* Without swap, a MemoryMin would get the leak killed. */
    uint64_t min = ret->swap > 0 ? (uint64_t)(plan->firm_share * (double)ret->memory) : 0;
    r = measurement_open_slice(measurement, &(ScratchSlicePlan){service, whole->slice, plan->service_weight, low, min},
                               &ret->service);
    return r < 0 ? r
                 : measurement_open_slice(measurement, &(ScratchSlicePlan){leak, whole->slice, plan->leak_weight},
                                          &ret->leak);
}

G_GNUC_NORETURN static void leak_for_ever(const Paging *paging) {
    /* The leak starts again before it reaches the limits, where the OOM killer would end it. */
    size_t size = paging->swap > 0 ? paging->memory * 4 / 10 + paging->swap * 8 / 10 : paging->memory * 3 / 4;
    GRand *random = g_rand_new();

    attribute_write("/proc/self", "oom_score_adj", "1000");
    for (;;) {
        uint32_t *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (words == MAP_FAILED)
            _exit(EXIT_FAILURE);
        /* Pages of zeros would be swapped out without I/O. */
        for (size_t offset = 0; offset < size; offset += PAGE_BYTES) {
            words[offset / sizeof *words] = g_rand_int(random) | 1;
            if (offset % MIB == 0)
                g_usleep(SECONDS_TO_FILL_MEMORY * USEC_PER_SEC * MIB / paging->memory);
        }
        munmap(words, size);
    }
}

int paging_start_leak(const Paging *paging) {
    pid_t pid = scratch_slice_fork(paging->leak, -1, -1);
    if (pid == 0)
        leak_for_ever(paging);
    paging->leak->worker = MAX(pid, 0);
    return MIN(pid, 0);
}
