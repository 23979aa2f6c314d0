#include "unit/limits.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"

Limit cgroup_tightest_limit(const Host *host, const char *cgroup, KeyId key, dev_t device) {
    const char *root = cgroup_key_root(host, key);
    g_autoptr(GPtrArray) lineage = root ? cgroup_lineage(cgroup) : NULL;
    bool inherited = keys[key].controller != CONTROLLER_IO || host->homes[CONTROLLER_IO] != HOME_V1;
    Limit limit = {UNLIMITED};

    FOREACH (const char, ancestor, lineage) {
        g_autofree char *directory = g_strconcat(root, ancestor, NULL);
        g_auto(UnitValue) value = {0};
        if (!cgroup_read_key(host, directory, key, &value))
            break;

        /* On v1 a process is in the deepest blkio cgroup that exists, and only that one's caps hold. */
        uint64_t number = keys[key].per_device ? unit_value_device_number(&value, device) : value.number;
        if (number < limit.number || !inherited)
            limit = (Limit){number, g_intern_string(ancestor)};
    }
    return limit;
}

uint64_t cgroup_io_weight(const char *directory, const char *file, dev_t device) {
    g_autofree char *text = attribute_read(directory, file),
                    *number = g_strdup_printf("%u:%u", major(device), minor(device));
    uint64_t weight = text ? g_ascii_strtoull(text, NULL, 10) : 0;

    if (!text_find_number(text, number, &weight))
        text_find_number(text, "default", &weight);
    return weight;
}

static uint64_t weigh_rivals(const char *root, const char *cgroup, const char *file, dev_t device) {
    g_autofree char *parent = g_path_get_dirname(cgroup), *directory = g_build_filename(root, parent, NULL);
    g_autoptr(GPtrArray) siblings = cgroup_children(directory);
    uint64_t total = 0;

    FOREACH (const char, name, siblings) {
        g_autofree char *sibling = g_build_filename(directory, name, NULL);
        if (!streq(name, path_name(cgroup)) && cgroup_is_populated(sibling))
            total += cgroup_io_weight(sibling, file, device);
    }
    return total;
}

GVariant *cgroup_disk_share(const Host *host, const char *cgroup, dev_t device, bool bfq) {
    const char *root = cgroup_key_root(host, KEY_IO_WEIGHT), *group = "/";
    const char *file =
        bfq && host->homes[CONTROLLER_IO] == HOME_V2 ? BFQ_WEIGHT_FILE : cgroup_key_file(host, KEY_IO_WEIGHT);
    g_autoptr(GPtrArray) lineage = root ? cgroup_lineage(cgroup) : NULL, levels = dict_list_new();
    double fraction = 1;

    FOREACH (const char, ancestor, lineage) {
        g_autofree char *directory = g_strconcat(root, ancestor, NULL);
        uint64_t weight = cgroup_io_weight(directory, file, device);
        if (weight == 0)
            break;

        uint64_t total = weight + weigh_rivals(root, ancestor, file, device);
        Dict level = DICT_INIT;
        dict_put_string(&level, "cgroup", ancestor);
        dict_put_number(&level, "weight", weight);
        dict_put_number(&level, "total", total);
        g_ptr_array_add(levels, dict_end(&level));
        fraction *= (double)weight / (double)total;
        group = ancestor;
    }

    Dict share = DICT_INIT;
    dict_put(&share, "percent", g_variant_new_double(fraction * 100));
    dict_put_string(&share, "group", group);
    dict_put_list(&share, "levels", levels);
    return dict_end(&share);
}
