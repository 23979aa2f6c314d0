#include "unit/freeze.h"

#include "base/text.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "host/undo.h"
#include "unit/hazard.h"

#define RECORD RECORDS "/frozen"

static const char *find_vital_unit(const char *directory) {
    const char *unit = cgroup_unit(directory);

    if (!g_str_has_suffix(unit, ".slice"))
        return unit_is_vital(unit) ? g_intern_string(unit) : NULL;

    g_autoptr(GPtrArray) children = cgroup_children(directory);
    FOREACH (const char, child, children) {
        g_autofree char *below = g_build_filename(directory, child, NULL);
        const char *vital = find_vital_unit(below);
        if (vital)
            return vital;
    }
    return NULL;
}

char *freeze_describe_hazard(const Host *host, const char *cgroup) {
    g_autofree char *directory = g_strconcat(host->unit_root, cgroup, NULL);
    const char *vital = find_vital_unit(directory);

    if (vital || string_in(cgroup, STRINGS("", "/")) || path_is_within(cgroup, "/" HOSTCRITICAL_SLICE))
        return g_strdup_printf(_("the host needs %s to stay reachable"), vital ? vital : _("it"));
    /* New logins would be born frozen. */
    if (string_in(cgroup, STRINGS("/user.slice", "/user.slice/user-0.slice")))
        return g_strdup(_("root could no longer log in"));
    return NULL;
}

bool cgroup_is_set_frozen(const Host *host, const char *cgroup) {
    g_autofree char *directory = g_strconcat(host->unit_root, cgroup, NULL);

    return attribute_number(directory, "cgroup.freeze", 0) != 0;
}

static int write_freeze(const Host *host, const char *cgroup, bool frozen) {
    g_autofree char *directory = g_strconcat(host->unit_root, cgroup, NULL);

    return attribute_write(directory, "cgroup.freeze", frozen ? "1" : "0");
}

int frozen_cgroups_set(const Host *host, GHashTable *cgroups) {
    g_autofree char *record = host->unit_root ? attribute_read(RECORD, NULL) : NULL;
    g_auto(GStrv) recorded = text_split(record, "\n");
    g_autoptr(GPtrArray) wanted = cgroups ? sorted_keys(cgroups) : g_ptr_array_new();
    g_autofree char *text = text_join(wanted, "\n");

    FOREACH_STRING (cgroup, recorded)
        if (!cgroups || !g_hash_table_contains(cgroups, cgroup))
            write_freeze(host, cgroup, false);

    int r = *text ? file_update(RECORD, text) : record ? file_remove(RECORD) : 0;
    FOREACH (const char, cgroup, wanted)
        if (r >= 0 && !g_strv_contains((const char *const *)recorded, cgroup))
            r = write_freeze(host, cgroup, true);
    return r;
}

bool frozen_cgroups_exist(void) {
    return file_exists(RECORD);
}
