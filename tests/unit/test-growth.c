/* Hosts whose units' memory follows a curve, with seeded noise. Sizes are shares of the RAM, and times are seconds. */

#include <math.h>

#include "control/oom-choice.h"
#include "monitor/forecast.h"
#include "support.h"

#define HOUR 3600.0
#define DAY (24 * HOUR)
#define TICK 90.0
/* The rest of the RAM is the kernel's and the small daemons'. */
#define USABLE 0.9
#define SEEDS 20

typedef enum Shape {
    LINE,   /* from "begin" on it grows by "gain" in each "period" */
    RAMP,   /* the same for one period */
    EASING, /* it approaches that gain ever more slowly */
    SAW,
    WAVE,
    STEPS,
} Shape;

typedef struct Curve {
    const char *name;
    double base;
    Shape shape;
    double gain, period, begin;
    Rank rank;
    bool is_new; /* it does not run before it begins */
} Curve;

static double size_at(const Curve *curve, double now, double phase) {
    double x = curve->period > 0 ? fmax(now - curve->begin, 0) / curve->period : 0;
    const double shapes[] = {x, fmin(x, 1), 1 - exp(-x), x - floor(x), sin(2 * G_PI * x + phase), floor(8 * x) / 8};

    return curve->is_new && now < curve->begin ? 0 : curve->base + curve->gain * shapes[curve->shape];
}

typedef struct World {
    const Curve *curves;
    double noise, phase;
    GRand *random;
    Growth growth;
    double now;
} World;

static double room_at(const World *world, double now) {
    double room = USABLE;

    for (const Curve *curve = world->curves; curve->name; curve++)
        room -= size_at(curve, now, world->phase);
    return room;
}

static void survey(World *world, double step) {
    g_autoptr(GArray) holdings = g_array_new(false, false, sizeof(Holding));
    double ram = world->growth.ram, room = USABLE * ram;

    world->now += step;
    for (const Curve *curve = world->curves; curve->name; curve++) {
        double size = size_at(curve, world->now, world->phase) * ram *
                      (1 + (world->random ? g_rand_double_range(world->random, -world->noise, world->noise) : 0));

        room -= size;
        if (size >= growth_notable(&world->growth))
            g_array_append_vals(holdings,
                                &(Holding){curve->name, 1, size, size_at(curve, world->now - step, world->phase) * ram,
                                           curve->is_new ? curve->begin : -INFINITY, INFINITY},
                                1);
    }
    growth_add(&world->growth, holdings, fmax(room, 0), world->now);
}

static World world_new(const Curve *curves, unsigned seed) {
    GRand *random = g_rand_new_with_seed(seed);

    return (World){curves, 0.03, g_rand_double_range(random, 0, 2 * G_PI), random,
                   growth_new(seed % 2 ? (double)GIB : 256.0 * GIB)};
}

static void world_clear(World *world) {
    g_clear_pointer(&world->random, g_rand_free);
    growth_clear(&world->growth);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

static const Curve leaks[][3] = {
    {{"db", 0.3, WAVE, 0.03, DAY}, {"leak", 0.02, LINE, 0.58, DAY, 3 * DAY}},
    {{"db", 0.3, WAVE, 0.03, DAY}, {"leak", 0.02, LINE, 0.58, DAY}},
    {{"db", 0.3, WAVE, 0.03, DAY}, {"leak", 0.02, LINE, 0.58, 7 * DAY, DAY}},
    {{"db", 0.3}, {"leak", 0.02, STEPS, 0.2, DAY / 3, DAY}},
};

static void test_a_slow_leak_is_announced(const void *curves) {
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        g_auto(World) world = world_new(curves, seed);
        Forecast forecast = {0};
        double end = 0;

        while (room_at(&world, end) > 0)
            end += TICK;
        while (!forecast.leak && world.now < end) {
            survey(&world, TICK);
            forecast = growth_forecast(&world.growth, NULL);
        }
        g_test_message("%.1f hours ahead, off by %+.0f%%", (end - world.now) / HOUR,
                       100 * (forecast.seconds_left / (end - world.now) - 1));
        g_assert_cmpfloat(end - world.now, >=, 2 * HOUR);
        g_assert_cmpstr(forecast.leak->cgroup, ==, "leak");
        /* On its first day, the history does not know the host's rhythm yet. */
        g_assert_cmpfloat_with_epsilon(forecast.seconds_left / (end - world.now), 1, world.now > DAY ? 0.25 : 1.0 / 3);

        while (world.now < end - HOUR) {
            survey(&world, TICK);
            g_assert_nonnull(growth_forecast(&world.growth, "leak").leak);
        }
        g_assert_cmpuint(forecast.leak->held->len, <, 256);
    }
}

