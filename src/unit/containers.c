#include "unit/containers.h"

#include <json.h>

#include "base/text.h"
#include "config/names.h"
#include "config/target.h"

#define CONTAINERD_TASKS "io.containerd.runtime.v2.task"
#define LIBVIRT_STATE "/run/libvirt/qemu"
#define LIBVIRT_SCOPE "machine-qemu\\x2d"
#define POD_LOGS "/var/log/pods"
#define ID_LENGTH 64

/* Those of the snap, and of k3s and RKE2, follow the usual ones. */
static const char *const docker_roots[] = {"/var/lib/docker", "/var/snap/docker/common/var-lib-docker", NULL};
static const char *const containerd_states[] = {"/run/containerd", "/run/snap.docker/containerd/daemon",
                                                "/run/k3s/containerd", NULL};

bool container_is_being_created(const char *directory) {
    g_autofree char *process = g_strdup_printf("/proc/%" PRIu64, attribute_number(directory, "cgroup.procs", 0));
    g_autofree char *name = attribute_read(process, "comm");

    /* Until it names itself, it is called after the link in /proc or the copy of itself that it was started from. */
    return name && text_matches_any(name, STRINGS("runc*", "memfd:runc*", "exe", "[0-9]", "[0-9][0-9]"));
}

ContainerFiles *container_files_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

static json_object *read_json(const char *directory, const char *name) {
    g_autofree char *text = attribute_read(directory, name);

    return text ? json_tokener_parse(text) : NULL;
}

static json_object *element(json_object *array, size_t index) {
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index) : NULL;
}

static const char *member(json_object *object, const char *name) {
    return json_object_get_string(json_object_object_get(object, name));
}

/* The ID in the name of a scope that starts with this prefix, or NULL. */
static char *id_of(const char *unit, const char *prefix) {
    const char *id = g_str_has_prefix(unit, prefix) ? unit + strlen(prefix) : "";

    return strspn(id, G_CSET_DIGITS "abcdef") == ID_LENGTH && streq(id + ID_LENGTH, ".scope") ? g_strndup(id, ID_LENGTH)
                                                                                              : NULL;
}

static char *read_docker_name(const char *directory) {
    g_autoptr(json_object) container = read_json(directory, "config.v2.json");

    return g_strdup(member(container, "Name"));
}

static json_object *read_bundle(const char *space, const char *id) {
    FOREACH_STRING (state, containerd_states) {
        g_autofree char *bundle = g_build_filename(state, CONTAINERD_TASKS, space, id, NULL);
        json_object *spec = read_json(bundle, "config.json");
        if (spec)
            return spec;
    }
    return NULL;
}

/* Docker's data may lie anywhere. The files that it mounts into the container tell where. */
static char *look_in_docker(ContainerFiles *files, const char *id) {
    g_autoptr(json_object) spec = read_bundle("moby", id);
    json_object *mount;
    char *name = NULL;

    for (size_t i = 0; !name && (mount = element(json_object_object_get(spec, "mounts"), i)); i++) {
        g_autofree char *source = member(mount, "source") ? g_path_get_dirname(member(mount, "source")) : NULL;
        name = source && streq(path_name(source), id) ? read_docker_name(source) : NULL;
    }
    FOREACH_STRING (root, docker_roots) {
        g_autofree char *directory = g_build_filename(root, "containers", id, NULL);
        name = name ? name : read_docker_name(directory);
    }
    return name;
}

