#include "unit/least-weight.h"

#include <sys/sysmacros.h>

#include "base/quantity.h"
#include "base/text.h"
#include "host/undo.h"
#include "unit/attributes.h"

#define RECORD RECORDS "/least-weights"
#define FOR_CPUS "cpu "

char *least_weight_entry(dev_t disk, const char *cgroup, uint64_t weight) {
    g_autofree char *more = weight > LEAST_WEIGHT ? g_strdup_printf(" %" PRIu64, weight) : g_strdup("");

    return g_strdup_printf("%u:%u%s %s", major(disk), minor(disk), more, cgroup);
}

static uint64_t weight_in(const char *entry) {
    return MAX(g_ascii_strtoull(entry + strcspn(entry, " "), NULL, 10), LEAST_WEIGHT);
}

char *least_cpu_weight_entry(const char *cgroup) {
    return g_strconcat(FOR_CPUS, cgroup, NULL);
}

bool least_cpu_weight_is_in(const char *cgroup) {
    g_autofree char *record = attribute_read(RECORD, NULL), *entry = least_cpu_weight_entry(cgroup);
    g_auto(GStrv) recorded = text_split(record, "\n");

    return g_strv_contains((const char *const *)recorded, entry);
}

/* UNLIMITED if the cgroup has none for that disk, and 0 if it can have none. */
static uint64_t read_weight(const Host *host, const char *entry) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, strchr(entry, '/'), NULL);
    g_auto(UnitValue) weights = {0};
    dev_t disk;

    if (g_str_has_prefix(entry, FOR_CPUS)) {
        uint64_t weight = attribute_number(directory, keys[KEY_CPU_WEIGHT].kernel_file, 0);
        return weight == DEFAULT_WEIGHT ? UNLIMITED : weight;
    }
    if (!parse_device_number(entry, &disk) || !strchr(entry, '/') ||
        !cgroup_read_key(host, directory, KEY_IO_DEVICE_WEIGHT, &weights))
        return 0;
    return unit_value_device_number(&weights, disk);
}

static void write_weight(const Host *host, const char *entry, uint64_t weight) {
    dev_t disk = 0;

    if (g_str_has_prefix(entry, FOR_CPUS)) {
        cgroup_write_number(host, entry + strlen(FOR_CPUS), KEY_CPU_WEIGHT, MIN(weight, DEFAULT_WEIGHT));
        return;
    }
    parse_device_number(entry, &disk);
    cgroup_write_device(host, strchr(entry, '/'), KEY_IO_DEVICE_WEIGHT, disk, weight);
}

void least_weights_set(const Host *host, GHashTable *entries) {
    g_autofree char *record = host->cgroup_root ? attribute_read(RECORD, NULL) : NULL;
    g_auto(GStrv) recorded = text_split(record, "\n");
    g_autoptr(GPtrArray) wanted = entries ? sorted_keys(entries) : NULL, kept = g_ptr_array_new(),
                         added = g_ptr_array_new();

    FOREACH_STRING (entry, recorded) {
        if (read_weight(host, entry) != weight_in(entry))
            continue;
        if (entries && g_hash_table_contains(entries, entry))
            g_ptr_array_add(kept, (char *)entry);
        else
            write_weight(host, entry, UNLIMITED);
    }
    FOREACH (char, entry, wanted)
        if (read_weight(host, entry) == UNLIMITED)
            g_ptr_array_add(added, entry);

    g_ptr_array_extend(kept, added, NULL, NULL);
    g_autofree char *text = text_join(kept, "\n");
    if (*text ? file_update(RECORD, text) < 0 : record && file_remove(RECORD) < 0)
        return;
    FOREACH (const char, entry, added)
        write_weight(host, entry, weight_in(entry));
}

bool least_weights_exist(void) {
    return file_exists(RECORD);
}
