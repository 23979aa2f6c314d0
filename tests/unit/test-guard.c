/* Properties of the decisions about ceilings, each over many seeded disks. */

#include <math.h>

#include "simulated-daemon.h"
#include "support.h"

#define SEEDS 60

typedef void (*Property)(SimulatedDisk *disk, SimulatedDaemon *daemon);

static double between(const SimulatedDisk *disk, double low, double high) {
    return random_between(disk->random, low, high);
}

static void restart(SimulatedDaemon *daemon) {
    simulated_daemon_clear(daemon);
    *daemon = simulated_daemon();
}

/* The victim has been at work by itself when the property begins. */
static void for_many_disks(const void *property) {
    for (uint32_t seed = 1; seed <= SEEDS && !g_test_failed(); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        SimulatedDisk disk = simulated_volume(1, random);
        g_auto(SimulatedDaemon) daemon = simulated_daemon();

        disk.users[FLOOD].direction = disk.users[VICTIM].direction = WRITES;
        disk.iops = between(&disk, 500, 8000);
        disk.bps = disk.iops * between(&disk, 40000, 100000);
        disk.volume = g_rand_boolean(random);
        disk.users[FLOOD].size = 4096 << g_rand_int_range(random, 0, 7);
        disk.users[FLOOD].clients = 0;
        simulate(&disk, &daemon, 2);
        disk.users[FLOOD].clients = between(&disk, 32, 128);

        ((Property)property)(&disk, &daemon);
        if (g_test_failed())
            g_test_message("seed %u: %s, %.0f IOPS, depth %.0f, size %.0f", seed, disk.volume ? "volume" : "serial",
                           disk.iops, disk.users[FLOOD].clients, disk.users[FLOOD].size);
    }
}

/* The victim's own part of the disk counts as in use. */
static void assert_protected(SimulatedDisk *disk, SimulatedDaemon *daemon, double seconds) {
    unsigned writes = daemon->writes;
    Outcome outcome = simulate(disk, daemon, seconds);

    g_assert_cmpfloat(outcome.held, >, 0.999);
    g_assert_cmpfloat(outcome.crowded, <=, 0.03);
    g_assert_cmpfloat(outcome.victim, >=, disk->volume ? 0.95 : 0.65);
    g_assert_cmpfloat(outcome.flood + 80 / disk->iops, >=, disk->volume ? 0.8 : 0.75);
    g_assert_cmpfloat(daemon->writes - writes, <=, 4 + seconds / 3);
}

static void protects_within_ten_seconds(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 10);
    assert_protected(disk, daemon, 300);
    g_assert_cmpuint(daemon->guard.holds, ==, 1);
    g_assert_cmpstr(daemon->guard.contention.flood->unit, ==, "0.service");
    g_assert_cmpstr(daemon->guard.contention.victim->unit, ==, "1.service");
}

static void reacts_sooner_on_a_known_disk(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double depth = disk->users[FLOOD].clients;

    simulate(disk, daemon, 1.4);
    g_assert_false(daemon->guard.holding);
    simulate(disk, daemon, 20);
    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 30);
    g_assert_false(daemon->guard.holding);

    disk->users[FLOOD].clients = depth;
    simulate(disk, daemon, 1.4);
    g_assert_true(daemon->guard.holding);
}

static void braces_a_slow_disk_only_for_a_light_user(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    CostModel model = {40000000, 1000, 1000, 40000000, 1000, 1000};
    double depth = disk->users[FLOOD].clients;

    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 10);
    g_assert_false(guard_wants_small_requests(&daemon->guard));
    daemon->guard.estimate = estimate_new(&(CostModel){400000000, 9000, 9000, 400000000, 9000, 9000}, true);
    simulate(disk, daemon, 10);
    g_assert_false(guard_wants_small_requests(&daemon->guard));
    daemon->guard.estimate = estimate_new(&model, true);
    g_assert_cmpfloat(simulate(disk, daemon, 10).held, ==, 0);
    g_assert_true(guard_wants_small_requests(&daemon->guard));

    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 35);
    g_assert_true(!guard_wants_small_requests(&daemon->guard) && guard_is_calm(&daemon->guard, disk->traffic.seconds));
    disk->users[FLOOD].clients = depth;
    for (unsigned second = 0; second < 100; second++) {
        simulate(disk, daemon, 1);
        g_assert_false(guard_wants_small_requests(&daemon->guard));
    }
}

