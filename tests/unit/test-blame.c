/* Usage and blame, replayed from samples that no kernel has made. */

#include <math.h>
#include <sys/sysmacros.h>

#include "monitor/blame.h"
#include "monitor/harm.h"
#include "support.h"

#define SECONDS 2.0
#define SDA makedev(8, 0)
#define SDB makedev(8, 16)

/* What a cgroup does between the two samples. Its I/O is reads from sda. A limit of 0 is none. */
typedef struct Group {
    const char *cgroup;
    double iops, io_stall, memory_stall;
    uint64_t weight, iops_max;
    uint64_t memory, growth, low, high, max;
    double cpus, discarded;
    double discarded_earlier;
} Group;

typedef struct Scene {
    const char *expected; /* "CAUSE VICTIM CULPRIT", or NULL for no blame */
    double busy;
    Group groups[6];
    const char *syncing; /* the array that is being checked on sda */
    double latency;      /* 64 ms by default; that of the idle disk is 1 ms */
    uint64_t free;
    double discards; /* how many are in the disk, on average */
    Group host;
} Scene;

static uint64_t limit(uint64_t number) {
    return number > 0 ? number : UNLIMITED;
}

static void add_group(Sample *sample, const Group *group, double seconds) {
    Counters *counters = sample_add_group(sample, group->cgroup, seconds);
    IoCounters *io = counters_add_io(counters, SDA);

    io->done.requests[READS] = group->iops * seconds;
    io->done.discarded = group->discarded_earlier + group->discarded * seconds;
    counters->cpu_usec = (uint64_t)(group->cpus * seconds * USEC_PER_SEC);
    io->weight = group->weight;
    io->iops_max[READS] = limit(group->iops_max);
    counters->stalled[RESOURCE_IO] = (uint64_t)(group->io_stall * seconds * USEC_PER_SEC);
    counters->stalled[RESOURCE_MEMORY] = (uint64_t)(group->memory_stall * seconds * USEC_PER_SEC);
    counters->memory = group->memory + group->growth * (uint64_t)seconds;
    counters->memory_low = group->low;
    counters->memory_high = limit(group->high);
    counters->memory_max = limit(group->max);
}

static Sample *sample_at(const Scene *scene, double seconds) {
    Sample *sample = sample_new(16 * GIB);
    double requests = 1000 * scene->busy * seconds, latency = scene->latency > 0 ? scene->latency : 0.064;
    Traffic traffic = {seconds,
                       {requests, requests * 4096, requests * latency},
                       .busy = scene->busy * seconds,
                       .discards.waited = scene->discards * seconds};

    sample_add_disk(
        sample, &(DiskCounters){"sda", SDA, .control = "bfq", .traffic = traffic, .raid = {scene->syncing, "check"}});
    sample_add_disk(sample, &(DiskCounters){"sdb", SDB, .control = "none", .traffic = {seconds}});
    sample->free = scene->free;
    if (scene->host.cgroup)
        add_group(sample, &scene->host, seconds);
    else
        sample_add_group(sample, "", seconds);
    for (size_t i = 0; i < G_N_ELEMENTS(scene->groups) && scene->groups[i].cgroup; i++)
        add_group(sample, &scene->groups[i], seconds);
    return sample;
}

static void assert_blame(const Scene *scene, Blame (*judge)(const Frame *frame)) {
    g_autoptr(Sample) before = sample_at(scene, 0), after = sample_at(scene, SECONDS);
    g_autoptr(Frame) frame = frame_new(before, after, NULL, false);
    g_auto(Harm) harm = harm_new((BaseLatency){.of[READS][0] = 0.001});

    harm_judge_frame(&harm, frame);
    Blame blame = judge(frame);
    g_autofree char *text =
        blame.cause == CAUSE_NONE
            ? NULL
            : g_strdup_printf("%s %s %s", cause_name(blame.cause), *blame.victim->cgroup ? blame.victim->cgroup : "/",
                              *blame.culprit->cgroup ? blame.culprit->cgroup : "/");

    g_assert_cmpstr(text, ==, scene->expected);
}

