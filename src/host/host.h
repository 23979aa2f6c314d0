#pragma once

/* What planning needs to know about the host.  */

#include <sys/types.h>

#include "base/dict.h"
#include "config/keys.h"

typedef enum CgroupMode {
    CGROUP_UNIFIED,
    CGROUP_HYBRID,
    CGROUP_LEGACY,
} CgroupMode;

typedef enum ControllerHome {
    HOME_NONE,
    HOME_V1,
    HOME_V2,
} ControllerHome;

typedef struct Host {
    CgroupMode mode;
    const char *cgroup_root; /* the cgroup v2 mount, interned, or NULL */
    const char *unit_root;   /* where every unit has a cgroup: the same, or systemd's own v1 hierarchy */
    ControllerHome homes[N_CONTROLLERS];
    const char *v1_roots[N_CONTROLLERS]; /* the mounts of those on v1 */
    bool recursive_protection;
    bool iocost;
    bool pressure;
    bool pressure_is_only_global; /* as with cgroup_disable=pressure */
    uint64_t ram;                 /* 0 if unknown */
    uint64_t huge_pages;          /* the part of their pool that no cgroup is charged for */
    bool charges_huge_pages;
    uint64_t page_size;

    /* These change while the daemon runs. */
    GArray *iocost_disks; /* of dev_t; may be NULL */
    bool bfq_in_use;
    bool oomd_running;
} Host;

void host_clear(Host *host);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_clear)

/* The hierarchy on which a unit's key takes effect, if any. */
ControllerHome host_key_home(const Host *host, KeyId key);

/* Whether systemd only keeps the key's value, and we have to write it to the kernel. On a hybrid host systemd manages
 * no v2 controller, and it has no v1 form of the IOPS caps. */
bool host_key_is_direct(const Host *host, KeyId key);

/* Buffered writes belong to a cgroup only if both io and memory are on v2. */
bool host_attributes_writeback(const Host *host);

/* Whether io or memory is on v1, or could only be there. */
bool host_needs_migration(const Host *host);

bool host_has_iocost_on(const Host *host, dev_t disk);

/* What the host as a whole lacks. Errors make the service degraded. */
void host_check(const Host *host, GPtrArray *findings);

/* Adds CgroupMode, IOController, MemoryController and PressureAvailable. */
void dict_put_host(Dict *dict, const Host *host);
