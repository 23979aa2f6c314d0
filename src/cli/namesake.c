#include "cli/namesake.h"

#include "base/bus-util.h"
#include "base/log.h"
#include "cli/json.h"
#include "config/names.h"
#include "config/target.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "policy/load.h"
#include "unit/containers.h"
#include "unit/roster.h"
#include "unit/unit-files.h"

static bool unit_exists(const GPtrArray *cgroups, const char *unit) {
    g_autofree char *file = service_find_file(unit);

    FOREACH (const char, cgroup, cgroups)
        if (streq(cgroup_unit(cgroup), unit) && cgroup_is_system_unit(cgroup))
            return true;
    return file != NULL;
}

static bool policy_names(const Host *host, const char *slice) {
    g_autoptr(Policy) policy = policy_load_quietly(host);

    return policy_settings(policy, slice) != NULL;
}

static char *find_tenant(const Host *host, const char *name) {
    g_autoptr(Roster) roster = roster_scan(host);

    FOREACH_STRING (prefix, STRINGS(CONTAINER_PREFIX, VM_PREFIX)) {
        g_autofree char *target = g_strconcat(prefix, name, NULL);
        bool exists = container_exists(target);

        FOREACH_VALUE (const Resident, resident, roster)
            exists = exists || streq(resident->container, target);
        if (exists)
            return g_steal_pointer(&target);
    }
    return NULL;
}

bool complain_of_namesake(const char *name) {
    g_autofree char *slice = NULL, *service = NULL;
    g_auto(Host) host = {0};

    if (!target_is_slice(name) || slice_name_parse(name, &slice, NULL) < 0 || strcaseeq(name, slice) ||
        service_name_parse(name, &service, NULL) < 0)
        return false;

    host_probe(&host);
    g_autoptr(GPtrArray) cgroups = cgroup_list(host.unit_root);
    if (unit_exists(cgroups, slice))
        return false;

    g_autofree char *template = g_strconcat(name, "@.service", NULL), *tenant = find_tenant(&host, name);
    bool is_vm = tenant && target_kind(tenant) == TARGET_VM;
    const char *unit = unit_exists(cgroups, template) ? template : unit_exists(cgroups, service) ? service : NULL;
    if ((!unit && !tenant) || policy_names(&host, slice))
        return false;

    log_error(is_vm    ? N_("\"%s\" is a virtual machine, and %s would be a new, empty slice. Nothing was changed.")
              : tenant ? N_("\"%s\" is a container, and %s would be a new, empty slice. Nothing was changed.")
                       : N_("\"%s\" is a service, and %s would be a new, empty slice. Nothing was changed."),
              name, slice);
    json_name_error(SLICED_ERROR("InvalidName"));
    log_error("For the slice, write %s.", slice);
    if (tenant)
        log_error(is_vm ? N_("For the virtual machine, write %s.") : N_("For the container, write %s."), tenant);
    if (unit)
        log_error("For the service, write %s.", unit);
    return true;
}

bool complain_of_unknown_slice(const char *name) {
    g_autofree char *slice = NULL, *directory = NULL;
    g_auto(Host) host = {0};

    if (!target_is_slice(name) || slice_name_parse(name, &slice, NULL) < 0 || strcaseeq(name, slice))
        return false;
    host_probe(&host);
    if ((host.unit_root && cgroup_find(host.unit_root, slice, &directory)) || policy_names(&host, slice))
        return false;
    log_error("Nothing is called \"%s\". Write %s.service, container:%s or %s.", name, name, name, slice);
    json_name_error(SLICED_ERROR("InvalidName"));
    return true;
}
