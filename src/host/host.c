#include "host/host.h"

#include "base/finding.h"

static const char *const mode_names[] = {"unified", "hybrid", "legacy"};
static const char *const home_names[] = {"none", "v1", "v2"};

void host_clear(Host *host) {
    g_clear_pointer(&host->iocost_disks, g_array_unref);
}

ControllerHome host_key_home(const Host *host, KeyId key) {
    Controller controller = keys[key].controller;

    if (controller == CONTROLLER_NONE) /* systemd-oomd */
        return host->mode == CGROUP_UNIFIED ? HOME_V2 : HOME_NONE;
    if (host->homes[controller] == HOME_V1)
        return keys[key].v1_file && (key != KEY_IO_WEIGHT || host->bfq_in_use) ? HOME_V1 : HOME_NONE;
    /* Enabling cpu behind systemd's back would keep real-time services from starting. */
    return controller == CONTROLLER_CPU && host->mode != CGROUP_UNIFIED ? HOME_NONE : host->homes[controller];
}

bool host_key_is_direct(const Host *host, KeyId key) {
    if (host_key_home(host, key) == HOME_V1)
        return keys[key].kind == VALUE_IOPS;
    return host_key_home(host, key) == HOME_V2 && host->mode != CGROUP_UNIFIED;
}

bool host_attributes_writeback(const Host *host) {
    return host->homes[CONTROLLER_IO] == HOME_V2 && host->homes[CONTROLLER_MEMORY] == HOME_V2;
}

bool host_needs_migration(const Host *host) {
    return host->mode == CGROUP_LEGACY || host->homes[CONTROLLER_IO] == HOME_V1 ||
           host->homes[CONTROLLER_MEMORY] == HOME_V1;
}

bool host_has_iocost_on(const Host *host, dev_t disk) {
    for (size_t i = 0; host->iocost_disks && i < host->iocost_disks->len; i++)
        if (g_array_index(host->iocost_disks, dev_t, i) == disk)
            return true;
    return false;
}

static void check_hierarchy(const Host *host, GPtrArray *findings) {
    if (host_needs_migration(host))
        findings_add(findings, REASON_CGROUP_V1, NULL,
                     "The cgroup hierarchy is %s, and v1 cannot enforce %s%scaps on buffered writes. Run \"slicectl "
                     "migrate\", or boot with systemd.unified_cgroup_hierarchy=1.",
                     mode_names[host->mode],
                     host->homes[CONTROLLER_MEMORY] != HOME_V2 ? _("memory protection, nor ") : "",
                     host->homes[CONTROLLER_IO] != HOME_V2 ? _("IOCost's weights, nor ") : "");
    else if (host->mode == CGROUP_HYBRID)
        findings_add(
            findings, REASON_CGROUP_HYBRID, NULL,
            "The cgroup hierarchy is hybrid, so sliced writes its slices' values itself. I/O and memory limits "
            "from unit files and container runtimes do nothing.");
}

void host_check(const Host *host, GPtrArray *findings) {
    check_hierarchy(host, findings);
    if (host->homes[CONTROLLER_IO] == HOME_NONE)
        findings_add(findings, REASON_IO_CONTROLLER_MISSING, NULL,
                     "There is no io controller. Look for cgroup_disable= on the kernel command line, and for "
                     "CONFIG_BLK_CGROUP.");
    if (host->homes[CONTROLLER_MEMORY] == HOME_NONE)
        findings_add(findings, REASON_MEMORY_CONTROLLER_MISSING, NULL,
                     "There is no memory controller. Look for cgroup_disable= on the kernel command line, and for "
                     "CONFIG_MEMCG.");
    if (host->homes[CONTROLLER_IO] == HOME_V2 && !host->iocost)
        findings_add(findings, REASON_IOCOST_MISSING, NULL,
                     "There is no io.cost.qos: the kernel lacks CONFIG_BLK_CGROUP_IOCOST, or this is a container.");
    if (host->homes[CONTROLLER_MEMORY] == HOME_V2 && !host->recursive_protection)
        findings_add(findings, REASON_PROTECTION_NOT_RECURSIVE, NULL,
                     "%s is mounted without memory_recursiveprot: a slice's MemoryLow and MemoryMin do not reach units "
                     "that set none themselves.",
                     host->cgroup_root);
    if (!host->pressure)
        findings_add(findings, REASON_PRESSURE_UNAVAILABLE, NULL,
                     "The kernel reports no pressure. Boot with psi=1; it needs CONFIG_PSI.");
}

void dict_put_host(Dict *dict, const Host *host) {
    dict_put_string(dict, "CgroupMode", mode_names[host->mode]);
    dict_put_string(dict, "IOController", home_names[host->homes[CONTROLLER_IO]]);
    dict_put_string(dict, "MemoryController", home_names[host->homes[CONTROLLER_MEMORY]]);
    dict_put_boolean(dict, "PressureAvailable", host->pressure);
}