static void leaves_a_lone_job_alone(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 40);
    g_assert_cmpfloat(simulate(disk, daemon, 200).held, ==, 0);
    g_assert_true(daemon->guard.estimate.learned);
}

static void a_log_file_is_no_victim(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    restart(daemon);
    disk->users[VICTIM].writes_back = true;
    disk->users[VICTIM].on = 0.5;
    disk->users[VICTIM].off = 4.5;
    g_assert_cmpfloat(simulate(disk, daemon, 100).held, ==, 0);
}

static void outlasts_a_pause_and_then_lets_go(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 20);
    disk->users[VICTIM].clients = 0;
    g_assert_cmpfloat(simulate(disk, daemon, 25).held, >, 0.999);
    disk->users[VICTIM].clients = 2;
    simulate(disk, daemon, 10);
    assert_protected(disk, daemon, 60);

    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 35);
    g_assert_cmpfloat(simulate(disk, daemon, 20).flood, >=, 0.98);
}

static void follows_the_cap(SimulatedDisk *disk, SimulatedDaemon *daemon, double factor) {
    simulate(disk, daemon, between(disk, 15, 60));
    disk->iops *= factor;
    disk->bps *= factor;
    simulate(disk, daemon, 30);
    assert_protected(disk, daemon, 60);
}

static void follows_a_halved_cap(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->iops *= 2;
    disk->bps *= 2;
    follows_the_cap(disk, daemon, 0.5);
}

static void follows_a_tripled_cap(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->base_latency /= 3;
    follows_the_cap(disk, daemon, 3);
}

static void follows_the_size_of_requests(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 20);
    disk->users[FLOOD].size = disk->users[FLOOD].size > 32768 ? 4096 : 262144;
    simulate(disk, daemon, 40);
    assert_protected(disk, daemon, 60);
}

static void does_not_trust_its_model(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->users[FLOOD].price = between(disk, 0.4, 1.6);
    simulate(disk, daemon, 30);
    assert_protected(disk, daemon, 60);
}

static void an_old_estimate_is_no_cap(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    CostModel old = {(uint64_t)disk->bps, (uint64_t)disk->iops, (uint64_t)disk->iops,
                     (uint64_t)disk->bps, (uint64_t)disk->iops, (uint64_t)disk->iops};

    old = model_scaled(&old, between(disk, 0.1, 3));
    daemon->guard.estimate = estimate_new(&old, true);
    simulate(disk, daemon, 30);
    assert_protected(disk, daemon, 60);
}

/* Once the victim gets going, its seeks take a good part of the disk from the flood. */
static void makes_room_for_seeks(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->iops = 1200;
    disk->bps = 60e6;
    disk->volume = false;
    disk->users[FLOOD].size = 262144;
    disk->users[VICTIM].seek = between(disk, 0.002, 0.008);
    simulate(disk, daemon, 15);

    Outcome outcome = simulate(disk, daemon, 120);
    g_assert_cmpfloat(outcome.crowded, <=, 0.1);
    g_assert_cmpfloat(outcome.flood, >=, 0.3);
}

static void depth_is_no_queue(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double depth = disk->users[FLOOD].clients;

    disk->iops = 1e6;
    disk->bps = 1e12;
    disk->volume = true;
    disk->base_latency = between(disk, 0.002, 0.05);
    disk->users[FLOOD].clients = 0;
    restart(daemon);
    simulate(disk, daemon, 2);
    disk->users[FLOOD].clients = 4 * depth;
    g_assert_cmpfloat(simulate(disk, daemon, 600).held, ==, 0);

    /* Had it never seen the disk idle, it would have to try. */
    daemon->guard.unloaded[WRITES] = INFINITY;
    simulate(disk, daemon, 10);
    g_assert_cmpint(daemon->guard.retreat, ==, RETREAT_NO_QUEUE);
    g_assert_cmpuint(daemon->guard.holds, ==, 1);
    g_assert_cmpfloat(simulate(disk, daemon, 1200).flood, >=, 0.99);
}

