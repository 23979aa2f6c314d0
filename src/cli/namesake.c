#include "cli/namesake.h"

#include <json.h>

#include "base/files.h"
#include "base/finding.h"
#include "base/log.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "policy/load.h"
#include "unit/unit-files.h"

/* The runtimes' own files, since a runtime may not answer. */
#define PODMAN_STORE "/var/lib/containers/storage"
#define DOCKER_CONTAINERS "/var/lib/docker/containers"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

static json_object *read_json(const char *directory, const char *name) {
    g_autofree char *text = attribute_read(directory, name);
    return text ? json_tokener_parse(text) : NULL;
}

static json_object *element(json_object *array, size_t index) {
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index) : NULL;
}

static char *find_in_podman_list(const char *directory, const char *file, const char *name) {
    g_autoptr(json_object) list = read_json(directory, file);
    json_object *container;

    for (size_t i = 0; (container = element(list, i)); i++)
        if (streq(json_object_get_string(element(json_object_object_get(container, "names"), 0)), name))
            return g_strconcat("libpod-", json_object_get_string(json_object_object_get(container, "id")), ".scope",
                               NULL);
    return NULL;
}

/* Returns its scope. */
static char *find_container(const char *name) {
    g_autoptr(GPtrArray) stores = directory_list(PODMAN_STORE), ids = directory_list(DOCKER_CONTAINERS);
    g_autofree char *dockers_name = g_strconcat("/", name, NULL);

    FOREACH (const char, store, stores)
        FOREACH_STRING (file, STRINGS("containers.json", "volatile-containers.json")) {
            g_autofree char *directory = g_build_filename(PODMAN_STORE, store, NULL);
            char *scope = find_in_podman_list(directory, file, name);
            if (scope)
                return scope;
        }
    FOREACH (const char, id, ids) {
        g_autofree char *directory = g_build_filename(DOCKER_CONTAINERS, id, NULL);
        g_autoptr(json_object) container = read_json(directory, "config.v2.json");
        if (streq(json_object_get_string(json_object_object_get(container, "Name")), dockers_name))
            return g_strconcat("docker-", id, ".scope", NULL);
    }
    return NULL;
}

static bool unit_exists(const GPtrArray *cgroups, const char *unit) {
    g_autofree char *file = service_find_file(unit);

    FOREACH (const char, cgroup, cgroups)
        if (streq(cgroup_unit(cgroup), unit) && cgroup_is_system_unit(cgroup))
            return true;
    return file != NULL;
}

static bool policy_names(const Host *host, const char *slice) {
    g_autoptr(GPtrArray) findings = findings_new();
    g_autoptr(Config) config = config_load_for_startup(host, findings);
    g_autoptr(Policy) policy = policy_merge(config);

    return policy_settings(policy, slice) != NULL;
}

bool complain_of_namesake(const char *name) {
    g_autofree char *slice = NULL, *service = NULL;
    g_auto(Host) host = {0};

    if (slice_name_parse(name, &slice, NULL) < 0 || strcaseeq(name, slice) ||
        service_name_parse(name, &service, NULL) < 0)
        return false;

    host_probe(&host);
    g_autoptr(GPtrArray) cgroups = cgroup_list(host.unit_root);
    if (unit_exists(cgroups, slice))
        return false;

    g_autofree char *template = g_strconcat(name, "@.service", NULL), *scope = find_container(name);
    const char *unit = unit_exists(cgroups, template) ? template : unit_exists(cgroups, service) ? service : NULL;
    if ((!unit && !scope) || policy_names(&host, slice))
        return false;

    log_error(scope ? N_("\"%s\" is a container, and %s would be a new, empty slice. Nothing was changed.")
                    : N_("\"%s\" is a service, and %s would be a new, empty slice. Nothing was changed."),
              name, slice);
    log_error("For the slice, write %s.", slice);
    if (scope)
        log_error(
            "For the container, use \"systemctl set-property %s KEY=VALUE\", or start it with --cgroup-parent=%s.",
            scope, slice);
    else
        log_error("For the service, first run \"slicectl assign %s %s\" and restart it.", unit, slice);
    return true;
}
