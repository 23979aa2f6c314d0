/* Who counts as a leak, and who gets a shelter from it, on a host with 16G. */

#include "control/shelter.h"
#include "monitor/blame.h"
#include "monitor/leak.h"
#include "support.h"

#define FRAME 2.0

/* Sizes are in MiB, and rates are for a second. */
typedef struct Load {
    double held, growth, cache, refaults, swap_reads, io_stall;
    uint64_t max, low, swap_left;
} Load;

typedef struct World {
    Load db, other;
    double now, refaults[2], swapped_in[2], stalled[2];
    uint64_t swap_left, zram_left, free;
    bool forbidden, low_is_weak;
    Sample *sample;
    Frame *frame;
    LeakFinder *finder;
    Shelters shelters;
} World;

static void add_unit(World *world, Sample *sample, size_t index, const char *cgroup, Load *load) {
    Counters *counters = sample_add_group(sample, cgroup, world->now);

    load->held += load->growth * FRAME;
    counters->unreclaimable = (uint64_t)load->held * MIB;
    counters->memory = (uint64_t)(load->held + load->cache) * MIB;
    counters->memory_max = load->max > 0 ? load->max * MIB : UNLIMITED;
    counters->memory_low = load->low * MIB;
    counters->refaults = (uint64_t)(world->refaults[index] += load->refaults * FRAME);
    counters->swapped_in = (uint64_t)(world->swapped_in[index] += load->swap_reads * FRAME) * MIB;
    counters->stalled[RESOURCE_MEMORY] = 0;
    counters->stalled[RESOURCE_IO] = (uint64_t)((world->stalled[index] += load->io_stall * FRAME) * USEC_PER_SEC);
}

static bool allows(const void *world, const Row *row, KeyId key) {
    return !((const World *)world)->forbidden;
}

static void pass(World *world, unsigned frames) {
    for (; frames > 0; frames--) {
        g_autoptr(Sample) before = world->sample;

        world->now += FRAME;
        world->sample = sample_new(16 * GIB);
        world->sample->swap = (Swap){world->swap_left * MIB, world->zram_left * MIB};
        world->sample->free = world->free * MIB;
        world->sample->low_is_weak = world->low_is_weak;
        sample_add_group(world->sample, "", world->now);
        add_unit(world, world->sample, 0, "/db.service", &world->db);
        add_unit(world, world->sample, 1, "/other.service", &world->other);
        g_clear_pointer(&world->frame, frame_free);
        world->frame = frame_new(before ? before : world->sample, world->sample, NULL, false);
        leak_finder_judge(world->finder, world->frame, NULL, world->now);
        world->frame->leak_swap_left = world->other.swap_left * MIB;
        shelters_update(&world->shelters, world->frame, allows, world);
    }
}

static void open_world(World *world, const void *data) {
    *world = (World){{.cache = 4096}, {.held = 100}, .finder = leak_finder_new(), .shelters = shelters_new()};
    pass(world, 2);
}

static void close_world(World *world, const void *data) {
    frame_free(world->frame);
    sample_unref(world->sample);
    leak_finder_free(world->finder);
    shelters_clear(&world->shelters);
}

static uint64_t shelter_of(const World *world, const char *cgroup) {
    const uint64_t *size = g_hash_table_lookup(world->shelters.sizes, cgroup);

    return size ? *size / MIB : 0;
}

static void lose_to_a_leak(World *world) {
    world->other.growth = 50;
    pass(world, 3);
    world->db = (Load){.cache = 3000, .refaults = 500, .io_stall = 0.6};
    pass(world, 1);
}

static void test_the_victim_keeps_what_it_had(World *world, const void *data) {
    world->other.refaults = 9000;
    lose_to_a_leak(world);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 5120);
    g_assert_cmpuint(shelter_of(world, "/other.service"), ==, 0);

    /* It waits for the disk, as far as the kernel tells. */
    Blame blame = blame_for_memory(world->frame);
    g_assert_cmpint(blame.cause, ==, CAUSE_GROWTH);
    g_assert_cmpstr(blame.victim->cgroup, ==, "/db.service");
    g_assert_cmpfloat_with_epsilon(blame.culprit->lasting_growth / MIB, 45, 10);
}

static void test_it_lasts_as_long_as_the_leak(World *world, const void *data) {
    lose_to_a_leak(world);
    world->db.refaults = 0;
    pass(world, 100);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 5120);
    world->other = (Load){.held = 100};
    pass(world, 1);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 0);
}

static void test_what_fetches_its_growth_back_is_no_leak(World *world, const void *data) {
    lose_to_a_leak(world);
    world->other.growth = 0;
    world->other.swap_reads = 5;
    pass(world, 2);
    g_assert_nonnull(world->frame->leak);
    pass(world, 3);
    g_assert_null(world->frame->leak);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 0);

    world->other.swap_reads = 0;
    pass(world, 10);
    g_assert_null(world->frame->leak);
    world->other.growth = 50;
    pass(world, 1);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 5120);
}

static void test_a_leak_that_thrashes_is_still_one(World *world, const void *data) {
    lose_to_a_leak(world);
    world->other.growth = 1;
    world->other.swap_reads = 20;
    for (unsigned i = 0; i < 100; i++) {
        pass(world, 1);
        g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 5120);
    }
}

static void test_a_growing_cache_is_no_leak(World *world, const void *data) {
    world->db.refaults = 500;
    for (; world->other.cache < 8000; pass(world, 1))
        world->other.cache += 500;
    g_assert_null(world->frame->leak);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 0);
}

