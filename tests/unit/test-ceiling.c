/* Properties of the decisions about ceilings, each over many seeded disks. */

#include <math.h>

#include "simulated-daemon.h"
#include "support.h"

#define SEEDS 60

typedef void (*Property)(SimulatedDisk *disk, SimulatedDaemon *daemon);

static double between(const SimulatedDisk *disk, double low, double high) {
    return random_between(disk->random, low, high);
}

static bool is_held(const SimulatedDaemon *daemon) {
    return daemon->ceiling.state != CEILING_OFF;
}

static void restart(SimulatedDaemon *daemon) {
    simulated_daemon_clear(daemon);
    *daemon = simulated_daemon();
}

/* The victim has been at work by itself when the property begins. */
static void for_many_disks(const void *property) {
    for (uint32_t seed = first_seed(); seed <= last_seed(SEEDS) && !g_test_failed(); seed++) {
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
    g_assert_cmpuint(daemon->ceiling.holds, ==, 1);
    g_assert_cmpstr(daemon->ceiling.harm.flood->unit, ==, "0.service");
    g_assert_cmpstr(daemon->ceiling.harm.victim->unit, ==, "1.service");
}

static void reacts_within_a_second_and_a_half(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 1.4);
    g_assert_true(is_held(daemon));
}

static void is_ready_for_the_next_burst(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double depth = disk->users[FLOOD].clients;

    simulate(disk, daemon, 5);
    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 15);
    disk->users[FLOOD].clients = depth;
    g_assert_cmpfloat(simulate(disk, daemon, 5).victim, >=, disk->volume ? 0.85 : 0.6);
    g_assert_cmpuint(daemon->ceiling.holds, ==, 1);

    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 35);
    g_assert_false(is_held(daemon));
}

static void follows_a_fall_to_a_tenth(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->iops *= 10;
    disk->bps *= 10;
    disk->base_latency /= 10;
    simulate(disk, daemon, between(disk, 10, 40));
    disk->iops /= 10;
    disk->bps /= 10;
    simulate(disk, daemon, 10);
    g_assert_cmpfloat(simulate(disk, daemon, 20).victim, >=, disk->volume ? 0.9 : 0.65);
}

static void test_a_slower_disk_makes_writes_no_dearer(void) {
    Traffic fast = {.reads = {2700, 2700 * 4096}, .writes = {150, 150 * 4096}, .seconds = 1};
    Traffic slow = {.reads = {270, 270 * 4096}, .writes = {64, 64 * 4096}, .seconds = 1};

    g_assert_cmpfloat(prices_fit_write_cost(prices_of(fast, 1), fast, slow), ==, 1);
}

static void braces_a_slow_disk_only_for_a_light_user(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    CostModel model = {40000000, 1000, 1000, 40000000, 1000, 1000};
    double depth = disk->users[FLOOD].clients;

    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 10);
    g_assert_false(ceiling_request_kib(&daemon->ceiling));
    daemon->ceiling.estimate = estimate_new(&(CostModel){400000000, 9000, 9000, 400000000, 9000, 9000}, true);
    simulate(disk, daemon, 10);
    g_assert_false(ceiling_request_kib(&daemon->ceiling));
    daemon->ceiling.estimate = estimate_new(&model, true);
    g_assert_cmpfloat(simulate(disk, daemon, 10).held, ==, 0);
    g_assert_true(ceiling_request_kib(&daemon->ceiling));

    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 35);
    g_assert_true(!ceiling_request_kib(&daemon->ceiling) && ceiling_is_calm(&daemon->ceiling));
    disk->users[FLOOD].clients = depth;
    for (unsigned second = 0; second < 100; second++) {
        simulate(disk, daemon, 1);
        g_assert_false(ceiling_request_kib(&daemon->ceiling));
    }
}

