#include "policy/host.h"

static const char *const mode_names[] = {"unified", "hybrid", "legacy"};
static const char *const home_names[] = {"none", "v1", "v2"};

void host_clear(Host *host) {
    g_clear_pointer(&host->iocost_disks, g_array_unref);
}

bool host_can_control(const Host *host, Controller controller) {
    return host->mode == CGROUP_UNIFIED && (controller == CONTROLLER_NONE || host->homes[controller] == HOME_V2);
}

bool host_has_iocost_on(const Host *host, dev_t disk) {
    for (size_t i = 0; host->iocost_disks && i < host->iocost_disks->len; i++)
        if (g_array_index(host->iocost_disks, dev_t, i) == disk)
            return true;
    return false;
}

void host_check(const Host *host, GPtrArray *findings) {
    if (host->mode != CGROUP_UNIFIED)
        findings_add(findings, SEVERITY_ERROR, "cgroup-v1", NULL,
                     "The cgroup hierarchy is %s, so systemd cannot set io.weight or memory.low. Boot with "
                     "systemd.unified_cgroup_hierarchy=1.",
                     mode_names[host->mode]);
    if (host->homes[CONTROLLER_IO] == HOME_NONE)
        findings_add(findings, SEVERITY_ERROR, "io-controller-missing", NULL,
                     "There is no io controller. Look for cgroup_disable= on the kernel command line, and for "
                     "CONFIG_BLK_CGROUP.");
    if (host->homes[CONTROLLER_MEMORY] == HOME_NONE)
        findings_add(findings, SEVERITY_ERROR, "memory-controller-missing", NULL,
                     "There is no memory controller. Look for cgroup_disable= on the kernel command line, and for "
                     "CONFIG_MEMCG.");
    if (host_can_control(host, CONTROLLER_IO) && !host->iocost)
        findings_add(findings, SEVERITY_ERROR, "iocost-missing", NULL,
                     "There is no io.cost.qos: the kernel lacks CONFIG_BLK_CGROUP_IOCOST, or this is a container.");
    if (host_can_control(host, CONTROLLER_MEMORY) && !host->recursive_protection)
        findings_add(findings, SEVERITY_WARNING, "protection-not-recursive", NULL,
                     "%s is mounted without memory_recursiveprot: a slice's MemoryLow and MemoryMin do not reach units "
                     "that set none themselves.",
                     host->cgroup_root);
    if (!host->pressure)
        findings_add(findings, SEVERITY_WARNING, "pressure-unavailable", NULL,
                     "The kernel reports no pressure. Boot with psi=1; it needs CONFIG_PSI.");
}

void dict_put_host(Dict *dict, const Host *host) {
    dict_put_string(dict, "CgroupMode", mode_names[host->mode]);
    dict_put_string(dict, "IOController", home_names[host->homes[CONTROLLER_IO]]);
    dict_put_string(dict, "MemoryController", home_names[host->homes[CONTROLLER_MEMORY]]);
    dict_put_boolean(dict, "PressureAvailable", host->pressure);
}