static void test_a_single_allocation_is_no_leak(World *world, const void *data) {
    world->other.held = 4000;
    pass(world, 5);
    g_assert_null(world->frame->leak);
}

static void test_idle_memory_is_not_kept(World *world, const void *data) {
    world->other.growth = 50;
    world->db.cache = 1000;
    pass(world, 5);
    g_assert_nonnull(world->frame->leak);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 0);
}

static void test_a_second_leak_gets_none(World *world, const void *data) {
    world->db = (Load){.growth = 40, .refaults = 500};
    world->other.growth = 50;
    pass(world, 10);
    g_assert_cmpuint(g_hash_table_size(world->shelters.sizes), ==, 0);
}

static void test_one_that_has_stopped_growing_passes_the_blame_on(World *world, const void *data) {
    world->db.growth = 200;
    pass(world, 10);
    g_assert_cmpstr(world->frame->leak->cgroup, ==, "/db.service");
    world->db.growth = 0.01;
    world->other.growth = 10;
    pass(world, 90);
    g_assert_cmpstr(world->frame->leak->cgroup, ==, "/other.service");
}

static void test_its_own_limit_is_no_leak_of_another(World *world, const void *data) {
    world->other.growth = 50;
    world->db = (Load){.cache = 4096, .refaults = 500, .io_stall = 0.6, .max = 4096};
    pass(world, 5);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 0);
    g_assert_cmpint(blame_for_memory(world->frame).cause, ==, CAUSE_OWN_LIMIT);
}

static void test_the_policy_can_forbid_it(World *world, const void *data) {
    lose_to_a_leak(world);
    world->forbidden = true;
    pass(world, 1);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 0);
}

static uint64_t next_firm_size(World *world) {
    pass(world, 1);
    return *(uint64_t *)g_hash_table_lookup(world->shelters.firm, "/db.service") / MIB;
}

static void test_it_is_firm_only_where_needed_and_while_the_leak_can_swap(World *world, const void *data) {
    lose_to_a_leak(world);
    world->db.low = 5120;
    world->other.swap_left = world->swap_left = 8000;
    g_assert_cmpuint(next_firm_size(world), ==, 0);
    world->low_is_weak = true;
    g_assert_cmpuint(next_firm_size(world), ==, 3375);
    world->db.low = 1000;
    g_assert_cmpuint(next_firm_size(world), ==, 1000);

    world->other.swap_left = 500;
    g_assert_cmpuint(next_firm_size(world), ==, 0);
    world->other.swap_left = 8000;
    world->swap_left = 1000;
    g_assert_cmpuint(next_firm_size(world), ==, 0);
}

static uint64_t next_push(World *world) {
    pass(world, 1);
    return shelters_size_push(&world->shelters, world->frame, 4096) / MIB;
}

static void leak_beside_zram(World *world) {
    world->other.swap_left = world->zram_left = 8000;
    lose_to_a_leak(world);
    pass(world, 50);
}

static void test_a_push_keeps_ahead_of_the_leak_and_fits_the_swap(World *world, const void *data) {
    leak_beside_zram(world);
    g_assert_cmpuint(shelter_of(world, "/db.service"), ==, 5120);
    g_assert_cmpfloat_with_epsilon((double)next_push(world), 200, 2);
    world->zram_left = 30;
    g_assert_cmpuint(next_push(world), ==, 30);
    world->other.swap_left = 0;
    g_assert_cmpuint(next_push(world), ==, 0);
}

static void test_nothing_is_pushed_without_need(World *world, const void *data) {
    leak_beside_zram(world);
    world->free = 2000;
    g_assert_cmpuint(next_push(world), ==, 0);
    world->free = 0;
    world->swap_left = 8000;
    g_assert_cmpuint(next_push(world), ==, 0);
    world->swap_left = 0;
    world->low_is_weak = true;
    g_assert_cmpuint(next_push(world), ==, 0);
    world->low_is_weak = false;
    world->other.refaults = 13000;
    g_assert_cmpuint(next_push(world), ==, 0);
    world->other.refaults = 0;
    g_assert_cmpuint(next_push(world), >, 0);
    world->forbidden = true;
    g_assert_cmpuint(next_push(world), ==, 0);
}

#define ADD(name, test) g_test_add("/shelter/" name, World, NULL, open_world, test, close_world)

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    ADD("size", test_the_victim_keeps_what_it_had);
    ADD("end", test_it_lasts_as_long_as_the_leak);
    ADD("in-use", test_what_fetches_its_growth_back_is_no_leak);
    ADD("thrashing", test_a_leak_that_thrashes_is_still_one);
    ADD("cache", test_a_growing_cache_is_no_leak);
    ADD("allocation", test_a_single_allocation_is_no_leak);
    ADD("idle", test_idle_memory_is_not_kept);
    ADD("two-leaks", test_a_second_leak_gets_none);
    ADD("next-leak", test_one_that_has_stopped_growing_passes_the_blame_on);
    ADD("own-limit", test_its_own_limit_is_no_leak_of_another);
    ADD("firm", test_it_is_firm_only_where_needed_and_while_the_leak_can_swap);
    ADD("push", test_a_push_keeps_ahead_of_the_leak_and_fits_the_swap);
    ADD("no-push", test_nothing_is_pushed_without_need);
    ADD("forbidden", test_the_policy_can_forbid_it);
    return g_test_run();
}
