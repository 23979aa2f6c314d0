/* The promises of a ceiling on disks and loads that are harder than those of test-ceiling.c.
 * Nothing here looks into the controller, so the figures of two controllers can be compared. */

#include <math.h>

#include "simulated-daemon.h"
#include "support.h"

#define SEEDS 12
#define QUIET_SECONDS 10
#define FIRST_SECONDS 60
#define LATER_SECONDS 180
/* Of its rate under the ideal ceiling. */
#define VICTIM_KEEPS 0.9

typedef enum Promise {
    PROTECTS,
    KEEPS_QUEUE_SHORT,
    USES_DISK,
    ACTS_SOON,
    SPARES_LONE_JOB,
    DOES_NO_HARM,
    N_PROMISES,
} Promise;

static const struct {
    const char *figure;
    double least, most;
} promises[] = {
    [PROTECTS] = {"victim's rate, of that under the ideal ceiling", VICTIM_KEEPS, INFINITY},
    [KEEPS_QUEUE_SHORT] = {"time with a standing queue", 0, 0.03},
    [USES_DISK] = {"use of the disk, of that without control", 0.75, INFINITY},
    [ACTS_SOON] = {"seconds of the first minute without protection", 0, 13},
    [SPARES_LONE_JOB] = {"time in which a lone job is held", 0, 0},
    [DOES_NO_HARM] = {"rates on a disk with room, of those without control", 0.98, INFINITY},
};

static double between(const SimulatedDisk *disk, double low, double high) {
    return random_between(disk->random, low, high);
}

static void slow_volume(SimulatedDisk *disk) {
    disk->iops = between(disk, 500, 8000);
    disk->bps = disk->iops * between(disk, 40000, 100000);
    disk->users[FLOOD].clients = between(disk, 32, 128);
    disk->users[FLOOD].size = PAGE_BYTES << g_rand_int_range(disk->random, 0, 7);
}

/* docs/testing.md gives the reasons for the proportions of SSDs. */
static void make_writes_dear(SimulatedDisk *disk) {
    disk->write_cost = between(disk, 1.4, 13);
    disk->written_cost = between(disk, 1, 6);
    disk->users[FLOOD].direction = WRITES;
}

static void dear_writes(SimulatedDisk *disk) {
    slow_volume(disk);
    /* Its writes are then about as quick as those of a slow volume. */
    disk->iops = between(disk, 4000, 8000);
    disk->bps = disk->iops * between(disk, 40000, 100000);
    make_writes_dear(disk);
}

/* Alone, it takes a fifth of the disk. */
static void add_busy_reader(SimulatedDisk *disk) {
    SimulatedUser *victim = &disk->users[VICTIM];

    victim->clients = 0.2 * disk->iops * (victim->think + simulated_latency(disk, READS, PAGE_BYTES));
}

static void dear_writes_and_busy_reader(SimulatedDisk *disk) {
    dear_writes(disk);
    disk->users[FLOOD].size = PAGE_BYTES;
    disk->users[VICTIM].think = 0.005;
    add_busy_reader(disk);
}

static void large_requests(SimulatedDisk *disk) {
    slow_volume(disk);
    disk->link_bps = disk->bps * between(disk, 0.25, 4);
    disk->users[FLOOD].size = MIB;
}

/* A victim that thought for 25 ms would not notice a queue on such a disk. */
static void ssd(SimulatedDisk *disk) {
    disk->volume = false;
    disk->iops = between(disk, 80000, 380000);
    disk->bps = disk->iops * between(disk, 4200, 24000);
    disk->channels = between(disk, 20, 120);
    disk->users[FLOOD].clients = disk->channels * between(disk, 2, 8);
    disk->users[VICTIM].think = 2 * simulated_latency(disk, READS, PAGE_BYTES);
    disk->users[VICTIM].clients = 1;
}

static void ssd_large_reads(SimulatedDisk *disk) {
    ssd(disk);
    disk->users[FLOOD].clients = between(disk, 8, 64);
    disk->users[FLOOD].size = MIB;
}

static void ssd_large_reads_and_rare_reader(SimulatedDisk *disk) {
    ssd_large_reads(disk);
    disk->users[VICTIM].think = 0.025;
}

