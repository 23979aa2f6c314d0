#include "cli/measure/scratch-slice.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/files.h"
#include "cli/measure/progress.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "unit/systemd-blocking.h"

#define OPEN_PATIENCE (20 * USEC_PER_SEC)

static void detach(pid_t parent, int stdout_fd, int kept_fd) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent || setsid() < 0 || (stdout_fd >= 0 && dup2(stdout_fd, STDOUT_FILENO) < 0) ||
        (kept_fd >= 0 && (dup2(kept_fd, KEPT_FD) < 0 || fcntl(KEPT_FD, F_SETFD, 0) < 0)))
        _exit(EXIT_FAILURE);
    /* The child must not keep the descriptor of the disk's loan, which lasts as long as any copy is open. */
    closefrom(kept_fd >= 0 ? KEPT_FD + 1 : KEPT_FD);
    /* A shutdown must not have to wait for us. */
    signal(SIGTERM, SIG_DFL);
}

pid_t scratch_slice_fork(const ScratchSlice *scratch, int stdout_fd, int kept_fd) {
    pid_t parent = getpid(), pid = fork();
    if (pid != 0)
        return pid < 0 ? give_up(negative_errno(), "Cannot start a process: %s", g_strerror(errno)) : pid;

    detach(parent, stdout_fd, kept_fd);
    int r = scratch->cgroup ? attribute_write(scratch->cgroup, "cgroup.procs", "0") : 0;
    if (r < 0)
        _exit(give_up(EXIT_FAILURE, "Cannot enter %s: %s", scratch->slice, g_strerror(-r)));
    return 0;
}

int scratch_slice_check_worker(ScratchSlice *scratch) {
    if (waitpid(scratch->worker, NULL, WNOHANG) == 0)
        return 0;
    scratch->worker = 0;
    return give_up(-ESRCH, "The process in %s ended before the measurement did.", scratch->slice);
}

void process_end(pid_t *pid) {
    if (*pid > 0) {
        kill(*pid, SIGKILL);
        while (waitpid(*pid, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    *pid = 0;
}

static GVariant *slice_properties(const ScratchSlicePlan *plan) {
    GVariantBuilder properties = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(sv)"));

    g_variant_builder_add_parsed(&properties, "('Description', <'Scratch slice of slicectl'>)");
    g_variant_builder_add_parsed(&properties, "('StopWhenUnneeded', <true>)");
    g_variant_builder_add_parsed(&properties, "('IOAccounting', <true>)");
    if (plan->weight > 0)
        g_variant_builder_add_parsed(&properties, "('IOWeight', <%t>)", plan->weight);
    if (plan->memory_low > 0)
        g_variant_builder_add_parsed(&properties, "('MemoryLow', <%t>)", plan->memory_low);
    if (plan->memory_min > 0)
        g_variant_builder_add_parsed(&properties, "('MemoryMin', <%t>)", plan->memory_min);
    if (plan->memory_high > 0)
        g_variant_builder_add_parsed(&properties, "('MemoryHigh', <%t>)", plan->memory_high);
    if (plan->memory_max > 0) {
        g_variant_builder_add_parsed(&properties, "('MemoryMax', <%t>)", plan->memory_max);
        g_variant_builder_add_parsed(&properties, "('MemorySwapMax', <%t>)", plan->swap_max);
    }
    if (plan->capped_disk)
        g_variant_builder_add_parsed(&properties, "('IOWriteBandwidthMax', <[(%s, %t)]>)", plan->capped_disk,
                                     plan->write_bps_max);
    return g_variant_builder_end(&properties);
}

/* The scope is delegated, without controllers, so that we may move processes into it. */
static int start_units(sd_bus *bus, const ScratchSlice *scratch, const char *scope, const ScratchSlicePlan *plan) {
    g_autofree char *error = NULL;
    GVariant *arguments = g_variant_new_parsed(
        "(%s, 'fail', [('Description', <'Measurement by slicectl'>), ('Slice', <%s>), ('PIDs', <[%u]>),"
        " ('DelegateControllers', <@as []>), ('CollectMode', <'inactive-or-failed'>)], [(%s, %@a(sv))])",
        scope, scratch->slice, (uint32_t)scratch->holder, scratch->slice, slice_properties(plan));

    int r = systemd_start_transient(bus, arguments, &error);
    return r < 0 ? give_up(r, "Cannot make a scratch slice: %s", error) : 0;
}

static int await_cgroup(ScratchSlice *scratch, const char *cgroup_root, const char *scope) {
    g_autofree char *pid = g_strdup_printf("%d", scratch->holder);

    for (uint64_t deadline = now_monotonic() + OPEN_PATIENCE; now_monotonic() < deadline;) {
        g_autofree char *cgroup = cgroup_of_process(pid);
        if (cgroup && g_str_has_suffix(cgroup, scope)) {
            scratch->cgroup = g_strconcat(cgroup_root, cgroup, NULL);
            return 0;
        }
        g_usleep(10 * USEC_PER_MSEC);
    }
    return give_up(-ETIMEDOUT, "systemd has not started %s.", scope);
}

/* The name has no dash, because a dash would nest the slice. */
char *scratch_slice_name(const char *name) {
    return g_strdup_printf(SCRATCH_PREFIX "%d_%s", getpid(), name);
}

int scratch_slice_open(sd_bus *bus, const char *cgroup_root, const ScratchSlicePlan *plan, ScratchSlice **ret) {
    g_autofree char *name = scratch_slice_name(plan->name);
    g_autofree char *scope = g_strconcat(name, ".scope", NULL);
    ScratchSlice *scratch = g_new0(ScratchSlice, 1);
    scratch->slice = plan->parent ? g_strdup_printf("%.*s-%s.slice", (int)(strlen(plan->parent) - strlen(".slice")),
                                                    plan->parent, name)
                                  : g_strconcat(name, ".slice", NULL);

    scratch->holder = scratch_slice_fork(scratch, -1, -1);
    while (scratch->holder == 0)
        pause();

    int r = scratch->holder < 0 ? scratch->holder : start_units(bus, scratch, scope, plan);
    if (r >= 0)
        r = await_cgroup(scratch, cgroup_root, scope);
    if (r < 0)
        scratch_slice_close(scratch);
    else
        *ret = scratch;
    return r;
}

void scratch_slice_close(ScratchSlice *scratch) {
    process_end(&scratch->worker);
    process_end(&scratch->holder);
    g_free(scratch->slice);
    g_free(scratch->cgroup);
    g_free(scratch);
}
