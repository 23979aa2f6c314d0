#include "daemon/restore.h"

#include <stdlib.h>
#include <sys/wait.h>

#include "base/log.h"
#include "disk/queue.h"
#include "disk/record.h"
#include "disk/udev.h"
#include "host/detect.h"
#include "host/oom-score.h"
#include "host/undo.h"
#include "unit/freeze.h"
#include "unit/least-weight.h"
#include "unit/moving-cap.h"

#define PATIENCE (5 * USEC_PER_SEC)

G_GNUC_NORETURN static void lift(const Host *host, const Disk *disk, const DiskPlan *plan) {
    g_autofree char *error = NULL;

    /* If it hangs, it must not keep the lock from the next daemon. */
    closefrom(STDERR_FILENO + 1);
    if (disk_write(host, disk, plan, &error) < 0) {
        log_error("%s: cannot lift the self-tuned ceiling: %s", disk->name, error);
        _exit(EXIT_FAILURE);
    }
    ceiling_record_save(disk, &(Knobs){0}, NULL);
    _exit(EXIT_SUCCESS);
}

G_GNUC_NORETURN static void lift_caps(const Host *host, dev_t device) {
    closefrom(STDERR_FILENO + 1);
    _exit(moving_caps_lift(host, device) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
}

/* Returns how many have ended well in time. */
static unsigned await_children(void) {
    unsigned succeeded = 0;

    for (uint64_t deadline = now_monotonic() + PATIENCE; now_monotonic() < deadline;) {
        int status;
        pid_t pid = waitpid(-1, &status, WNOHANG);
        if (pid < 0)
            break;
        if (pid == 0)
            g_usleep(10 * USEC_PER_MSEC);
        else
            succeeded += status == 0;
    }
    return succeeded;
}

int lift_ceilings(void) {
    g_autoptr(GPtrArray) disks = NULL;
    g_auto(Host) host = {0};
    unsigned wanted = 0;

    g_autoptr(GArray) capped = moving_caps_list_devices();
    bool has_work = ceiling_records_exist() || least_weights_exist() || frozen_cgroups_exist() ||
                    oom_scores_are_raised() || capped->len > 0;

    /* Whoever holds the lock looks after the disks. */
    auto_close int lock = has_work ? records_lock(0) : -1;
    if (lock < 0)
        return EXIT_SUCCESS;

    host_probe(&host);
    frozen_cgroups_set(&host, NULL);
    least_weights_set(&host, NULL);
    oom_scores_restore();
    for (size_t i = 0; host.cgroup_root && i < capped->len; i++, wanted++)
        if (fork() == 0)
            lift_caps(&host, g_array_index(capped, dev_t, i));
    disk_list(&disks);
    FOREACH (const Disk, disk, disks) {
        g_auto(DiskPlan) plan = {0};
        ceiling_record_load(disk, &plan.writes);
        if (knobs_empty(&plan.writes))
            continue;

        /* A sick disk must hold up neither the others nor a restart. */
        wanted++;
        if (fork() == 0)
            lift(&host, disk, &plan);
    }
    if (await_children() == wanted)
        return EXIT_SUCCESS;
    log_error("Not every self-tuned ceiling could be lifted.");
    return EXIT_FAILURE;
}
