/* The simulator itself, without a controller. The expected figures follow from the disks' descriptions. */

#include "simulated-disk.h"
#include "support.h"

#define assert_near(actual, expected) g_assert_cmpfloat_with_epsilon((actual) / (expected), 1, 0.02)

typedef struct Rates {
    double of[MOST_USERS]; /* each user's requests a second */
    Traffic traffic;
    double charged;
} Rates;

static Rates measure(SimulatedDisk *disk, Throttle throttle, double seconds) {
    SimulatedDisk before = *disk;

    simulated_run(disk, throttle, seconds);
    Rates rates = {.traffic = traffic_between(before.traffic, disk->traffic),
                   .charged = (disk->charged - before.charged) / seconds};
    for (unsigned i = 0; i < disk->n_users; i++)
        rates.of[i] = (disk->users[i].done.requests - before.users[i].done.requests) / seconds;
    return rates;
}

static Rates settled(SimulatedDisk *disk, Throttle throttle) {
    simulated_run(disk, throttle, 5);
    return measure(disk, throttle, 10);
}

/* A small read takes 200 µs. */
static void make_ssd(SimulatedDisk *disk) {
    disk->volume = false;
    disk->iops = 160000;
    disk->bps = 2e9;
    disk->channels = 32;
    disk->write_cost = 4;
    disk->written_cost = 2;
}

static void meets_its_rates(SimulatedDisk *disk) {
    static const struct {
        bool ssd;
        Direction direction;
        double size, requests;
    } loads[] = {
        {false, READS, 4096, 1000},        {false, READS, 32768, 1000}, {false, WRITES, 400000, 100},
        {true, READS, 4096, 160000},       {true, WRITES, 4096, 40000}, {true, READS, 2e6, 1000},
        {true, WRITES, 2e6, 1e9 / 2.02e6},
    };

    disk->n_users = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        if (loads[i].ssd)
            make_ssd(disk);
        disk->users[FLOOD].direction = loads[i].direction;
        disk->users[FLOOD].size = loads[i].size;

        Traffic traffic = settled(disk, (Throttle){0}).traffic;
        Flow flow = loads[i].direction == READS ? traffic.reads : traffic.writes;
        assert_near(flow.requests / traffic.seconds, loads[i].requests);
        assert_near(flow.bytes, flow.requests * loads[i].size);
        assert_near(flow.waited / traffic.seconds, 64);
        assert_near(traffic_busy(traffic), 1);
        g_assert_cmpfloat(flow.requests, ==, traffic_requests(traffic));
    }
}

static double idle_latency(SimulatedDisk *disk, Direction direction, double size) {
    disk->users[FLOOD].clients = 0;
    disk->users[VICTIM].think = 1;
    disk->users[VICTIM].direction = direction;
    disk->users[VICTIM].size = size;
    return traffic_latency(settled(disk, (Throttle){0}).traffic);
}

static void latency_grows_with_size(SimulatedDisk *disk) {
    assert_near(idle_latency(disk, READS, 1e6), 300e-6);
    disk->link_bps = 1e8;
    assert_near(idle_latency(disk, READS, 4096), 300e-6);
    assert_near(idle_latency(disk, READS, 1e6), 10.3e-3);

    make_ssd(disk);
    assert_near(idle_latency(disk, READS, 4096), 200e-6);
    assert_near(idle_latency(disk, READS, 1e6), 700e-6);
    assert_near(idle_latency(disk, WRITES, 1e6), 1215e-6);
}

static void channels_work_side_by_side(SimulatedDisk *disk) {
    make_ssd(disk);
    disk->n_users = 1;
    for (double depth = 4; depth <= 256; depth *= 2) {
        disk->users[FLOOD].clients = depth;

        Traffic traffic = settled(disk, (Throttle){0}).traffic;
        assert_near(traffic_latency(traffic), 200e-6 * MAX(depth / 32, 1));
        assert_near(traffic_requests(traffic) / traffic.seconds, 5000 * MIN(depth, 32));
        g_assert_cmpfloat(traffic_busy(traffic), >, 0.95);
    }
}