/* At a millisecond a request, a few at a time keep a cloud volume always busy, far under its cap. */
static void being_busy_is_no_queue(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    *disk = simulated_volume(1e5, disk->random);
    disk->base_latency = 0.001;
    disk->users[FLOOD].clients = 2.5;
    restart(daemon);

    g_assert_cmpfloat(simulate(disk, daemon, 600).flood, >=, 0.99);
    g_assert_true(daemon->guard.holds <= 3 && !daemon->guard.estimate.learned);
}

static void stall_for_a_moment(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->iops /= 30;
    disk->bps /= 30;
    simulate(disk, daemon, 2.5);
    disk->iops *= 30;
    disk->bps *= 30;
}

static void recovers_from_a_stall(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 15);
    stall_for_a_moment(disk, daemon);
    g_assert_cmpfloat(simulate(disk, daemon, 15).flood, >=, 0.35);
    simulate(disk, daemon, 10);
    assert_protected(disk, daemon, 60);
}

static void change_speed(SimulatedDisk *disk, double factor) {
    disk->iops *= factor;
    disk->bps *= factor;
}

/* The disk shows what it can do, and then a ceiling is set while it does a sixteenth of that. */
static CostModel hold_in_a_bad_moment(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double depth = disk->users[FLOOD].clients;

    change_speed(disk, 16);
    disk->base_latency /= 16;
    /* It shows only behind a queue that is long enough to notice. */
    disk->users[FLOOD].clients *= 16;
    simulate(disk, daemon, 20);
    g_assert_true(daemon->guard.estimate.learned);
    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 40);
    CostModel shown = estimate_model(&daemon->guard.estimate);

    change_speed(disk, 1 / 16.0);
    disk->users[FLOOD].clients = depth;
    while (!daemon->guard.holding || !daemon->guard.hold.proven)
        simulate(disk, daemon, 0.1);
    return shown;
}

static void a_bad_moment_is_never_learned(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    CostModel shown = hold_in_a_bad_moment(disk, daemon), later;

    simulate(disk, daemon, 30);
    assert_protected(disk, daemon, 300);
    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 200);
    later = estimate_model(&daemon->guard.estimate);
    g_assert_cmpmem(&shown, sizeof shown, &later, sizeof later);
}

static void a_bad_moment_is_tested_again_within_seconds(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    hold_in_a_bad_moment(disk, daemon);
    simulate(disk, daemon, 7);
    change_speed(disk, 16);
    simulate(disk, daemon, 10);
    g_assert_cmpfloat(simulate(disk, daemon, 1).flood, >=, 0.125);
}

/* The flood gets no CPU time, so all that such a ceiling can hold back is the victim. */
static void a_ceiling_from_a_bad_moment_ends_if_the_flood_does_not_fill_it(SimulatedDisk *disk,
                                                                           SimulatedDaemon *daemon) {
    hold_in_a_bad_moment(disk, daemon);
    change_speed(disk, 16);
    disk->users[FLOOD].most_requests = 10 * PAGE_BYTES / disk->users[FLOOD].size;
    simulate(disk, daemon, 5);
    g_assert_cmpfloat(simulate(disk, daemon, 60).held, ==, 0);
}

static void follows_a_cache_that_runs_out_during_the_test(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->iops *= 2;
    disk->bps *= 2;
    while (!daemon->guard.holding)
        simulate(disk, daemon, 0.1);
    disk->iops /= 2;
    disk->bps /= 2;
    simulate(disk, daemon, 30);
    assert_protected(disk, daemon, 60);
}

static void a_stall_is_no_flood(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->volume = true;
    disk->base_latency = 1 / disk->iops;
    change_speed(disk, 4);
    disk->users[FLOOD].clients = 1;
    disk->users[FLOOD].size = PAGE_BYTES;
    simulate(disk, daemon, 30);
    daemon->guard.holds = 0;
    stall_for_a_moment(disk, daemon);
    simulate(disk, daemon, 10);
    g_assert_cmpuint(daemon->guard.holds, ==, 0);
}