static const Curve harmless[][3] = {
    {{"db", 0.3}, {"heap", 0.1, SAW, 0.35, 20 * 60}},
    {{"db", 0.3}, {"heap", 0.1, SAW, 0.35, 6 * HOUR}},
    {{"db", 0.3}, {"nightly", 0.1, SAW, 0.35, DAY}},
    {{"db", 0.5, WAVE, 0.2, DAY}},
    {{"db", 0.3, WAVE, 0.1, DAY}, {"web", 0.3, WAVE, 0.1, DAY}},
    {{"pool", 0.02, RAMP, 0.68, 8 * HOUR, HOUR}},
    {{"pool", 0.02, EASING, 0.83, 4 * HOUR, HOUR}},
    {{"pool", 0.02, RAMP, 0.85, 600, HOUR}},
    {{"db", 0.86}},
    {{"db", 0.8}, {"tiny", 0.01, LINE, 0.002, DAY}},
};

static void test_no_warning(const void *curves) {
    for (unsigned seed = 0; seed < SEEDS / 4; seed++) {
        g_auto(World) world = world_new(curves, seed);

        while (world.now < 4 * DAY) {
            survey(&world, TICK);
            g_assert_null(growth_forecast(&world.growth, NULL).leak);
        }
    }
}

static void test_the_history_is_restored(void) {
    g_auto(World) world = world_new(leaks[1], 1);

    while (!growth_forecast(&world.growth, NULL).leak)
        survey(&world, TICK);

    g_autofree char *text = growth_format(&world.growth);
    g_auto(Growth) whole = growth_new(GIB), of_another_boot = growth_new(GIB);
    growth_restore(&whole, text, world.now + 1);
    ((Holder *)g_hash_table_lookup(whole.holders, "leak"))->allowance = INFINITY;
    g_assert_cmpfloat(growth_forecast(&whole, NULL).seconds_left, ==,
                      growth_forecast(&world.growth, NULL).seconds_left);
    growth_restore(&of_another_boot, text, 10);
    g_assert_cmpuint(g_hash_table_size(of_another_boot.holders), ==, 0);

    for (size_t i = 0; i < strlen(text); i += 37) {
        g_auto(Growth) damaged = growth_new(GIB);

        text[i] = 'z';
        growth_restore(&damaged, text, world.now + 1);
        FOREACH_VALUE (const Holder, holder, damaged.holders)
            g_assert_true(isfinite(series_at(holder->held, 0)));
    }
}

static void test_a_restart_begins_a_new_history(void) {
    g_auto(Growth) growth = growth_new(GIB);
    g_autoptr(GArray) holdings = g_array_new(false, false, sizeof(Holding));

    g_array_append_vals(holdings, &(Holding){"leak", 1, 800.0 * MIB, NAN}, 1);
    growth_add(&growth, holdings, 0, 10);
    g_array_index(holdings, Holding, 0) = (Holding){"leak", 2, 100.0 * MIB, 800.0 * MIB};
    growth_add(&growth, holdings, 0, 11);
    g_assert_cmpfloat(holder_rise(g_hash_table_lookup(growth.holders, "leak")).excess, ==, 100.0 * MIB);
}

static void test_one_step_and_a_limited_unit_get_no_warning(void) {
    const Curve curves[] = {{"db", 0, RAMP, 0.87, 600, HOUR}, {0}};
    g_auto(World) world = world_new(curves, 1), limited = world_new(leaks[1], 1);
    Grower grower = {0};

    survey(&world, TICK);
    for (int i = 0; i < 3; i++) {
        survey(&world, i == 0 ? 5 * HOUR : 5);
        grower_update(&grower, &world.growth);
        g_assert_null(growth_forecast(&world.growth, NULL).leak);
        g_assert_false(grower_is_leak(&grower, &world.growth));
    }
    g_free(grower.cgroup);

    while (!growth_forecast(&limited.growth, NULL).leak)
        survey(&limited, TICK);
    ((Holder *)g_hash_table_lookup(limited.growth.holders, "leak"))->allowance = 20.0 * MIB;
    g_assert_null(growth_forecast(&limited.growth, "leak").leak);
}

#define SERVICE .rank = RANK_SERVICE
#define PROTECTED .rank = RANK_PROTECTED
#define JOB .rank = RANK_JOB