static void a_burst_is_spent_and_saved_up(SimulatedDisk *disk) {
    disk->n_users = 1;
    disk->peak = 3;
    for (disk->burst = 1; disk->burst <= 30; disk->burst *= 30) {
        disk->users[FLOOD].clients = 0;
        simulated_run(disk, (Throttle){0}, 2);
        disk->users[FLOOD].clients = 64;
        assert_near(measure(disk, (Throttle){0}, disk->burst / 2).traffic.reads.requests, 1500 * disk->burst);
        assert_near(measure(disk, (Throttle){0}, 10).of[FLOOD], 1000);

        /* A pause earns what the caps would have allowed in it. */
        disk->users[FLOOD].clients = 0;
        double requests = measure(disk, (Throttle){0}, disk->burst / 2).traffic.reads.requests;
        disk->users[FLOOD].clients = 64;
        assert_near(requests + measure(disk, (Throttle){0}, disk->burst).traffic.reads.requests, 1500 * disk->burst);
        disk->spent = 0;
    }
}

static void a_queue_is_shared_by_depth(SimulatedDisk *disk) {
    disk->users[VICTIM].think = 0;
    disk->users[VICTIM].clients = 16;
    disk->users[VICTIM].weight = 10000;

    Rates rates = settled(disk, (Throttle){0});
    assert_near(rates.of[FLOOD], 800);
    assert_near(rates.of[VICTIM], 200);
    g_assert_cmpfloat(simulated_run(disk, (Throttle){0}, 1).crowded, ==, 1);
}

static const CostModel ceiling = {1000000000, 800, 800, 1000000000, 200, 200};

static void a_ceiling_is_shared_by_weight(SimulatedDisk *disk) {
    double light = 2 / 0.0253, rest = 800 - light;

    disk->users[2] = disk->users[3] = disk->users[FLOOD];
    disk->users[2].weight = 200;
    disk->users[3].direction = WRITES;
    disk->n_users = 4;

    Rates rates = settled(disk, (Throttle){&ceiling});
    assert_near(rates.of[VICTIM], light);
    assert_near(rates.of[FLOOD], rest / 4);
    assert_near(rates.of[2], rest / 2);
    assert_near(rates.of[3], rest / 4 / 4);
    assert_near(rates.charged, 1);
    assert_near(traffic_latency(rates.traffic), 300e-6);
}

static void a_queue_drains_under_a_ceiling(SimulatedDisk *disk) {
    disk->n_users = 1;
    disk->users[FLOOD].clients = 400;
    simulated_run(disk, (Throttle){0}, 5);
    g_assert_cmpfloat_with_epsilon(simulated_run(disk, (Throttle){&ceiling}, 10).crowded, 0.2, 0.01);
}

static void large_requests_are_split(SimulatedDisk *disk) {
    disk->n_users = 1;
    disk->users[FLOOD].size = 400000;

    Rates rates = settled(disk, (Throttle){.largest_request = 100000});
    assert_near(rates.of[FLOOD], 100);
    assert_near(rates.traffic.reads.requests / rates.traffic.seconds, 400);
}

static void a_flood_pauses(SimulatedDisk *disk) {
    disk->users[FLOOD].on = 5;
    disk->users[FLOOD].off = 15;
    g_assert_cmpfloat_with_epsilon(simulated_run(disk, (Throttle){0}, 100).crowded, 0.25, 0.01);
    assert_near(disk->users[FLOOD].done.stalled, 25);
}

static void many_light_users_add_up(SimulatedDisk *disk) {
    disk->users[VICTIM].think = 0.5;
    for (disk->n_users = 2; disk->n_users <= 100; disk->n_users++)
        disk->users[disk->n_users] = disk->users[VICTIM];

    Rates rates = settled(disk, (Throttle){&ceiling});
    assert_near(rates.of[100], 4);
    assert_near(rates.of[FLOOD], 400);
    assert_near(disk->users[100].done.stalled, 15 * 4 * 300e-6);
}

typedef void (*Check)(SimulatedDisk *disk);

static void on_a_volume(const void *check) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    SimulatedDisk disk = simulated_volume(1000, random);

    ((Check)check)(&disk);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
#define ADD(check) g_test_add_data_func("/simulated-disk/" #check, (const void *)check, on_a_volume)
    ADD(meets_its_rates);
    ADD(latency_grows_with_size);
    ADD(channels_work_side_by_side);
    ADD(a_burst_is_spent_and_saved_up);
    ADD(a_queue_is_shared_by_depth);
    ADD(a_ceiling_is_shared_by_weight);
    ADD(a_queue_drains_under_a_ceiling);
    ADD(large_requests_are_split);
    ADD(a_flood_pauses);
    ADD(many_light_users_add_up);
    return g_test_run();
}