static void a_job_that_has_ended_is_no_victim_of_the_next(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    restart(daemon);
    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 20);
    disk->users[disk->n_users] = disk->users[FLOOD];
    disk->users[disk->n_users].done = (UserCounters){0};
    disk->n_users++;
    disk->users[FLOOD].clients = 0;
    g_assert_cmpfloat(simulate(disk, daemon, 30).held, ==, 0);
}

static void gives_up_when_the_kernel_takes_over(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 15);
    disk->users[FLOOD].from_root = true;
    simulate(disk, daemon, 30);
    g_assert_cmpfloat(simulate(disk, daemon, 60).held, ==, 0);
}

static void cannot_hold_the_kernel_back(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->users[FLOOD].from_root = true;
    g_assert_cmpfloat(simulate(disk, daemon, 60).held, ==, 0);
}

static void stands_back_if_the_victim_does_worse(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->users[VICTIM].entangled = 3;
    simulate(disk, daemon, 15);
    g_assert_cmpint(daemon->guard.retreat, ==, RETREAT_NO_GAIN);
    g_assert_cmpfloat(simulate(disk, daemon, 3000).held, <=, 0.05);
}

static void more_headroom_leaves_more_unused(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 20);
    double usual = simulate(disk, daemon, 60).flood;

    daemon->guard.headroom = 0.4;
    simulate(disk, daemon, 5);
    g_assert_cmpfloat_with_epsilon(simulate(disk, daemon, 60).flood, usual - 0.28, 0.08);
}

static void survives_counters_that_wrap(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 20);
    guard_observe(&daemon->guard,
                  &(Observation){disk->traffic.seconds, {0.5, {1000, 4096000, -4e6}, .busy = 0.5}, 0.5});
    assert_protected(disk, daemon, 60);
}

/* A job that has swapped out begins to swap in. Its small reads queue for less time than one large write takes. */
static void test_queue_of_smaller_requests(void) {
    Hold hold = hold_new((Traffic){0.5, .writes = {80, 20e6, 30}, .busy = 0.5, .in_flight = 60});
    const Traffic writes = {0.5, .writes = {40, 10e6, 0.4}, .busy = 0.4},
                  reads = {0.5, {500, 500 * PAGE_BYTES, 6}, .busy = 0.5, .in_flight = 12};

    hold.target = 0.9;
    hold_observe(&hold, &(Observation){0.5, writes, 0.5}, false);
    g_assert_cmpint(hold.phase, ==, PHASE_STEADY);
    for (unsigned n = 0; n < 3; n++)
        hold_observe(&hold, &(Observation){1 + n / 2.0, reads, 0.1}, true);
    g_assert_cmpint(hold.phase, ==, PHASE_DRAIN);
    g_assert_cmpuint(hold_ceiling(&hold, HUNDRED_PERCENT).model.rrandiops, <, 1000);
}

static bool wants_small_requests(double bps, double size) {
    return hold_new((Traffic){1, .writes = {bps / size, bps, 60}, .busy = 1, .in_flight = 60}).small_requests;
}

static void test_large_requests_on_a_fast_disk(void) {
    g_assert_true(wants_small_requests(500e6, 4 << 20));
    g_assert_false(wants_small_requests(500e6, 256 << 10));
    g_assert_false(wants_small_requests(7e9, 4 << 20));
}

/* The figures are those of a disk that seeks, and so serves one request at a time. */
static HoldPhase phase_of_a_busy_disk(double target, double requests) {
    Hold hold = hold_new((Traffic){0.5, {85, 85 * PAGE_BYTES, 32}, .busy = 0.5, .in_flight = 64});
    const Traffic calm = {0.5, {42, 42 * PAGE_BYTES, 0.31}, .busy = 0.31},
                  busy = {0.5, {requests, requests * PAGE_BYTES, 1.2}, .busy = 0.495, .in_flight = 2};

    hold.target = target;
    hold_observe(&hold, &(Observation){0.5, calm, 0.5}, false);
    for (unsigned n = 0; n < 3; n++)
        hold_observe(&hold, &(Observation){1 + n / 2.0, busy, 0.5}, true);
    return hold.phase;
}

