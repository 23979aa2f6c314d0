/* Properties of self-tuning, each over many seeded disks. */

#include <math.h>

#include "cli/measure/calibration.h"
#include "simulated-disk.h"
#include "support.h"

#define SEEDS 40

typedef void (*Property)(SimulatedDisk *disk, Tuner *tuner);

static double between(const SimulatedDisk *disk, double low, double high) {
    return exp(g_rand_double_range(disk->random, log(low), log(high)));
}

static void choose_load(SimulatedDisk *disk) {
    disk->depth = between(disk, 16, 128);
    disk->size = 4096 << g_rand_int_range(disk->random, 0, 6);
    disk->read_share = g_rand_int_range(disk->random, 0, 5) / 4.0;
}

static void for_many_disks(const void *property) {
    for (uint32_t seed = 1; seed <= SEEDS && !g_test_failed(); seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        SimulatedDisk disk = simulated_volume(1);

        disk.random = random;
        disk.iops = between(&disk, 300, 10000);
        disk.bps = disk.iops * between(&disk, 40000, 200000);
        disk.write_penalty = between(&disk, 1, 2);
        disk.volume = g_rand_boolean(random);
        choose_load(&disk);

        Tuner tuner = tuner_for(&disk, true);
        ((Property)property)(&disk, &tuner);
        if (g_test_failed())
            g_test_message("seed %u: %.0f IOPS, depth %.0f, size %.0f", seed, disk.iops, disk.depth, disk.size);
    }
}

/* After a minute, the disk is both used and free of a standing queue, at few writes. */
static void assert_tuned(SimulatedDisk *disk, Tuner *tuner) {
    simulate(disk, tuner, 60);
    Outcome outcome = simulate(disk, tuner, 120);

    g_assert_cmpfloat(outcome.share, >=, 0.9);
    g_assert_cmpfloat(outcome.crowded, <=, 0.1);
    g_assert_cmpuint(outcome.writes, <=, 20);
}

static void finds_the_capacity(SimulatedDisk *disk, Tuner *tuner) {
    assert_tuned(disk, tuner);
    g_assert_cmpstr(tuner_confidence(tuner), ==, "high");
}

/* The kernel divides its charges by the vrate, so they must not pass for I/O that nobody is charged for. */
static void learns_at_a_high_vrate(SimulatedDisk *disk, Tuner *tuner) {
    disk->vrate = 20;
    simulate(disk, tuner, 60);
    g_assert_cmpstr(tuner_confidence(tuner), !=, "none");
}

static void follows_a_change_of_speed(SimulatedDisk *disk, Tuner *tuner) {
    static const double factors[] = {2, 0.5, 0.5, 4, 1.2};

    assert_tuned(disk, tuner);
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        disk->iops *= factors[i];
        disk->bps *= factors[i];
        disk->base_latency /= factors[i];
        assert_tuned(disk, tuner);
    }
}

static void follows_a_change_of_mix(SimulatedDisk *disk, Tuner *tuner) {
    for (unsigned i = 0; i < 5; i++) {
        assert_tuned(disk, tuner);
        choose_load(disk);
    }
}

static void recovers_from_a_bad_minute_above_the_floor(SimulatedDisk *disk, Tuner *tuner) {
    SimulatedDisk healthy = *disk;
    CostModel model, floor = tuner->belief.capacity.floor;

    disk->iops = 20;
    disk->bps = 1e6;
    simulate(disk, tuner, 60);
    tuner_result(tuner, &model);
    g_assert_true(model.rrandiops >= floor.rrandiops && model.wrandiops >= floor.wrandiops &&
                  model.rbps >= floor.rbps && model.wbps >= floor.wbps);

    disk->iops = healthy.iops;
    disk->bps = healthy.bps;
    assert_tuned(disk, tuner);
}

static void assert_learns_nothing(SimulatedDisk *disk, Tuner *tuner) {
    Outcome outcome = simulate(disk, tuner, 300);

    g_assert_cmpstr(tuner_confidence(tuner), ==, "none");
    g_assert_cmpfloat(outcome.share, >=, 0.98);
}