static const Scene io_scenes[] = {
    {NULL, 0, {{"/db"}, {"/backup"}}},
    {"disk-time /db /backup", 1, {{"/db", 50, 0.8, .weight = 100}, {"/backup", 950, 0.9, .weight = 100}}},
    /* The database has all that its weight gives it. */
    {NULL, 1, {{"/db", 50, 0.8, .weight = 50}, {"/backup", 950, 0.9, .weight = 950}}},
    /* A lone job stalls on its own requests. */
    {NULL, 1, {{"/db"}, {"/backup", 1000, 1}}},
    /* The disk is always busy, but serves both as quickly as it would serve one. */
    {NULL, 1, {{"/db", 50, 0.9}, {"/backup", 950, 1}}, .latency = 0.001},
    {NULL, 0.3, {{"/db", 50, 0.8}, {"/backup", 250, 0.3}}, .latency = 0.001},
    /* Asynchronous I/O and many CPUs hide the stall, but not the wait. */
    {"disk-time /db /backup", 1, {{"/db", 50}, {"/backup", 950}}},
    /* An idle event loop is stalled all the time, and loses next to nothing. */
    {NULL, 1, {{"/loop", 1, 1}, {"/backup", 999, 1}}},
    {"disk-time /db /a",
     1,
     {{"/db", 20, 0.9}, {"/a", 200, 1}, {"/b", 195, 1}, {"/c", 195, 1}, {"/d", 195, 1}, {"/e", 195, 1}}},
    {NULL, 1, {{"/a", 220, 1}, {"/b", 200, 1}, {"/c", 200, 1}, {"/d", 200, 1}, {"/e", 180, 1}}},
    /* A job has what its rank gives it, and then a service has not. */
    {NULL, 1, {{"/db", 930, 1, .weight = 100}, {"/job", 70, 1, .weight = 8}}},
    {"disk-time /db /job", 1, {{"/db", 750, 1, .weight = 100}, {"/job", 250, 1, .weight = 8}}},
    /* The unit is blamed, and not the slice that sums it up. */
    {"disk-time /db /s.slice/backup", 1, {{"/db", 50, 0.8}, {"/s.slice", 950, 0.9}, {"/s.slice/backup", 950, 0.9}}},
    /* The kernel lists no discards for a unit that has neither read nor written. */
    {"disk-time /s.slice/db /s.slice/fstrim",
     1,
     {{"/s.slice", 10, 1, .discarded = 1e8}, {"/s.slice/db", 10, 1}, {"/s.slice/fstrim", 0, 1}, {"/s.slice/idle"}},
     .discards = 100},
    /* XFS has sent all discards at once, and only the disk still counts them. */
    {"disk-time /s.slice/db /s.slice/fstrim",
     1,
     {{"/s.slice", 10, 1, .discarded_earlier = 1e10},
      {"/s.slice/db", 10, 1},
      {"/s.slice/fstrim", 0, 1, .discarded_earlier = 1e10}},
     .discards = 100,
     .host = {"", 10, .discarded = 1e8}},
    /* These are the file system's own. Neither a unit that only waits nor one at work is blamed for them. */
    {"unclear /s.slice/vm /",
     1,
     {{"/s.slice", 10, 1, .discarded_earlier = 1e10},
      {"/s.slice/vm", 10, 1, .discarded_earlier = 1e10},
      {"/s.slice/loop", 0, 1}},
     .discards = 100,
     .host = {"", 10, .discarded = 1e8}},
    {"cap /db /db", 1, {{"/db", 50, 0.8, .iops_max = 50}, {"/backup", 950, 0.9}}},
    {"cap /s.slice/db /s.slice", 0.1, {{"/s.slice", 100, 0.8, .iops_max = 100}, {"/s.slice/db", 100, 0.8}}},
    {NULL, 0.1, {{"/db", 50, 0.4, .iops_max = 100}}, .latency = 0.001},
    {"raid-sync /db /", 1, {{"/db", 50, 0.8}, {"/backup", 50, 0.4}}, "md0"},
    {"raid-sync / /", 1, {{"/db"}}, "md0"},
    {NULL, 0.1, {{"/db"}}, "md0"},
};

static void test_io(const void *scene) {
    assert_blame(scene, blame_for_io);
}

