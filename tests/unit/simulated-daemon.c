#include "simulated-daemon.h"

#include <math.h>
#include <sys/sysmacros.h>

#define DEVICE makedev(8, 0)

/* As in daemon/controller.c. */
#define SHORTEST_CENSUS_INTERVAL 0.4
#define CENSUS_INTERVAL_PER_CGROUP 0.006
#define CALM_CENSUS_FACTOR 10

Guard simulated_guard(void) {
    Guard guard = guard_new(estimate_new(&(CostModel){1250000000, 30000, 30000, 1250000000, 30000, 30000}, false));

    guard.may_hold = true;
    guard.headroom = 0.1;
    return guard;
}

SimulatedDaemon simulated_daemon(void) {
    return (SimulatedDaemon){simulated_guard(), .counted = -INFINITY};
}

void simulated_daemon_clear(SimulatedDaemon *daemon) {
    guard_clear(&daemon->guard);
    g_clear_pointer(&daemon->census, sample_unref);
}

static Sample *take_census(const SimulatedDisk *disk) {
    Sample *sample = sample_new(GIB);
    double now = disk->traffic.seconds;

    sample_add_disk(sample, &(DiskCounters){"sda", DEVICE, .control = "iocost", .traffic = disk->traffic});
    IoCounters *host = counters_add_io(sample_add_group(sample, "", now), DEVICE);
    for (unsigned i = 0; i < disk->n_users; i++) {
        const SimulatedUser *user = &disk->users[i];
        char cgroup[32];

        g_snprintf(cgroup, sizeof cgroup, "/%u.service", i);
        host->done.requests[user->direction] += floor(user->done.requests);
        host->done.bytes[user->direction] += user->done.bytes;
        if (user->from_root)
            continue;

        Counters *counters = sample_add_group(sample, cgroup, now);
        IoCounters *io = counters_add_io(counters, DEVICE);
        counters->stalled[RESOURCE_IO] = (uint64_t)(user->done.stalled * USEC_PER_SEC);
        io->weight = (uint64_t)user->weight;
        io->done.requests[user->direction] = floor(user->done.requests);
        io->done.bytes[user->direction] = user->done.bytes;
    }
    return sample;
}

static void count_if_due(const SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double interval = fmax(SHORTEST_CENSUS_INTERVAL, (disk->n_users + 1) * CENSUS_INTERVAL_PER_CGROUP) *
                      (guard_needs_users(&daemon->guard) ? 1 : CALM_CENSUS_FACTOR);
    if (disk->traffic.seconds < daemon->counted + interval)
        return;

    g_autoptr(Sample) before = daemon->census;
    daemon->census = take_census(disk);
    daemon->counted = disk->traffic.seconds;
    if (!before)
        return;

    g_autoptr(Frame) frame = frame_new(before, daemon->census, "sda", true);
    g_autoptr(GPtrArray) users = disk_users(frame);
    guard_count(&daemon->guard, users, daemon->counted);
}

static Throttle steer(SimulatedDaemon *daemon) {
    const Guard *guard = &daemon->guard;
    CostModel model = guard->holding ? hold_ceiling(&guard->hold, HUNDRED_PERCENT).model : (CostModel){0};

    daemon->writes += memcmp(&model, &daemon->model, sizeof model) != 0;
    daemon->model = model;
    return (Throttle){guard->holding ? &daemon->model : NULL,
                      guard_wants_small_requests(guard) ? SMALL_REQUEST_KIB * 1024 : 0};
}

Outcome simulate(SimulatedDisk *disk, SimulatedDaemon *daemon, double seconds) {
    Guard *guard = &daemon->guard;
    Outcome outcome = {0};

    while (outcome.seconds < seconds - 1e-6) {
        Traffic before = disk->traffic;
        double charged = disk->charged;

        outcome = outcome_join(outcome, simulated_run(disk, steer(daemon), guard_interval(guard)));
        if (guard_needs_users(guard))
            count_if_due(disk, daemon);
        guard_observe(guard, &(Observation){disk->traffic.seconds, traffic_between(before, disk->traffic),
                                            disk->charged - charged});
        count_if_due(disk, daemon);
    }
    return outcome;
}