static void a_cap_teaches_nothing(SimulatedDisk *disk, Tuner *tuner) {
    disk->cap_iops = simulated_capacity(disk) / 3;
    assert_learns_nothing(disk, tuner);
}

static void flushes_teach_nothing(SimulatedDisk *disk, Tuner *tuner) {
    disk->read_share = 0.5;
    disk->flush_seconds = 0.01;
    assert_learns_nothing(disk, tuner);
}

static void the_root_cgroup_teaches_nothing(SimulatedDisk *disk, Tuner *tuner) {
    disk->from_root = true;
    assert_learns_nothing(disk, tuner);
}

static void a_deep_pipe_is_no_queue(SimulatedDisk *disk, Tuner *tuner) {
    disk->base_latency = 3 * disk->depth / simulated_capacity(disk);
    assert_learns_nothing(disk, tuner);
}

static void a_ceiling_does_not_ratchet(SimulatedDisk *disk, Tuner *tuner) {
    assert_tuned(disk, tuner);
    g_assert_cmpfloat(simulate(disk, tuner, 1000).worst_share, >=, 0.85);
}

static void a_low_vrate_does_not_strangle(SimulatedDisk *disk, Tuner *tuner) {
    CostModel profile = disk->profile;

    /* Where the kernel leaves it after a full request queue. */
    disk->vrate =
        2 * simulated_capacity(disk) * request_cost(&profile, (Pattern){.random = true, .size = (uint64_t)disk->size});
    g_assert_cmpfloat(simulate(disk, tuner, 20).worst_share, >=, 0.8);
    assert_tuned(disk, tuner);
}

static void a_high_vrate_is_brought_down(SimulatedDisk *disk, Tuner *tuner) {
    disk->vrate = between(disk, 2, 20);
    assert_tuned(disk, tuner);
}

static void a_queue_that_tells_nothing_cannot_keep_a_ceiling(SimulatedDisk *disk, Tuner *tuner) {
    CostModel stale = model_scaled(&disk->profile, 0.003);

    tuner_restore(tuner, &stale);
    disk->read_share = 0;
    disk->flush_seconds = 1e-6;
    disk->depth = 1e4;
    disk->base_latency = 0.1;
    simulate(disk, tuner, 120);
    /* With nothing to measure, it comes within one step of a probe. */
    g_assert_cmpfloat(simulate(disk, tuner, 30).share, >=, 0.78);
}

static void an_untested_ceiling_moves_away_from_the_load(SimulatedDisk *disk, Tuner *tuner) {
    CostModel before, after;

    assert_tuned(disk, tuner);
    disk->cap_iops = simulated_capacity(disk) * 0.6;
    simulate(disk, tuner, 10);
    tuner_result(tuner, &before);
    g_assert_cmpuint(simulate(disk, tuner, 500).writes, ==, 0);
    simulate(disk, tuner, 500);
    tuner_result(tuner, &after);

    Traffic mix = tuner->tested_mix;
    g_assert_cmpfloat_with_epsilon(traffic_cost(&before, mix, true) / traffic_cost(&after, mix, true), 4, 0.2);
}

static void a_counter_that_wraps_is_passed_over(SimulatedDisk *disk, Tuner *tuner) {
    assert_tuned(disk, tuner);
    tuner_observe(tuner, &(Observation){disk->now, {1, {1000, 4096000, -4e6}, .busy = 1}, disk->profile, 1, 1});
    g_assert_cmpfloat(tuner->base_latency, >=, 0);
}

static void observing_sets_no_ceiling(SimulatedDisk *disk, Tuner *tuner) {
    CostModel model;

    *tuner = tuner_for(disk, false);
    g_assert_cmpuint(simulate(disk, tuner, 60).writes, ==, 0);
    g_assert_true(tuner_result(tuner, &model));
    g_assert_cmpuint(tuner->adjustments, ==, 1);
    double cost = request_cost(&model, (Pattern){.random = true, .size = (uint64_t)disk->size});
    g_assert_cmpfloat_with_epsilon(cost * simulated_capacity(disk), 1, 0.05);
}