static void ssd_writes(SimulatedDisk *disk) {
    ssd(disk);
    make_writes_dear(disk);
}

static void ssd_writes_and_busy_reader(SimulatedDisk *disk) {
    ssd_writes(disk);
    add_busy_reader(disk);
}

static void burst_of_1_s(SimulatedDisk *disk) {
    slow_volume(disk);
    disk->burst = 1;
    disk->peak = between(disk, 2, 10);
}

static void burst_of_30_s(SimulatedDisk *disk) {
    burst_of_1_s(disk);
    disk->burst = 30;
}

static void flood_in_bursts(SimulatedDisk *disk) {
    slow_volume(disk);
    disk->users[FLOOD].on = between(disk, 2, 10);
    disk->users[FLOOD].off = between(disk, 2, 30);
}

static void add_floods(SimulatedDisk *disk, unsigned more) {
    while (more-- > 0)
        disk->users[disk->n_users++] = disk->users[FLOOD];
}

static void two_floods(SimulatedDisk *disk) {
    slow_volume(disk);
    add_floods(disk, 1);
    disk->users[FLOOD].size = PAGE_BYTES << g_rand_int_range(disk->random, 0, 7);
}

static void three_equal_floods(SimulatedDisk *disk) {
    slow_volume(disk);
    add_floods(disk, 2);
}

static void four_to_eight_equal_floods(SimulatedDisk *disk) {
    slow_volume(disk);
    add_floods(disk, (unsigned)g_rand_int_range(disk->random, 3, 8));
}

/* Together they make about a fifth of the requests that the disk can do, some reads and some writes. */
static void many_light_users(SimulatedDisk *disk) {
    unsigned users = (unsigned)between(disk, 20, 100);
    SimulatedUser light = disk->users[VICTIM];

    slow_volume(disk);
    light.clients = 1;
    for (disk->n_users = VICTIM; disk->n_users <= users; disk->n_users++) {
        light.think = users / (0.2 * disk->iops) * between(disk, 0.5, 2);
        light.direction = g_rand_boolean(disk->random) ? READS : WRITES;
        disk->users[disk->n_users] = light;
    }
}

#define CASE(name) #name, name

/* A promise that is listed must still be broken on some disk, and any other on none. */
static const struct Case {
    const char *name;
    void (*build)(SimulatedDisk *disk);
} cases[] = {
    {CASE(slow_volume)},
    {CASE(dear_writes)},
    {CASE(dear_writes_and_busy_reader)},
    {CASE(large_requests)},
    {CASE(ssd)},
    {CASE(ssd_large_reads)},
    {CASE(ssd_large_reads_and_rare_reader)},
    {CASE(ssd_writes)},
    {CASE(ssd_writes_and_busy_reader)},
    {CASE(burst_of_1_s)},
    {CASE(burst_of_30_s)},
    {CASE(flood_in_bursts)},
    {CASE(two_floods)},
    {CASE(three_equal_floods)},
    {CASE(four_to_eight_equal_floods)},
    {CASE(many_light_users)},
};

/* The disk's true proportions, scaled until the load takes nine tenths of it. The kernel adds up the costs of a request
 * and of its bytes, which a volume does not, so that takes a few rounds. */
static CostModel ideal_ceiling(SimulatedDisk disk) {
    uint64_t reads = (uint64_t)disk.iops, writes = (uint64_t)(disk.iops / disk.write_cost);
    CostModel model = {(uint64_t)disk.bps, reads, reads, (uint64_t)(disk.bps / disk.written_cost), writes, writes};

    disk.users[FLOOD].off = 0;
    model = model_scaled(&model, 0.9);
    for (unsigned round = 0; round < 3; round++)
        model = model_scaled(&model, 0.9 / simulated_run(&disk, (Throttle){&model}, 2).used);
    return model;
}

/* Takes a copy of the disk. */
static Outcome later_under(SimulatedDisk disk, const CostModel *ceiling) {
    simulated_run(&disk, (Throttle){ceiling}, FIRST_SECONDS);
    return simulated_run(&disk, (Throttle){ceiling}, LATER_SECONDS);
}