static void test_busy_under_a_high_ceiling(void) {
    g_assert_cmpint(phase_of_a_busy_disk(0.95, 81), ==, PHASE_STEADY);
    g_assert_cmpint(phase_of_a_busy_disk(0.95, 60), ==, PHASE_DRAIN);
    g_assert_cmpint(phase_of_a_busy_disk(0.75, 64), ==, PHASE_DRAIN);
}

static double trim_after(const double usage[static 6]) {
    Hold hold = hold_new((Traffic){0.5, {500, 500 * PAGE_BYTES, 32}, .busy = 0.5, .in_flight = 64});

    hold.target = 0.9;
    hold_observe(&hold, &(Observation){0.5, {0.5, {250, 250 * PAGE_BYTES, 0.1}, .busy = 0.1}, 0.5}, false);
    hold.next_probe = INFINITY;
    for (unsigned n = 0; n < 6; n++) {
        double requests = 450 * usage[n];
        Traffic traffic = {0.5, {requests, requests * PAGE_BYTES, 0.2}, .busy = 0.2};

        hold_observe(&hold, &(Observation){1 + n / 2.0, traffic, 0.5 * usage[n]}, false);
    }
    return hold.trim;
}

/* What the kernel loses in lending is made up for. What a flood has not asked for is no such loss. */
static void test_a_pause_lifts_no_ceiling(void) {
    g_assert_cmpfloat_with_epsilon(trim_after((double[]){0.9, 0.9, 0.9, 0.9, 0.9, 0.9}), 1 / 0.9, 0.01);
    g_assert_cmpfloat(trim_after((double[]){1, 1, 1, 1, 0.8, 0.5}), ==, 1);
    g_assert_cmpfloat(trim_after((double[]){1, 1, 0.3, 1, 1, 1}), ==, 1);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        Property check;
    } properties[] = {
#define PROPERTY(name) {"/guard/" #name, name}
        PROPERTY(protects_within_ten_seconds),
        PROPERTY(reacts_sooner_on_a_known_disk),
        PROPERTY(braces_a_slow_disk_only_for_a_light_user),
        PROPERTY(leaves_a_lone_job_alone),
        PROPERTY(a_log_file_is_no_victim),
        PROPERTY(outlasts_a_pause_and_then_lets_go),
        PROPERTY(follows_a_halved_cap),
        PROPERTY(follows_a_tripled_cap),
        PROPERTY(follows_the_size_of_requests),
        PROPERTY(does_not_trust_its_model),
        PROPERTY(an_old_estimate_is_no_cap),
        PROPERTY(makes_room_for_seeks),
        PROPERTY(depth_is_no_queue),
        PROPERTY(being_busy_is_no_queue),
        PROPERTY(recovers_from_a_stall),
        PROPERTY(a_bad_moment_is_never_learned),
        PROPERTY(a_bad_moment_is_tested_again_within_seconds),
        PROPERTY(a_ceiling_from_a_bad_moment_ends_if_the_flood_does_not_fill_it),
        PROPERTY(follows_a_cache_that_runs_out_during_the_test),
        PROPERTY(a_stall_is_no_flood),
        PROPERTY(a_job_that_has_ended_is_no_victim_of_the_next),
        PROPERTY(gives_up_when_the_kernel_takes_over),
        PROPERTY(cannot_hold_the_kernel_back),
        PROPERTY(stands_back_if_the_victim_does_worse),
        PROPERTY(more_headroom_leaves_more_unused),
        PROPERTY(survives_counters_that_wrap),
    };

    test_init(&argc, &argv);
    g_test_set_nonfatal_assertions();
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        g_test_add_data_func(properties[i].name, (const void *)properties[i].check, for_many_disks);
    g_test_add_func("/guard/queue-of-smaller-requests", test_queue_of_smaller_requests);
    g_test_add_func("/guard/large-requests-on-a-fast-disk", test_large_requests_on_a_fast_disk);
    g_test_add_func("/guard/busy-under-a-high-ceiling", test_busy_under_a_high_ceiling);
    g_test_add_func("/guard/a-pause-lifts-no-ceiling", test_a_pause_lifts_no_ceiling);
    return g_test_run();
}
