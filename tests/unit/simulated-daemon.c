#include "simulated-daemon.h"

#include <math.h>
#include <sys/sysmacros.h>

#define DEVICE makedev(8, 0)

/* As in daemon/feedback/controller.c. */
#define SHORTEST_CENSUS_INTERVAL 0.4
#define CALM_CENSUS_FACTOR 10

Ceiling simulated_ceiling(void) {
    const CostModel profile = {1250000000, 30000, 30000, 1250000000, 30000, 30000};
    Ceiling ceiling = ceiling_new(estimate_new(&profile, false), (BaseLatency){0});

    ceiling.may_hold = true;
    ceiling.headroom = 0.1;
    return ceiling;
}

SimulatedDaemon simulated_daemon(void) {
    return (SimulatedDaemon){simulated_ceiling(), .counted = -INFINITY};
}

void simulated_daemon_clear(SimulatedDaemon *daemon) {
    ceiling_clear(&daemon->ceiling);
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
    bool contended = ceiling_needs_users(&daemon->ceiling), has_begun = contended && !daemon->contended;

    daemon->contended = contended;
    if (!has_begun &&
        disk->traffic.seconds < daemon->counted + SHORTEST_CENSUS_INTERVAL * (contended ? 1 : CALM_CENSUS_FACTOR))
        return;

    g_autoptr(Sample) before = daemon->census;
    daemon->census = take_census(disk);
    daemon->counted = disk->traffic.seconds;
    if (!before)
        return;

    g_autoptr(Frame) frame = frame_new(before, daemon->census, "sda", true);
    g_autoptr(GPtrArray) users = disk_users(frame);
    harm_count(&daemon->ceiling.harm, users, frame->disk->traffic, daemon->counted);
}

static Throttle steer(SimulatedDaemon *daemon) {
    const Ceiling *ceiling = &daemon->ceiling;
    CostModel model = ceiling->state != CEILING_OFF ? ceiling_model(ceiling, HUNDRED_PERCENT) : (CostModel){0};

    daemon->writes += memcmp(&model, &daemon->model, sizeof model) != 0;
    daemon->model = model;
    return (Throttle){ceiling->state != CEILING_OFF ? &daemon->model : NULL, ceiling_request_kib(ceiling) * 1024};
}

Outcome simulate(SimulatedDisk *disk, SimulatedDaemon *daemon, double seconds) {
    Ceiling *ceiling = &daemon->ceiling;
    Outcome outcome = {0};

    while (outcome.seconds < seconds - 1e-6) {
        Traffic before = disk->traffic;
        double charged = disk->charged;
        Outcome last = simulated_run(disk, steer(daemon), ceiling_interval(ceiling));

        outcome = outcome_join(outcome, last);
        if (ceiling_needs_users(ceiling))
            count_if_due(disk, daemon);
        ceiling_observe(ceiling, (Stretch){traffic_between(before, disk->traffic), disk->charged - charged},
                        disk->traffic.seconds);
        count_if_due(disk, daemon);
        if (g_getenv("SLICED_DEBUG"))
            g_test_message(
                "%7.2f: state %d, level %.2f, gain %.2f, write cost %.1f; depth %.1f, used %.2f, victim %.2f",
                disk->traffic.seconds, (int)ceiling->state, ceiling->hold.level, ceiling->hold.gain,
                ceiling->hold.prices.write_cost, traffic_depth(ceiling->last), last.used, last.victim);
    }
    return outcome;
}

uint32_t first_seed(void) {
    return last_seed(1);
}

uint32_t last_seed(uint32_t usual) {
    return g_getenv("SEED") ? (uint32_t)g_ascii_strtoull(g_getenv("SEED"), NULL, 10) : usual;
}
