#include "unit/hybrid.h"

#include "base/files.h"
#include "base/text.h"
#include "config/names.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "unit/record.h"

#define SUBTREE_CONTROL "cgroup.subtree_control"

static int enable_one(const char *slice, const char *directory, const char *controller, char **error) {
    g_autoptr(GHashTable) record = controller_record_load();
    const char *earlier = g_hash_table_lookup(record, slice);

    if (!text_has_word(earlier, controller))
        g_hash_table_insert(record, g_strdup(slice), g_strjoin(" ", controller, earlier, NULL));
    int r = controller_record_save(record, error);
    if (r < 0)
        return r;

    g_autofree char *line = g_strconcat("+", controller, "\n", NULL);
    r = attribute_write(directory, SUBTREE_CONTROL, line);
    return r < 0 ? fail(error, r, "cannot enable %s below %s: %s", controller, directory, g_strerror(-r)) : 0;
}

int controllers_enable_below(const Host *host, const char *slice, char **error) {
    g_autofree char *parent = slice_parent(slice), *directory = NULL;
    int r = parent ? controllers_enable_below(host, parent, error) : 0;

    /* A slice that appears later becomes due then. */
    if (r < 0 || !cgroup_find(host->cgroup_root, slice, &directory))
        return r;

    g_autofree char *enabled = attribute_read(directory, SUBTREE_CONTROL);
    for (Controller controller = CONTROLLER_IO; controller <= CONTROLLER_MEMORY && r >= 0; controller++)
        if (host->homes[controller] == HOME_V2 && !text_has_word(enabled, controller_name(controller)))
            r = enable_one(slice, directory, controller_name(controller), error);
    return r;
}

static bool is_needed_below(const char *slice, const GPtrArray *recorded) {
    FOREACH (const char, other, recorded)
        /* A service's name does not tell where it runs. */
        if (!target_is_slice(other) || (!streq(other, slice) && slice_is_within(other, slice)))
            return true;

    g_auto(UnitRecord) record = {0};
    unit_record_load(slice, &record);
    return record.anchored;
}

/* The kernel refuses while someone else has a controller enabled further down. It is theirs then. */
static void disable(const Host *host, const char *slice, const char *controllers) {
    g_auto(GStrv) names = text_split(controllers, " ");
    g_autofree char *directory = NULL;

    cgroup_find(host->cgroup_root, slice, &directory);
    FOREACH_STRING (name, names) {
        g_autofree char *line = g_strconcat("-", name, "\n", NULL);
        attribute_write(directory, SUBTREE_CONTROL, line);
    }
}

void controllers_disable_unused(const Host *host) {
    if (host->mode != CGROUP_HYBRID)
        return;

    g_autoptr(GHashTable) record = controller_record_load();
    g_autoptr(GPtrArray) slices = sorted_keys(record), recorded = unit_records_list();

    g_ptr_array_sort(slices, compare_slice_names);
    for (size_t i = slices->len; i-- > 0;) {
        const char *slice = slices->pdata[i];
        if (is_needed_below(slice, recorded))
            continue;
        disable(host, slice, g_hash_table_lookup(record, slice));
        g_hash_table_remove(record, slice);
    }
    controller_record_save(record, NULL);
}
