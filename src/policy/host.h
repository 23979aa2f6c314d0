#pragma once

/* What planning needs to know about the host. Nothing in this folder reads or writes anything. */

#include <sys/types.h>

#include "base/finding.h"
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
    ControllerHome homes[N_CONTROLLERS];
    bool recursive_protection;
    bool iocost;
    bool pressure;
    uint64_t ram; /* 0 if unknown */
    uint64_t huge_pages;
    uint64_t page_size;

    /* These change while the daemon runs. */
    GArray *iocost_disks; /* of dev_t; may be NULL */
    bool bfq_in_use;
    bool oomd_running;
} Host;

void host_clear(Host *host);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, host_clear)

/* Whether systemd can set this controller's values on cgroup v2. */
bool host_can_control(const Host *host, Controller controller);

bool host_has_iocost_on(const Host *host, dev_t disk);

/* What the host as a whole lacks. Errors make the service degraded. */
void host_check(const Host *host, GPtrArray *findings);

/* Adds CgroupMode, IOController, MemoryController and PressureAvailable. */
void dict_put_host(Dict *dict, const Host *host);

/* Finds the disks beneath a path. The answer is a dictionary, see system/stack.h, that stays the resolver's; NULL means
 * that it is not known yet. */
typedef struct Resolver {
    GVariant *(*locate)(void *data, const char *path);
    void *data;
} Resolver;

static inline GVariant *resolver_locate(const Resolver *resolver, const char *path) {
    return resolver ? resolver->locate(resolver->data, path) : NULL;
}
