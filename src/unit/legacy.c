#include "unit/legacy.h"

#include "host/cgroup-tree.h"

uint64_t legacy_parse_number(KeyId key, const char *directory, const char *text) {
    uint64_t number = cgroup_parse_limit(text);

    /* systemd gives 1024 shares for a weight of 100. */
    if (key == KEY_CPU_WEIGHT)
        return (number * 100 + 512) / 1024;
    if (key == KEY_CPU_QUOTA && number != UNLIMITED) {
        uint64_t period = cgroup_read_limit(directory, "cpu.cfs_period_us", 0);
        return period > 0 ? number * HUNDRED_PERCENT / period : UNLIMITED;
    }
    return number;
}

void legacy_observe(Controller controller, const char *directory, UnitFacts *facts) {
    if (controller == CONTROLLER_MEMORY)
        facts->memory_pinned = cgroup_read_pinned_memory(directory, "memory.usage_in_bytes", "total_");
    if (controller == CONTROLLER_IO) {
        g_autoptr(GPtrArray) children = cgroup_children(directory);
        facts->io_below = children->len > 0;
        facts->bfq_weight = cgroup_read_limit(directory, keys[KEY_IO_WEIGHT].v1_file, 0);
    }
}
