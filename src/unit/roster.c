#include "unit/roster.h"

#include "config/names.h"
#include "host/cgroup-tree.h"
#include "unit/containers.h"

static void resident_free(void *data) {
    Resident *resident = data;

    g_free(resident->unit);
    g_free(resident->cgroup);
    g_free(resident->container);
    g_free(resident);
}

Roster *roster_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, resident_free);
}

static bool is_populated(const Host *host, const char *cgroup) {
    g_autofree char *directory = g_strconcat(host->unit_root, cgroup, NULL);

    return cgroup_is_populated(directory);
}

Resident *roster_admit(Roster *roster, const Host *host, const char *cgroup) {
    const char *unit = cgroup_unit(cgroup);
    const Resident *known = roster_find(roster, unit);
    bool is_unit = unit_is_lxc(unit) ? host->mode == CGROUP_UNIFIED
                                     : string_in(strrchr(unit, '.'), STRINGS(".slice", ".service", ".scope"));

    if (!is_unit || !g_str_is_ascii(unit) ||
        (known && (streq(known->cgroup, cgroup) || is_populated(host, known->cgroup))))
        return NULL;

    Resident *resident = g_memdup2(&(Resident){g_strdup(unit), g_strdup(cgroup)}, sizeof(Resident));
    g_hash_table_replace(roster, resident->unit, resident);
    return resident;
}

static void scan_slice(Roster *roster, const Host *host, const char *slice) {
    g_autofree char *directory = g_strconcat(host->unit_root, slice, NULL);
    g_autoptr(GPtrArray) names = cgroup_children(directory);

    FOREACH (const char, name, names) {
        g_autofree char *cgroup = g_strconcat(slice, "/", name, NULL);
        if (roster_admit(roster, host, cgroup) && cgroup_holds_units(cgroup))
            scan_slice(roster, host, cgroup);
    }
}

Roster *roster_scan(const Host *host) {
    Roster *roster = roster_new();
    g_autoptr(ContainerFiles) files = container_files_new();

    if (host->unit_root)
        scan_slice(roster, host, "");
    FOREACH_VALUE (Resident, resident, roster) {
        if (!unit_is_container(resident->unit))
            continue;
        /* Only root may read the runtimes' files. */
        resident->container = container_look_up(files, resident->unit);
        if (!resident->container)
            resident->container = container_recall(resident->unit);
    }
    return roster;
}

const char *roster_title(const Roster *roster, const char *unit) {
    const Resident *resident = roster_find(roster, unit);

    return resident && resident->container ? resident->container : unit;
}