/* The light users are at work by themselves before a flood comes. */
static void begin_quietly(SimulatedDisk *disk, SimulatedDaemon *daemon) {
    double clients[MOST_USERS];

    for (unsigned i = 0; i < disk->n_users; i++) {
        clients[i] = disk->users[i].clients;
        disk->users[i].clients *= !disk->users[i].is_flood;
    }
    simulate(disk, daemon, QUIET_SECONDS);
    for (unsigned i = 0; i < disk->n_users; i++)
        disk->users[i].clients = clients[i];
}

static void measure_flood(SimulatedDisk disk, double figures[N_PROMISES]) {
    g_auto(SimulatedDaemon) daemon = simulated_daemon();
    CostModel model = ideal_ceiling(disk);

    begin_quietly(&disk, &daemon);
    Outcome without = later_under(disk, NULL), ideal = later_under(disk, &model);

    /* The case is fair: there is a queue, and a ceiling can remove it and keep the promises. */
    g_assert_cmpfloat(without.crowded, >, promises[KEEPS_QUEUE_SHORT].most);
    g_assert_cmpfloat(ideal.crowded, <=, promises[KEEPS_QUEUE_SHORT].most);
    g_assert_cmpfloat(ideal.used / without.used, >=, promises[USES_DISK].least);
    g_assert_cmpfloat(ideal.victim, >, without.victim);

    figures[ACTS_SOON] = 0;
    for (double end = disk.traffic.seconds + FIRST_SECONDS; disk.traffic.seconds < end;) {
        Outcome moment = simulate(&disk, &daemon, 0.5);
        figures[ACTS_SOON] += moment.victim < VICTIM_KEEPS * ideal.victim ? moment.seconds : 0;
    }

    Outcome later = simulate(&disk, &daemon, LATER_SECONDS);
    figures[PROTECTS] = later.victim / ideal.victim;
    figures[KEEPS_QUEUE_SHORT] = later.crowded;
    figures[USES_DISK] = later.used / without.used;
}

static double measure_lone_job(SimulatedDisk disk) {
    g_auto(SimulatedDaemon) daemon = simulated_daemon();

    disk.n_users = 1;
    return simulate(&disk, &daemon, FIRST_SECONDS).held;
}

/* The floods ask for only 60% of the disk. */
static double measure_harm(SimulatedDisk disk) {
    g_auto(SimulatedDaemon) daemon = simulated_daemon();
    unsigned floods = 0;

    for (unsigned i = 0; i < disk.n_users; i++)
        floods += disk.users[i].is_flood;
    for (SimulatedUser *user = disk.users; user < disk.users + disk.n_users; user++)
        if (user->is_flood)
            user->most_requests = 0.6 / floods / simulated_work(&disk, user->direction, user->size);
    begin_quietly(&disk, &daemon);

    SimulatedDisk twin = disk;
    Outcome with = simulate(&disk, &daemon, 2 * FIRST_SECONDS),
            without = simulated_run(&twin, (Throttle){0}, with.seconds);
    g_assert_cmpfloat(without.crowded, ==, 0);
    return fmin(with.flood / without.flood, with.victim / without.victim);
}

static void test_case(const void *data) {
    const struct Case *c = data;
    double figures[SEEDS][N_PROMISES];

    for (uint32_t n = 0; n < SEEDS; n++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(last_seed(n + 1));
        SimulatedDisk disk = simulated_volume(1, random);

        c->build(&disk);
        measure_flood(disk, figures[n]);
        figures[n][SPARES_LONE_JOB] = measure_lone_job(disk);
        figures[n][DOES_NO_HARM] = measure_harm(disk);
    }

    for (Promise p = 0; p < N_PROMISES; p++) {
        double lowest = INFINITY, highest = -INFINITY;
        unsigned broken = 0;

        for (unsigned n = 0; n < SEEDS; n++) {
            lowest = fmin(lowest, figures[n][p]);
            highest = fmax(highest, figures[n][p]);
            broken += !(figures[n][p] >= promises[p].least && figures[n][p] <= promises[p].most);
        }
        g_test_message("%-52s %6.3f to %6.3f, short on %u of %d", promises[p].figure, lowest, highest, broken, SEEDS);
        g_assert_cmpuint(broken, ==, 0);
    }
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_set_nonfatal_assertions();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/promises/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