static const Scene memory_scenes[] = {
    {NULL, .groups = {{"/db", .memory = 8 * GIB}, {"/leak", .memory = GIB, .growth = 100 * MIB}}},
    /* The leak stalls more, but the victim is the one that it hurts. */
    {"memory-growth /db /leak", .groups = {{"/db", .memory_stall = 0.2, .memory = 8 * GIB},
                                           {"/leak", .memory_stall = 0.9, .memory = GIB, .growth = 100 * MIB}}},
    /* One of eight busy threads is stuck for half of the time. */
    {"memory-growth /db /leak", .groups = {{"/db", .memory_stall = 0.06, .memory = 8 * GIB, .cpus = 7.5},
                                           {"/leak", .memory = GIB, .growth = 100 * MIB}}},
    {NULL, .groups = {{"/db", .memory_stall = 0.06, .memory = 8 * GIB, .cpus = 1},
                      {"/leak", .memory = GIB, .growth = 100 * MIB}}},
    /* It stalls at a limit within it, while the host has memory to spare. */
    {NULL, .groups = {{"/user", .memory_stall = 0.5, .memory = GIB}, {"/web", .memory = GIB, .growth = 100 * MIB}},
     .free = 8 * GIB},
    {"memory-use /web /db",
     .groups = {{"/db", .memory = 8 * GIB}, {"/cache", .memory = 4 * GIB}, {"/web", .memory_stall = 0.2}}},
    /* Protected memory is not held against its owner. */
    {"memory-use /web /cache", .groups = {{"/db", .memory = 8 * GIB, .low = 7 * GIB},
                                          {"/cache", .memory = 4 * GIB},
                                          {"/web", .memory_stall = 0.2}}},
    /* The slice has no protection, so the unit's own is void. */
    {"memory-use /web /s.slice/db", .groups = {{"/s.slice", .memory = 8 * GIB},
                                               {"/s.slice/db", .memory = 8 * GIB, .low = 7 * GIB},
                                               {"/cache", .memory = 4 * GIB},
                                               {"/web", .memory_stall = 0.2}}},
    {"memory-limit /db /db", .groups = {{"/db", .memory_stall = 0.5, .memory = GIB, .high = GIB}}},
    {"memory-limit /s.slice/db /s.slice",
     .groups = {{"/s.slice", .memory = GIB, .max = GIB}, {"/s.slice/db", .memory_stall = 0.5, .memory = GIB}}},
};

static void test_memory(const void *scene) {
    assert_blame(scene, blame_for_memory);
}

static const Scene contention = {.busy = 0.8,
                                 .groups = {{"/db", 200, .weight = 300, .iops_max = 500},
                                            {"/backup", 600, .weight = 100},
                                            {"/idle", .weight = 900}}};

static void test_one_pair_of_samples_serves_every_disk(void) {
    g_autoptr(Sample) before = sample_at(&contention, 0), after = sample_at(&contention, SECONDS);
    g_autoptr(Frame) busiest = frame_new(before, after, NULL, false), other = frame_new(before, after, "sdb", true);
    const Row *db = busiest->rows->pdata[1], *db_elsewhere = other->rows->pdata[1];

    g_assert_cmpstr(busiest->disk->disk->name, ==, "sda");
    g_assert_cmpfloat(db->iops.now[READS], ==, 200);
    g_assert_cmpuint(db->iops.cap[READS], ==, 500);
    g_assert_cmpfloat_with_epsilon(db->time, 0.2, 1e-9);
    g_assert_cmpfloat_with_epsilon(db->due, 0.75, 1e-9);

    g_assert_cmpstr(other->disk->disk->name, ==, "sdb");
    g_assert_cmpfloat(db_elsewhere->iops.now[READS], ==, 0);
    g_assert_cmpuint(db_elsewhere->iops.cap[READS], ==, UNLIMITED);
    g_assert_true(isnan(db_elsewhere->due));
}

static void test_what_is_new_has_no_rate(void) {
    g_autoptr(Sample) before = sample_new(16 * GIB), after = sample_at(&contention, 1000);
    g_autoptr(Frame) frame = frame_new(before, after, "sda", true);
    const Row *db = frame->rows->pdata[1];

    g_assert_cmpfloat(frame->disk->busy, ==, 0);
    g_assert_cmpfloat(db->iops.now[READS], ==, 0);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/blame/io", io_scenes, test_io);
    add_table("/blame/memory", memory_scenes, test_memory);
    g_test_add_func("/usage/every-disk", test_one_pair_of_samples_serves_every_disk);
    g_test_add_func("/usage/new", test_what_is_new_has_no_rate);
    return g_test_run();
}
