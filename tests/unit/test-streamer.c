/* A unit reads a set of files in passes, beside a quiet service's cache. Sizes are shares of the RAM. */

#include <math.h>

#include "control/streamer.h"
#include "support.h"

#define RESERVE 0.02
#define SERVICES_CACHE 0.5

static const struct Scene {
    double ram, rate; /* in bytes, and bytes a second */
    double free, set, passes;
    bool is_service, is_remembered; /* the kernel knows its pages from an earlier run */
    double least_kept, most_read;   /* of the service's cache, and in passes from the disk */
} scenes[] = {
    {GIB, 125e6, 0.3, 4, 1, .least_kept = 1, 1},
    {GIB, 2e9, 0.45, 4, 1, .least_kept = 0.95, 1},
    {256.0 * GIB, 2e9, 0.1, 4, 1, .least_kept = 1, 1},
    /* With no memory free, it takes its small part once. */
    {64.0 * GIB, 500e6, RESERVE, 4, 1, .least_kept = 0.85, 1},
    /* A checksum and then a copy, and the second night of a backup. */
    {GIB, 125e6, 0.3, 4, 2, .least_kept = 1, 2},
    {GIB, 125e6, 0.3, 2, 1, .is_remembered = true, .least_kept = 1, 1},
    /* What fits in the free memory is read once, and what does not is read twice at most. */
    {8.0 * GIB, 125e6, 0.3, 0.25, 20, .least_kept = 1, 1},
    {8.0 * GIB, 125e6, 0.1, 0.4, 20, .most_read = 2.1},
    {8.0 * GIB, 125e6, 0.1, 0.4, 20, .is_service = true, .is_remembered = true, .most_read = 1.1},
};

static void test_scene(const void *data) {
    const struct Scene *scene = data;
    double ram = scene->ram, set = scene->set * ram, kept = SERVICES_CACHE * ram, read = 0, now = 0;
    Memory memory = {ram, scene->free * ram, RESERVE * ram};
    CacheCounters counters = {0};
    Streamer streamer = {0};

    /* A pass that is longer than the cache misses every page, until the cache holds it all. */
    for (double seconds = 0.1; read < scene->passes * set && counters.cached < set;
         seconds = streamer_interval(&streamer, memory)) {
        double taken = fmin(fmin(scene->rate * seconds, scene->passes * set - read), set - counters.cached);
        double lacking = fmax(taken - (memory.free - memory.reserve), 0), lost = fmin(lacking, kept);

        counters.refetched += scene->is_remembered || read >= set ? taken : 0;
        counters.cached += taken - (lacking - lost);
        counters.evicted += lacking - lost;
        memory.free -= taken - lacking;
        kept -= lost;
        read += taken;
        streamer_observe(&streamer, counters, now += seconds);

        double trim = (double)streamer_size_trim(&streamer, memory, !scene->is_service);
        counters.cached -= trim;
        counters.evicted += trim;
        memory.free += trim;
    }
    g_assert_cmpfloat(kept / (SERVICES_CACHE * ram), >=, scene->least_kept);
    g_assert_cmpfloat(read / set, <=, scene->most_read + 1e-6);
}

static void test_dirty_pages_and_the_read_ahead_stay(void) {
    const Memory memory = {GIB, 0, 100.0 * MIB};
    Streamer streamer = {0};

    streamer_observe(&streamer, (CacheCounters){200.0 * MIB, 126.0 * MIB}, 1);
    g_assert_cmpuint(streamer_size_trim(&streamer, memory, true), ==, 10 * MIB);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/streamer/scene", scenes, test_scene);
    g_test_add_func("/streamer/dirty", test_dirty_pages_and_the_read_ahead_stay);
    return g_test_run();
}