static void leaves_a_lone_job_alone(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 40);
    g_assert_cmpfloat(simulate(disk, daemon, 200).held, ==, 0);
    g_assert_true(daemon->ceiling.estimate.learned);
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
    daemon->ceiling.estimate = estimate_new(&old, true);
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

static void a_false_alarm_does_not_shield_a_flood(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    disk->iops = 1e6;
    disk->bps = 1e12;
    disk->volume = true;
    disk->base_latency = 0.005;
    disk->users[FLOOD].clients = 128;
    restart(daemon);
    daemon->ceiling.harm.base = (BaseLatency){0};
    simulate(disk, daemon, 6);
    g_assert_cmpint(daemon->ceiling.retreat, ==, RETREAT_NO_QUEUE);

    disk->users[FLOOD].clients = 1024;
    disk->iops = 20000;
    simulate(disk, daemon, 4);
    g_assert_cmpint(daemon->ceiling.state, !=, CEILING_OFF);
}

static void outlasts_a_model_that_waits_behind_the_queue(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    Ceiling *ceiling = &daemon->ceiling;

    simulate(disk, daemon, 12);
    disk->iops /= 10;
    disk->bps /= 10;
    for (int step = 0; step < 20 && ceiling->state != CEILING_TEST; step++)
        simulate(disk, daemon, 0.1);
    g_assert_cmpint(ceiling->state, ==, CEILING_TEST);

    /* The flood is in debt, so only the victim is at work. */
    ceiling_observe(ceiling, (Stretch){{0.5, {20, 20 * PAGE_BYTES, 0.001}, .busy = 0.001}}, ceiling->now + 4);
    g_assert_cmpint(ceiling->state, ==, CEILING_HOLD);
}

static void the_end_of_a_queue_is_not_the_disks_own_latency(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    Ceiling *ceiling = &daemon->ceiling;

    for (int step = 0; step < 20 && ceiling->state != CEILING_TEST; step++)
        simulate(disk, daemon, 0.1);

    /* The lever has taken a while to write, and the queue ends within the first observation. */
    Traffic tail = traffic_scaled(ceiling->hold.saturated, 0.8);
    tail.seconds = ceiling->hold.saturated.seconds;
    tail.in_flight = 1;
    ceiling_observe(ceiling, (Stretch){tail, tail.seconds}, ceiling->now + tail.seconds + 0.4);
    g_assert_cmpint(ceiling->state, ==, CEILING_TEST);
}

static void a_rare_victim_costs_the_flood_little(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 12);
    g_assert_false(daemon->ceiling.harm.victims_are_rare);

    disk->users[VICTIM].clients = 1;
    disk->users[VICTIM].think = 0.6;
    simulate(disk, daemon, 15);
    g_assert_true(daemon->ceiling.harm.victims_are_rare);
    g_assert_cmpfloat(simulate(disk, daemon, 60).flood, >=, 0.9);
}

static void names_no_flood_between_bursts(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    Harm *harm = &daemon->ceiling.harm;
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    DiskUser journal = {"/journal", "journal", {0, 10}, 10 * PAGE_BYTES, 0.6, 0.5, .rank = RANK_SERVICE};

    simulate(disk, daemon, 12);
    g_assert_cmpuint(harm->floods, ==, 1);
    g_ptr_array_add(users, &journal);
    harm_count(harm, users, (Traffic){1, .writes = {15, 15 * PAGE_BYTES, 0.001}, .busy = 0.001}, harm->counted + 1);
    g_assert_cmpuint(harm->floods, ==, 0);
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
    daemon->ceiling.harm.base = (BaseLatency){0};
    simulate(disk, daemon, 10);
    g_assert_cmpint(daemon->ceiling.retreat, ==, RETREAT_NO_QUEUE);
    g_assert_cmpuint(daemon->ceiling.holds, ==, 1);
    g_assert_cmpfloat(simulate(disk, daemon, 1200).flood, >=, 0.99);
}