/* Each runs until the memory is gone, or for two days. */
static const struct Shortage {
    const char *victim, *ended; /* by the kernel, and by OnPressure=kill */
    Curve curves[4];
} shortages[] = {
    {"leak", "leak", {{"db", 0.5, SERVICE}, {"leak", 0, LINE, 0.2, 1, HOUR, SERVICE}}},
    {"leak", "leak", {{"db", 0.5, SERVICE}, {"leak", 0, LINE, 0.001, 1, HOUR, SERVICE}}},
    {"leak", "leak", {{"db", 0.4, SERVICE}, {"leak", 0.1, LINE, 0.02, 1, HOUR, SERVICE}, {"job", 0.15, JOB}}},
    /* The database has only just warmed up, or is still at it. */
    {"leak", "leak", {{"db", 0, RAMP, 0.7, 20, 100, SERVICE}, {"leak", 0, LINE, 0.1, 1, 130, SERVICE}}},
    {"leak", "leak", {{"db", 0, LINE, 0.6, 6 * HOUR, 100, SERVICE}, {"leak", 0, LINE, 0.01, 1, 6 * HOUR, SERVICE}}},
    {"leak", "leak", {{"db", 0, RAMP, 0.75, 10 * HOUR, 100, SERVICE}, {"leak", 0, LINE, 0.001, 1, 11 * HOUR, SERVICE}}},
    /* The database's query is only the last straw. */
    {"leak", "leak", {{"db", 0.5, RAMP, 0.1, 5, DAY, SERVICE}, {"leak", 0, LINE, 0.33, DAY, 100, SERVICE}}},
    {"leak", "leak", {{"heap", 0.2, SAW, 0.25, 600, SERVICE}, {"leak", 0, LINE, 0.6, DAY, 100, SERVICE}}},
    {"job", NULL, {{"job", 0.4, JOB}, {"db", 0, LINE, 0.01, 1, 100, SERVICE, true}}},
    {"job", NULL, {{"job", 0.2, JOB}, {"web", 0.3, SERVICE}, {"db", 0.2, LINE, 0.01, 1, HOUR, PROTECTED}}},
    {"web", NULL, {{"small", 0.05, JOB}, {"web", 0.2, SERVICE}, {"db", 0.2, LINE, 0.01, 1, HOUR, PROTECTED}}},
    {"job", NULL, {{"job", 0.6, JOB}, {"db", 0.25, LINE, 0.001, 1, HOUR, SERVICE}}},
    /* No small daemon dies for a protected leak. */
    {NULL, NULL, {{"small", 0.05, SERVICE}, {"db", 0.2, LINE, 0.01, 1, HOUR, PROTECTED}}},
    /* A full host is no reason to kill for size, nor for a little growth. */
    {NULL, NULL, {{"db", 0.88, SERVICE}}},
    {"cron", NULL, {{"db", 0.88, SERVICE}, {"cron", 0, LINE, 0.002, 1, HOUR, JOB}}},
};

static OomChoice choose(const World *world, const Grower *grower) {
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));

    for (const Curve *curve = world->curves; curve->name; curve++)
        if (g_hash_table_contains(world->growth.holders, curve->name))
            g_array_append_vals(candidates,
                                &(Candidate){g_hash_table_lookup(world->growth.holders, curve->name), curve->rank}, 1);
    return oom_choose(grower, &world->growth, candidates);
}

/* As the daemon does, it surveys at each tick and whenever the room has changed by an eighth. */
static double next_step(const World *world) {
    double step = 0.1, room = room_at(world, world->now);

    while (step < TICK && fabs(room_at(world, world->now + step) - room) < fmax(room / 8, 0.005))
        step += 0.1;
    return step;
}

static void test_shortage(const void *data) {
    const struct Shortage *shortage = data;

    for (unsigned seed = 0; seed < 2; seed++) {
        g_auto(World) world = world_new(shortage->curves, seed);
        Grower grower = {0};
        OomChoice choice = {0};
        g_autofree char *ended = NULL;

        g_clear_pointer(&world.random, g_rand_free);
        for (double step = 1; room_at(&world, world.now + step) > 0 && world.now < 2 * DAY; step = next_step(&world)) {
            survey(&world, step);
            grower_update(&grower, &world.growth);
            choice = choose(&world, &grower);
            if (!ended && grower_may_be_ended(&grower, &world.growth, choice) && memory_is_exhausted(&world.growth))
                ended = g_strdup(grower.cgroup);
        }
        g_assert_cmpstr(choice.victim ? choice.victim->cgroup : NULL, ==, shortage->victim);
        g_assert_cmpstr(ended, ==, shortage->ended);
        g_free(grower.cgroup);
    }
}

static void test_a_leak_that_has_filled_the_host_stays_the_victim(void) {
    const Curve curves[] = {{"db", 0.5, RAMP, 0.012, 10, 400, SERVICE}, {"leak", 0, RAMP, 0.38, 10, 100, SERVICE}, {0}};
    g_auto(World) world = world_new(curves, 1);
    Grower grower = {0};

    g_clear_pointer(&world.random, g_rand_free);
    while (world.now < 410) {
        survey(&world, 1);
        grower_update(&grower, &world.growth);
    }
    g_assert_cmpstr(choose(&world, &grower).victim->cgroup, ==, "leak");
    g_assert_false(grower_is_leak(&grower, &world.growth));
    g_free(grower.cgroup);
}

static void add_numbered(const char *name, size_t number, const void *data, GTestDataFunc test) {
    g_autofree char *path = g_strdup_printf("/growth/%s/%zu", name, number);

    g_test_add_data_func(path, data, test);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(leaks); i++)
        add_numbered("leak", i, leaks[i], test_a_slow_leak_is_announced);
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        add_numbered("harmless", i, harmless[i], test_no_warning);
    for (size_t i = 0; i < G_N_ELEMENTS(shortages); i++)
        add_numbered("shortage", i, &shortages[i], test_shortage);
    g_test_add_func("/growth/restored", test_the_history_is_restored);
    g_test_add_func("/growth/restart", test_a_restart_begins_a_new_history);
    g_test_add_func("/growth/unsound", test_one_step_and_a_limited_unit_get_no_warning);
    g_test_add_func("/growth/stuck", test_a_leak_that_has_filled_the_host_stays_the_victim);
    return g_test_run();
}
