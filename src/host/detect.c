#include "host/detect.h"

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "host/mounts.h"

static Mount *cgroup2_at(MountTable *table, const char *path) {
    Mount *mount = mounts_find(table, path);
    return mount && streq(mount->target, path) && streq(mount->type, "cgroup2") ? mount : NULL;
}

static const char *find_v1_root(MountTable *table, const char *option) {
    FOREACH (Mount, mount, table->mounts)
        if (streq(mount->type, "cgroup") && mount_has_option(mount, option))
            return g_intern_string(mount->target);
    return NULL;
}

static void find_home(Host *host, MountTable *table, const char *v2_controllers, Controller controller) {
    /* Not /proc/cgroups: some kernels leave memory out of it. */
    if (text_has_word(v2_controllers, controller_name(controller))) {
        host->homes[controller] = HOME_V2;
        return;
    }
    host->v1_roots[controller] =
        find_v1_root(table, controller == CONTROLLER_IO ? "blkio" : controller_name(controller));
    host->homes[controller] = host->v1_roots[controller] ? HOME_V1 : HOME_NONE;
}

static void probe_cgroups(Host *host) {
    g_autoptr(MountTable) table = mounts_load();
    Mount *mount = cgroup2_at(table, CGROUP_MOUNT);

    host->mode = CGROUP_UNIFIED;
    if (!mount) {
        mount = cgroup2_at(table, CGROUP_MOUNT "/unified");
        if (!mount)
            mount = cgroup2_at(table, CGROUP_MOUNT "/systemd");
        host->mode = mount ? CGROUP_HYBRID : CGROUP_LEGACY;
    }
    host->cgroup_root = mount ? g_intern_string(mount->target) : NULL;
    host->unit_root = mount ? host->cgroup_root : find_v1_root(table, "name=systemd");
    host->recursive_protection = mount && mount_has_option(mount, "memory_recursiveprot");
    host->charges_huge_pages = mount && mount_has_option(mount, "memory_hugetlb_accounting");

    g_autofree char *controllers = mount ? attribute_read(host->cgroup_root, "cgroup.controllers") : NULL;
    for (Controller controller = CONTROLLER_IO; controller < N_CONTROLLERS; controller++)
        find_home(host, table, controllers, controller);

    g_autofree char *qos = mount ? g_build_filename(host->cgroup_root, "io.cost.qos", NULL) : NULL;
    host->iocost = host->homes[CONTROLLER_IO] == HOME_V2 && qos && file_exists(qos);
}

static uint64_t huge_kib_in_use(const char *meminfo) {
    uint64_t total = 0, free = 0, kib = 0;

    text_find_number(meminfo, "HugePages_Total", &total);
    text_find_number(meminfo, "HugePages_Free", &free);
    text_find_number(meminfo, "Hugepagesize", &kib);
    return (total - MIN(total, free)) * kib;
}

bool host_probe_memory(Host *host) {
    g_autofree char *meminfo = attribute_read("/proc", "meminfo");
    uint64_t ram = 0, huge = 0;

    text_find_number(meminfo, "MemTotal", &ram);
    text_find_number(meminfo, "Hugetlb", &huge);
    if (host->charges_huge_pages)
        huge -= MIN(huge, huge_kib_in_use(meminfo));
    bool changed = host->ram != ram * 1024 || host->huge_pages != huge * 1024;
    host->ram = ram * 1024;
    host->huge_pages = huge * 1024;
    return changed;
}

void host_probe(Host *host) {
    /* With PSI off, the file is missing on some kernels and unreadable on others. */
    g_autofree char *pressure = attribute_read("/proc/pressure", "io");

    host->pressure = pressure != NULL;
    host->page_size = (uint64_t)sysconf(_SC_PAGESIZE);
    probe_cgroups(host);
    host_probe_memory(host);

    g_autofree char *scope = host->cgroup_root ? g_strconcat(host->cgroup_root, "/init.scope", NULL) : NULL;
    g_autofree char *file = scope ? g_strconcat(scope, "/io.pressure", NULL) : NULL;
    host->pressure_is_only_global = host->pressure && scope && file_exists(scope) && !file_exists(file);
}

bool disabled_on_kernel_command_line(void) {
    static const char name[] = "sliced.enable=";
    g_autofree char *line = attribute_read("/proc", "cmdline");
    g_auto(GStrv) arguments = text_split(line, " \t\n");
    bool enabled = true;

    FOREACH_STRING (argument, arguments)
        if (g_str_has_prefix(argument, name))
            parse_boolean(argument + strlen(name), &enabled, NULL);
    return !enabled;
}
