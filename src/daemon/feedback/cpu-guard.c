#include "daemon/feedback/cpu-guard.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/log.h"
#include "control/cpu-shares.h"
#include "daemon/feedback/load-watch.h"
#include "host/cgroup-tree.h"
#include "host/undo.h"

/* This many steps of Nice= change a share about as much as a rank does. */
#define TELLING_NICE 10

struct CpuGuard {
    const Host *host;
    Bindings *bindings;
    Binder *binder;
    Ranks *ranks;
    Recorder *recorder;
    LoadWatch *watch;
    CpuShares shares;
    bool has_realtime_groups, has_weights, released;
};

/* On such a kernel, a task in a cgroup with the cpu controller is refused a real-time policy. */
static bool has_realtime_groups(void) {
    g_autofree char *release = attribute_read("/proc/sys/kernel", "osrelease");
    g_autofree char *beside = g_strconcat("/boot/config-", release, NULL),
                    *packaged = g_strconcat("/usr/lib/modules/", release, "/config", NULL);
    g_autofree char *config = attribute_read(file_exists(beside) ? beside : packaged, NULL);

    return config && strstr(config, "CONFIG_RT_GROUP_SCHED=y");
}

static bool is_polite(pid_t thread, void *any) {
    *(bool *)any = true;
    return getpriority(PRIO_PROCESS, (id_t)thread) >= TELLING_NICE || sched_getscheduler(thread) == SCHED_IDLE;
}

static bool is_urgent(pid_t thread, void *any) {
    *(bool *)any = true;
    return getpriority(PRIO_PROCESS, (id_t)thread) <= -TELLING_NICE;
}

/* With the cpu controller on, Nice= counts only within a unit. So the rank has to say what it said. */
static Rank rank_by_nice(const char *directory, Rank rank) {
    bool any = false;

    if (rank != RANK_PROTECTED && cgroup_visit_threads(directory, is_polite, &any) && any)
        return RANK_BACKGROUND;
    return rank == RANK_SERVICE && cgroup_visit_threads(directory, is_urgent, &any) && any ? RANK_PROTECTED : rank;
}

static bool may_act(const CpuGuard *guard) {
    return !guard->released && !guard->has_realtime_groups && guard->host->homes[CONTROLLER_CPU] == HOME_V2;
}

static Ranking find_rank(void *data, const char *cgroup) {
    const CpuGuard *guard = data;

    if (!may_act(guard) || !bindings_inherited_choice(guard->bindings, cgroup, KEY_AUTO_PROTECT, true))
        return (Ranking){0};

    Ranking ranking = ranks_get(guard->ranks, cgroup);
    g_autofree char *directory = g_strconcat(guard->host->cgroup_root, cgroup, NULL);
    uint64_t weight = attribute_number(directory, keys[KEY_CPU_WEIGHT].kernel_file, DEFAULT_WEIGHT);

    if (!ranking.reason)
        load_watch_hurry(guard->watch);
    ranking.rank = rank_by_nice(directory, ranking.rank);
    ranking.keeps_share = weight > JOB_CPU_WEIGHT && weight != DEFAULT_WEIGHT && weight != LEADING_CPU_WEIGHT;
    return ranking;
}

static void apply(CpuGuard *guard) {
    g_autoptr(GHashTable) weights = cpu_shares_list_weights(&guard->shares);
    bool had_weights = guard->has_weights;

    /* The mark comes first, as any undo record does. */
    guard->has_weights =
        g_hash_table_size(weights) > 0 && !bindings_observe(guard->bindings) && file_update(TRANSIENT_MARK, "") >= 0;
    if (guard->has_weights != had_weights)
        log_event(LOG_INFO, MESSAGE_CPUS_SHARED, NULL,
                  had_weights ? "The CPUs are no longer shared by rank." : "The CPUs are short, and shared by rank.");
    if (bindings_set_cpu_weights(guard->bindings, guard->has_weights ? weights : NULL))
        binder_size(guard->binder);
}

static bool on_frame(void *data, Frame *frame) {
    CpuGuard *guard = data;

    if (!frame) {
        g_hash_table_remove_all(guard->shares.contenders);
        return false;
    }
    cpu_shares_judge(&guard->shares, frame, find_rank, guard, now_seconds());
    apply(guard);
    recorder_note_cpus(guard->recorder, frame);
    return guard->has_weights;
}

void cpu_guard_set_released(CpuGuard *guard, bool released) {
    guard->released = released;
}

CpuGuard *cpu_guard_new(sd_event *event, const Host *host, Bindings *bindings, Binder *binder, Ranks *ranks,
                        Recorder *recorder) {
    CpuGuard *guard = g_new(CpuGuard, 1);

    *guard = (CpuGuard){host,
                        bindings,
                        binder,
                        ranks,
                        recorder,
                        load_watch_new(event, host, RESOURCE_CPU, on_frame, guard),
                        cpu_shares_new(),
                        has_realtime_groups()};
    return guard;
}

void cpu_guard_free(CpuGuard *guard) {
    load_watch_free(guard->watch);
    cpu_shares_clear(&guard->shares);
    g_free(guard);
}