static void add_roots_from(const char *file, GHashTable *roots) {
    g_autofree char *config = attribute_read(file, NULL);
    g_autoptr(GRegex) line =
        g_regex_new("^\\s*(?:graph|run)root\\s*=\\s*[\"'](/[^\"']+)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(line, config ? config : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_hash_table_add(roots, g_match_info_fetch(match, 1));
}

/* An ID is unique, so it does no harm to look in a store that is no longer in use. A transient store keeps its list
 * under the run root. */
static GHashTable *find_podman_roots(void) {
    GHashTable *roots = string_set_new();

    string_set_add(roots, "/var/lib/containers/storage");
    string_set_add(roots, "/run/containers/storage");
    add_roots_from("/etc/containers/storage.conf", roots);
    FOREACH_STRING (directory, STRINGS("/etc/containers/storage.conf.d", "/etc/containers/storage.rootful.conf.d")) {
        g_autoptr(GPtrArray) names = directory_list(directory);
        FOREACH (const char, name, names) {
            g_autofree char *file = g_build_filename(directory, name, NULL);
            add_roots_from(file, roots);
        }
    }
    return roots;
}

static void read_podman_list(const char *directory, const char *file, GHashTable *names) {
    g_autoptr(json_object) list = read_json(directory, file);
    json_object *container;

    for (size_t i = 0; (container = element(list, i)); i++) {
        const char *name = json_object_get_string(element(json_object_object_get(container, "names"), 0));
        if (name && member(container, "id"))
            g_hash_table_insert(names, g_strdup(member(container, "id")), g_strdup(name));
    }
}

/* A table from ID to name. */
static GHashTable *list_podman(void) {
    g_autoptr(GHashTable) roots = find_podman_roots();
    GHashTable *names = string_table_new();

    FOREACH_VALUE (const char, root, roots) {
        g_autoptr(GPtrArray) stores = directory_list(root);
        FOREACH (const char, store, stores) {
            g_autofree char *directory = g_build_filename(root, store, NULL);
            FOREACH_STRING (file, g_str_has_suffix(store, "-containers")
                                      ? STRINGS("containers.json", "volatile-containers.json")
                                      : NULL)
                read_podman_list(directory, file, names);
        }
    }
    return names;
}

/* A table from the number of a running guest to its name. Its scope has the name too, but without underscores. */
static GHashTable *list_libvirt(void) {
    g_autoptr(GPtrArray) files = directory_list(LIBVIRT_STATE);
    g_autoptr(GRegex) tag = g_regex_new("<domain [^>]*\\bid='(\\d+)'", G_REGEX_RAW, 0, NULL);
    GHashTable *names = string_table_new();

    FOREACH (const char, file, files) {
        g_autofree char *state = g_str_has_suffix(file, ".xml") ? attribute_read(LIBVIRT_STATE, file) : NULL;
        g_autoptr(GMatchInfo) match = NULL;
        if (state && g_regex_match(tag, state, 0, &match))
            g_hash_table_insert(names, g_match_info_fetch(match, 1), g_strndup(file, strlen(file) - strlen(".xml")));
    }
    return names;
}

/* A table from UID, spelt as in a slice's name, to namespace/name. The kubelet keeps these folders for any runtime. */
static GHashTable *list_pods(void) {
    g_autoptr(GPtrArray) folders = directory_list(POD_LOGS);
    GHashTable *names = string_table_new();

    FOREACH (const char, folder, folders) {
        g_auto(GStrv) parts = g_strsplit(folder, "_", 3);
        if (g_strv_length(parts) == 3)
            g_hash_table_insert(names, g_strdelimit(g_strdup(parts[2]), "-", '_'),
                                g_strconcat(parts[0], "/", parts[1], NULL));
    }
    return names;
}

static char *look_in_list(ContainerFiles *files, const char *title, GHashTable *(*list)(void), const char *id) {
    if (!g_hash_table_contains(files, title))
        g_hash_table_insert(files, g_strdup(title), list());
    return g_strdup(g_hash_table_lookup(g_hash_table_lookup(files, title), id));
}

static char *look_in_podman(ContainerFiles *files, const char *id) {
    return look_in_list(files, "podman", list_podman, id);
}

static char *look_in_containerd(ContainerFiles *files, const char *id) {
    g_autoptr(json_object) spec = read_bundle("k8s.io", id);
    json_object *notes = json_object_object_get(spec, "annotations");
    const char *space = member(notes, "io.kubernetes.cri.sandbox-namespace"),
               *pod = member(notes, "io.kubernetes.cri.sandbox-name"),
               *name = member(notes, "io.kubernetes.cri.container-name");

    /* The container that holds a pod's namespaces has no name, and no other can have one in capitals. */
    return space && pod ? g_strjoin("/", space, pod, name ? name : "POD", NULL) : NULL;
}

static const struct {
    const char *prefix;
    char *(*look_up)(ContainerFiles *files, const char *id);
} runtimes[] = {{"docker-", look_in_docker}, {"libpod-", look_in_podman}, {"cri-containerd-", look_in_containerd}};

static char *pod_uid_of(const char *unit) {
    const char *last = strrchr(unit, '-');

    if (!last || !strstr(unit, "kubepods-") || !g_str_has_prefix(last, "-pod") || !g_str_has_suffix(last, ".slice"))
        return NULL;
    return g_strndup(last + strlen("-pod"), strlen(last) - strlen("-pod.slice"));
}

/* libvirt's scopes begin with the guest's number, and Proxmox's have nothing else. */
static char *vm_number_of(const char *unit) {
    bool of_libvirt = g_str_has_prefix(unit, LIBVIRT_SCOPE) && g_str_has_suffix(unit, ".scope");
    const char *number = unit + (of_libvirt ? strlen(LIBVIRT_SCOPE) : 0);
    size_t length = strspn(number, G_CSET_DIGITS);

    return length > 0 && (of_libvirt || streq(number + length, ".scope")) ? g_strndup(number, length) : NULL;
}

bool unit_is_container(const char *unit) {
    g_autofree char *id = pod_uid_of(unit), *number = vm_number_of(unit);

    for (size_t i = 0; !id && i < G_N_ELEMENTS(runtimes); i++)
        id = id_of(unit, runtimes[i].prefix);
    return id || number || lxc_name(unit);
}

/* Whatever a file holds, only a name that a policy could spell gets any further. */
static char *as_target(TargetKind kind, const char *name) {
    char *target = NULL;

    if (name && !target_is_glob(name))
        target_parse_as(kind, name, &target, NULL);
    return target;
}

char *container_look_up(ContainerFiles *files, const char *unit) {
    g_autofree char *uid = pod_uid_of(unit), *number = vm_number_of(unit), *name = NULL;

    if (unit_is_lxc(unit))
        return as_target(TARGET_CONTAINER, lxc_name(unit));
    if (number) {
        name = g_str_has_prefix(unit, LIBVIRT_SCOPE) ? look_in_list(files, "libvirt", list_libvirt, number)
                                                     : g_strdup(number);
        return as_target(TARGET_VM, name);
    }
    name = uid ? look_in_list(files, "pods", list_pods, uid) : NULL;
    for (size_t i = 0; !name && i < G_N_ELEMENTS(runtimes); i++) {
        g_autofree char *id = id_of(unit, runtimes[i].prefix);
        name = id ? runtimes[i].look_up(files, id) : NULL;
    }
    return as_target(TARGET_CONTAINER, name);
}

static bool is_defined(const char *target) {
    static const struct {
        TargetKind kind;
        const char *before, *after;
    } definitions[] = {
        {TARGET_CONTAINER, "/var/lib/lxc/", "/config"}, {TARGET_CONTAINER, "/var/lib/incus/containers/", ""},
        {TARGET_CONTAINER, "/etc/pve/lxc/", ".conf"},   {TARGET_VM, "/etc/libvirt/qemu/", ".xml"},
        {TARGET_VM, "/etc/pve/qemu-server/", ".conf"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(definitions); i++) {
        g_autofree char *path = g_strconcat(definitions[i].before, target_label(target), definitions[i].after, NULL);
        if (definitions[i].kind == target_kind(target) && file_exists(path))
            return true;
    }
    return false;
}

static bool docker_has(const char *root, const char *target) {
    g_autofree char *containers = g_build_filename(root, "containers", NULL);
    g_autoptr(GPtrArray) ids = directory_list(containers);

    FOREACH (const char, id, ids) {
        g_autofree char *directory = g_build_filename(containers, id, NULL);
        g_autofree char *name = read_docker_name(directory), *other = as_target(TARGET_CONTAINER, name);
        if (streq(other, target))
            return true;
    }
    return false;
}

bool container_exists(const char *target) {
    if (target_kind(target) == TARGET_VM)
        return is_defined(target);

    g_autoptr(GHashTable) of_podman = list_podman();
    FOREACH_VALUE (const char, name, of_podman)
        if (streq(name, target_label(target)))
            return true;
    FOREACH_STRING (root, docker_roots)
        if (docker_has(root, target))
            return true;
    return is_defined(target);
}

void container_remember(const char *unit, const char *target) {
    g_autofree char *path = g_build_filename(CONTAINER_NAMES, unit, NULL);

    if (unit_is_lxc(unit))
        return;
    if (target)
        file_update(path, target);
    else
        file_remove(path);
}

char *container_recall(const char *unit) {
    if (unit_is_lxc(unit))
        return container_look_up(NULL, unit);

    g_autofree char *name = attribute_read(CONTAINER_NAMES, unit);
    return name ? as_target(target_kind(name) == TARGET_VM ? TARGET_VM : TARGET_CONTAINER, name) : NULL;
}
