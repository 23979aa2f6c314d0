/* Who yields the CPUs to whom, on a host with four. */

#include "control/cpu-shares.h"
#include "monitor/sighting.h"
#include "support.h"

#define FRAME 4.0

typedef struct Load {
    const char *cgroup;
    Rank rank;
    double cpus, stalled, throttled;
} Load;

#define DB "/system.slice/db.service"
#define JOB "/system.slice/job.service"
#define APP "/system.slice/app.service"
#define GUEST "/machine.slice/guest.scope"
#define LOGIN "/user.slice/session-1.scope"

/* The units of a slice stand together. */
static const struct Scene {
    Load loads[4];
    const char *weights, *incidents;
} scenes[] = {
    {{{DB, RANK_SERVICE, 1.5, 0.8}, {JOB, RANK_JOB, 2.5, 0.9}}, JOB "=8", "db.service<job.service"},
    {{{DB, RANK_SERVICE, 1.5, 0.8}, {JOB, RANK_BACKGROUND, 2.5, 0.9}}, JOB "=1", "db.service<job.service"},
    /* A short wait is ended, but is no incident. */
    {{{DB, RANK_SERVICE, 0.05, 0.05}, {JOB, RANK_JOB, 3.9, 0.9}}, JOB "=8", ""},
    /* A lone job, a service that waits for its own threads, and one that waits for its quota. */
    {{{DB, RANK_SERVICE, 0.001, 0.005}, {JOB, RANK_JOB, 4, 0.9}}, "", ""},
    {{{DB, RANK_SERVICE, 3.9, 0.9}, {JOB, RANK_JOB, 0.1, 0.05}}, "", ""},
    {{{DB, RANK_SERVICE, 0.5, 0.8, 0.7}, {JOB, RANK_JOB, 1, 0}}, "", "db.service<db.service"},
    /* A slice yields as a whole, unless it also holds a busy service. */
    {{{GUEST, RANK_SERVICE, 2, 0.8}, {JOB, RANK_JOB, 2, 0.9}}, "/system.slice=8", "guest.scope<job.service"},
    {{{DB, RANK_SERVICE, 2, 0.8}, {LOGIN, RANK_JOB, 2, 0.9}}, "/user.slice=8", "db.service<session-1.scope"},
    {{{GUEST, RANK_SERVICE, 2, 0.1}, {DB, RANK_SERVICE, 1, 0.1}, {JOB, RANK_JOB, 1, 0.9}},
     "/system.slice=100 " JOB "=8",
     ""},
    {{{GUEST, RANK_SERVICE, 2, 0.1}, {DB, RANK_SERVICE, 0.05, 0.1}, {JOB, RANK_JOB, 1.9, 0.9}},
     "/system.slice=100 " JOB "=8",
     ""},
    /* A small login waits for the weight of its slice, and the database is not to blame for that. */
    {{{DB, RANK_SERVICE, 3.5, 0.5}, {LOGIN, RANK_JOB, 0.4, 1}, {"/user.slice/session-2.scope", RANK_JOB, 0.01, 0.4}},
     "/user.slice=8",
     ""},
    /* Within a rank, many threads get no more than a few. */
    {{{APP, RANK_SERVICE, 3.7, 0.9}, {DB, RANK_SERVICE, 0.3, 0.7}}, APP "=100", "db.service<app.service"},
    {{{APP, RANK_SERVICE, 2, 0.9}, {DB, RANK_SERVICE, 2, 0.9}}, "", ""},
    {{{APP, RANK_SERVICE, 2, 0.9}, {DB, RANK_PROTECTED, 2, 0.9}}, DB "=1200", "db.service<app.service"},
    /* The job is the one that waits, and the service owes it nothing. */
    {{{DB, RANK_SERVICE, 3.7, 0.9}, {JOB, RANK_JOB, 0.3, 0.9}}, JOB "=8", ""},
};

static Sample *take_sample(const Load *loads, double now) {
    Sample *sample = sample_new(GIB);
    Counters *host = sample_add_group(sample, "", now);

    for (const Load *load = loads; load->cgroup; load++) {
        g_autofree char *slice = g_path_get_dirname(load->cgroup);
        if (!g_hash_table_contains(sample->by_cgroup, slice))
            sample_add_group(sample, slice, now);

        Counters *counters = sample_add_group(sample, load->cgroup, now);
        host->cpu_usec += counters->cpu_usec = (uint64_t)(load->cpus * now * USEC_PER_SEC);
        counters->stalled[RESOURCE_CPU] = (uint64_t)(load->stalled * now * USEC_PER_SEC);
        counters->throttled_usec = (uint64_t)(load->throttled * now * USEC_PER_SEC);
    }
    return sample;
}

