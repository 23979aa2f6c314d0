/* How a ceiling becomes a cap for each user. */

#include "control/caps.h"
#include "support.h"

/* A ceiling of 800 requests a second. */
#define PRICES                                                                                                         \
    { .request = 0.001, .write_cost = 1 }
#define LEVEL 0.8
#define WRITER(place, rate, weight, ...)                                                                               \
    { place, "unit", {0, rate}, .share = (rate) / 1000.0, .due = weight, __VA_ARGS__ }

static const struct Scene {
    DiskUser users[6];
    uint64_t caps[6];
} scenes[] = {
    /* A light user gets no cap, and the flood gets all that it leaves. */
    {{WRITER("/flood", 950, 0.5), WRITER("/light", 50, 0.5)}, {750, 0}},
    {{WRITER("/a", 330, 0.25), WRITER("/b", 330, 0.25), WRITER("/c", 320, 0.25), WRITER("/light", 20, 0.25)},
     {260, 260, 260, 0}},
    {{WRITER("/job", 500, 0.1), WRITER("/service", 500, 0.9)}, {80, 720}},
    {{WRITER("/ended", 950, 0.5, .has_ended = true), WRITER("/light", 50, 0.5)}, {0, 0}},
    {{WRITER("/swapped", 950, 0.5, .is_swapped = true), WRITER("/light", 50, 0.5)}, {0, 0}},
};

static void count(Caps *caps, const DiskUser *users, double now) {
    static Row row = {.iops.now = {1, 1}, .bps.now = {4096, 4096}};
    g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(g_free);

    Traffic traffic = {1};

    for (; users->cgroup; users++) {
        traffic.writes.bytes += users->requests[WRITES] * 4096;
        DiskUser *user = g_memdup2(users, sizeof *users);
        user->row = &row;
        g_ptr_array_add(list, user);
    }
    caps_count(caps, list, traffic, now);
}

static void share_out(Caps *caps, CeilingState state) {
    Ceiling ceiling = ceiling_new((Estimate){0}, (BaseLatency){0});

    ceiling.state = state;
    ceiling.hold = (Hold){PRICES, .level = LEVEL, .gain = 1};
    /* The second time, it is known who is held back. */
    caps_share_out(caps, &ceiling);
    caps_share_out(caps, &ceiling);
    ceiling_clear(&ceiling);
}

static double cap_of(const Caps *caps, const char *cgroup, Direction direction) {
    const CapUser *user = g_hash_table_lookup(caps->users, cgroup);

    return user ? (double)user->streams[direction].cap : 0;
}

static void test_scene(const void *data) {
    const struct Scene *scene = data;
    g_auto(Caps) caps = caps_new();

    count(&caps, scene->users, 100);
    share_out(&caps, CEILING_HOLD);
    for (size_t i = 0; scene->users[i].cgroup; i++) {
        g_assert_cmpfloat_with_epsilon(cap_of(&caps, scene->users[i].cgroup, WRITES), (double)scene->caps[i], 1.5);
        g_assert_cmpfloat(cap_of(&caps, scene->users[i].cgroup, READS), ==, 0);
    }

    share_out(&caps, CEILING_OFF);
    for (size_t i = 0; scene->users[i].cgroup; i++)
        g_assert_cmpfloat(cap_of(&caps, scene->users[i].cgroup, WRITES), ==, 0);
}

static void test_a_slice_loses_its_cap_once_its_units_are_told_apart(void) {
    g_auto(Caps) caps = caps_new();

    count(&caps, (const DiskUser[2]){WRITER("/a.slice", 1000, 1)}, 100);
    share_out(&caps, CEILING_HOLD);
    g_assert_cmpfloat(cap_of(&caps, "/a.slice", WRITES), >, 0);

    count(&caps, (const DiskUser[3]){WRITER("/a.slice/flood", 950, 0.5), WRITER("/a.slice/light", 50, 0.5)}, 101);
    share_out(&caps, CEILING_HOLD);
    g_assert_cmpfloat(cap_of(&caps, "/a.slice", WRITES), ==, 0);
    g_assert_cmpfloat_with_epsilon(cap_of(&caps, "/a.slice/flood", WRITES), 750, 1.5);
}

static void test_a_backlog_does_not_pass_for_large_requests(void) {
    Row row = {.iops.now = {0, 100}, .bps.now = {0, 100 * MIB}};
    DiskUser flood = WRITER("/flood", 100, 1, .row = &row);
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    g_auto(Caps) caps = caps_new();

    count(&caps, (const DiskUser[2]){WRITER("/flood", 1000, 1)}, 100);
    share_out(&caps, CEILING_TEST);
    g_ptr_array_add(users, &flood);
    const Stream *stream = &((CapUser *)g_hash_table_lookup(caps.users, "/flood"))->streams[WRITES];
    caps_count(&caps, users, (Traffic){1, .writes = {1000, 1000 * 4096}}, 101);
    g_assert_cmpfloat(stream->size, ==, 4096);
    caps_count(&caps, users, (Traffic){1, .writes = {100, 100 * 4096}}, 102);
    g_assert_cmpfloat(stream->size, ==, 4096);

    for (int now = 103; now < 115; now++)
        caps_count(&caps, users, (Traffic){1, .writes = {100, 100 * MIB}}, now);
    g_assert_cmpfloat(stream->size, >, 0.8 * MIB);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/caps/scene", scenes, test_scene);
    g_test_add_func("/caps/slice", test_a_slice_loses_its_cap_once_its_units_are_told_apart);
    g_test_add_func("/caps/backlog", test_a_backlog_does_not_pass_for_large_requests);
    return g_test_run();
}