/* At a millisecond a request, a few at a time keep a cloud volume always busy, far under its cap. */
static void being_busy_is_no_queue(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    *disk = simulated_volume(1e5, disk->random);
    disk->base_latency = 0.001;
    disk->users[FLOOD].clients = 2.5;
    restart(daemon);

    g_assert_cmpfloat(simulate(disk, daemon, 600).flood, >=, 0.99);
    g_assert_true(daemon->ceiling.holds <= 3 && !daemon->ceiling.estimate.learned);
}

/* As on a host whose hypervisor is busy. */
static void late_completions_lower_no_ceiling(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double usual = disk->base_latency, late = 1.6 * simulated_work(disk, WRITES, disk->users[FLOOD].size) + usual;

    disk->volume = true;
    simulate(disk, daemon, 10);
    for (unsigned n = 0; n < 10; n++) {
        disk->base_latency = late;
        simulate(disk, daemon, 1.5);
        disk->base_latency = usual;
        simulate(disk, daemon, 0.5);
    }
    g_assert_cmpfloat(simulate(disk, daemon, 2).used, >=, 0.75);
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
    g_assert_true(daemon->ceiling.estimate.learned);
    disk->users[FLOOD].clients = 0;
    simulate(disk, daemon, 40);
    CostModel shown = daemon->ceiling.estimate.model;

    change_speed(disk, 1 / 16.0);
    disk->users[FLOOD].clients = depth;
    while (daemon->ceiling.state != CEILING_HOLD)
        simulate(disk, daemon, 0.1);
    return shown;
}

static void a_bad_moment_is_never_learned(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    CostModel shown = hold_in_a_bad_moment(disk, daemon), later;

    simulate(disk, daemon, 30);
    assert_protected(disk, daemon, 300);
    disk->users[VICTIM].clients = 0;
    simulate(disk, daemon, 200);
    later = daemon->ceiling.estimate.model;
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
    while (!is_held(daemon))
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
    daemon->ceiling.holds = 0;
    stall_for_a_moment(disk, daemon);
    simulate(disk, daemon, 10);
    g_assert_cmpuint(daemon->ceiling.holds, ==, 0);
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
    g_assert_cmpint(daemon->ceiling.retreat, ==, RETREAT_NO_GAIN);
    g_assert_cmpfloat(simulate(disk, daemon, 3000).held, <=, 0.05);
}

static void more_headroom_leaves_more_unused(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 20);
    double usual = simulate(disk, daemon, 60).flood;

    daemon->ceiling.headroom = 0.4;
    simulate(disk, daemon, 5);
    g_assert_cmpfloat_with_epsilon(simulate(disk, daemon, 60).flood, usual - 0.28, 0.08);
}

static void survives_counters_that_wrap(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    simulate(disk, daemon, 20);
    ceiling_observe(&daemon->ceiling, (Stretch){{0.5, {1000, 4096000, -4e6}, .busy = 0.5}, 0.5}, disk->traffic.seconds);
    assert_protected(disk, daemon, 60);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        Property check;
    } properties[] = {
#define PROPERTY(name) {"/ceiling/" #name, name}
        PROPERTY(protects_within_ten_seconds),
        PROPERTY(reacts_within_a_second_and_a_half),
        PROPERTY(is_ready_for_the_next_burst),
        PROPERTY(follows_a_fall_to_a_tenth),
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
        PROPERTY(a_false_alarm_does_not_shield_a_flood),
        PROPERTY(outlasts_a_model_that_waits_behind_the_queue),
        PROPERTY(the_end_of_a_queue_is_not_the_disks_own_latency),
        PROPERTY(a_rare_victim_costs_the_flood_little),
        PROPERTY(names_no_flood_between_bursts),
        PROPERTY(being_busy_is_no_queue),
        PROPERTY(late_completions_lower_no_ceiling),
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
    g_test_add_func("/ceiling/slower-disk", test_a_slower_disk_makes_writes_no_dearer);
    return g_test_run();
}