static void a_wrong_start_is_mended(SimulatedDisk *disk, Tuner *tuner) {
    CostModel wrong = model_scaled(&disk->profile, between(disk, 0.003, 1)), floor = tuner->belief.capacity.floor;

    if (g_rand_boolean(disk->random))
        tuner_restore(tuner, &wrong);
    else {
        disk->profile = wrong;
        *tuner = tuner_new(&wrong, &floor, true, true);
    }
    assert_tuned(disk, tuner);
}

static void a_model_that_is_a_little_low_is_raised(SimulatedDisk *disk, Tuner *tuner) {
    CostModel floor = tuner->belief.capacity.floor;
    double cost = request_cost(&disk->profile, (Pattern){.random = true, .size = (uint64_t)disk->size});

    disk->profile = model_scaled(&disk->profile, 0.84 * cost * simulated_capacity(disk));
    *tuner = tuner_new(&disk->profile, &floor, true, true);
    assert_tuned(disk, tuner);
}

static void an_idle_disk_lets_it_sleep(SimulatedDisk *disk, Tuner *tuner) {
    assert_tuned(disk, tuner);
    g_assert_false(tuner_is_calm(tuner));
    disk->cap_iops = 1;
    simulate(disk, tuner, 15);
    g_assert_true(tuner_is_calm(tuner));

    /* A ceiling that binds leaves no queue, and without PSI nothing else tells of it. */
    g_assert_false(tuner_wants_a_look(tuner, (Traffic){40, .writes = {4, 4 * 4096, 0.01}}));
    g_assert_true(tuner_wants_a_look(tuner, (Traffic){40, .reads = {5 * disk->iops, 5 * disk->bps, 0.01}}));
}

int main(int argc, char **argv) {
    static const struct {
        const char *path;
        Property property;
    } properties[] = {
        {"/tuner/finds-the-capacity", finds_the_capacity},
        {"/tuner/learns-at-a-high-vrate", learns_at_a_high_vrate},
        {"/tuner/follows-a-change-of-speed", follows_a_change_of_speed},
        {"/tuner/follows-a-change-of-mix", follows_a_change_of_mix},
        {"/tuner/recovers-from-a-bad-minute-above-the-floor", recovers_from_a_bad_minute_above_the_floor},
        {"/tuner/a-cap-teaches-nothing", a_cap_teaches_nothing},
        {"/tuner/flushes-teach-nothing", flushes_teach_nothing},
        {"/tuner/the-root-cgroup-teaches-nothing", the_root_cgroup_teaches_nothing},
        {"/tuner/a-deep-pipe-is-no-queue", a_deep_pipe_is_no_queue},
        {"/tuner/a-ceiling-does-not-ratchet", a_ceiling_does_not_ratchet},
        {"/tuner/a-low-vrate-does-not-strangle", a_low_vrate_does_not_strangle},
        {"/tuner/a-high-vrate-is-brought-down", a_high_vrate_is_brought_down},
        {"/tuner/a-queue-that-tells-nothing-cannot-keep-a-ceiling", a_queue_that_tells_nothing_cannot_keep_a_ceiling},
        {"/tuner/an-untested-ceiling-moves-away-from-the-load", an_untested_ceiling_moves_away_from_the_load},
        {"/tuner/a-counter-that-wraps-is-passed-over", a_counter_that_wraps_is_passed_over},
        {"/tuner/observing-sets-no-ceiling", observing_sets_no_ceiling},
        {"/tuner/a-wrong-start-is-mended", a_wrong_start_is_mended},
        {"/tuner/a-model-that-is-a-little-low-is-raised", a_model_that_is_a_little_low_is_raised},
        {"/tuner/an-idle-disk-lets-it-sleep", an_idle_disk_lets_it_sleep},
    };

    test_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++)
        g_test_add_data_func(properties[i].path, (const void *)properties[i].property, for_many_disks);
    return g_test_run();
}