static Ranking find_rank(void *loads, const char *cgroup) {
    const Load *load = loads;

    while (!streq(load->cgroup, cgroup))
        load++;
    return (Ranking){load->rank, "given"};
}

static void note_sighting(void *list, const Sighting *sighting) {
    g_string_append_printf(list, "%s<%s", sighting->victim.name, sighting->culprits[0].name);
    g_assert_cmpint(sighting->response, ==, sighting->cause == CAUSE_CPU_HOG ? RESPONSE_HELD : RESPONSE_OWN_LIMIT);
    g_assert_null(sighting->culprits[1].name);
}

static void expect(CpuShares *shares, const Load *loads, double now, const char *weights, const char *incidents) {
    g_autoptr(Sample) before = take_sample(loads, now - FRAME), after = take_sample(loads, now);
    g_autoptr(Frame) frame = frame_new(before, after, NULL, false);
    g_autoptr(GString) listed = g_string_new(NULL), seen = g_string_new(NULL);
    g_autoptr(Roster) roster = roster_new();

    cpu_shares_judge(shares, frame, find_rank, (void *)loads, now);
    sight_victims(frame, RESOURCE_CPU, NULL, &(Witness){roster, NULL, note_sighting, seen});

    g_autoptr(GHashTable) table = cpu_shares_list_weights(shares);
    g_autoptr(GPtrArray) cgroups = sorted_keys(table);
    FOREACH (const char, cgroup, cgroups)
        g_string_append_printf(listed, "%s%s=%" PRIu64, listed->len > 0 ? " " : "", cgroup,
                               ((CpuWeight *)g_hash_table_lookup(table, cgroup))->number);
    g_assert_cmpstr(listed->str, ==, weights);
    g_assert_cmpstr(seen->str, ==, incidents);
}

static void test_scene(const void *data) {
    const struct Scene *scene = data;
    g_auto(CpuShares) shares = cpu_shares_new();

    expect(&shares, scene->loads, 100, scene->weights, scene->incidents);
}

static void test_a_weight_lasts_for_as_long_as_the_job_is_busy(void) {
    const Load held[3] = {{DB, RANK_SERVICE, 3.9, 0.01}, {JOB, RANK_JOB, 0.1, 1}},
               done[3] = {{DB, RANK_SERVICE, 3.9, 0.01}, {JOB, RANK_JOB}};
    g_auto(CpuShares) shares = cpu_shares_new();

    expect(&shares, scenes[0].loads, 100, JOB "=8", "db.service<job.service");
    for (int now = 104; now <= 200; now += 4)
        expect(&shares, held, now, JOB "=8", "db.service<job.service");
    expect(&shares, done, 204, JOB "=8", "");
    expect(&shares, done, 220, "", "");
}

static void test_a_burst_outvotes_nobody(void) {
    const Load loads[3] = {{APP, RANK_SERVICE, 3.7, 0.9}, {DB, RANK_SERVICE, 0.3, 0.7}};
    g_autoptr(Sample) before = take_sample(loads, 100), after = take_sample(loads, 100.5);
    g_autoptr(Frame) frame = frame_new(before, after, NULL, false);
    g_auto(CpuShares) shares = cpu_shares_new();

    cpu_shares_judge(&shares, frame, find_rank, (void *)loads, 100.5);
    g_autoptr(GHashTable) weights = cpu_shares_list_weights(&shares);
    g_assert_cmpuint(g_hash_table_size(weights), ==, 0);
}

static void test_a_helper_that_has_waited_once_is_no_victim(void) {
    const Load later[3] = {{DB, RANK_SERVICE, 0.001}, {JOB, RANK_JOB, 4, 0.9}};
    g_auto(CpuShares) shares = cpu_shares_new();

    expect(&shares, scenes[0].loads, 100, JOB "=8", "db.service<job.service");
    expect(&shares, later, 104, JOB "=8", "");
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/cpu-shares/scene", scenes, test_scene);
    g_test_add_func("/cpu-shares/lasts", test_a_weight_lasts_for_as_long_as_the_job_is_busy);
    g_test_add_func("/cpu-shares/burst", test_a_burst_outvotes_nobody);
    g_test_add_func("/cpu-shares/helper", test_a_helper_that_has_waited_once_is_no_victim);
    return g_test_run();
}
