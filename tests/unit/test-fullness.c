/* The history of when a resource was full, and who counts as having filled it. */

#include <sys/sysmacros.h>

#include "base/dict.h"
#include "made-up-incidents.h"
#include "monitor/fullness.h"
#include "support.h"

#define HEADER "# sliced, format 1: when each resource was watched, and when it was full.\n"
#define WATCHED "watched io:sda 0 10000\n"
#define SDA makedev(8, 0)

/* Later releases have to read this, so it must not change. */
static const char format_1[] = HEADER "watched cpu 1711929600 1712016000\n"
                                      "watched memory 1711929600 1712016000\n"
                                      "watched io:sda 1711929600 1712016000\n"
                                      "full io:sda 1711940400 1711941900 1400.5 20.0 3.0 4.0 1400.5 backup.service\n"
                                      "full memory 1711950000 1711950100 0.0 90.0 0.0 0.0 90.0 vm:my guest\n"
                                      "full cpu 1711960000 1711960010 0.0 0.0 0.0 10.0 0.0\n";

static Fullness *fullness_from(const char *text) {
    return fullness_parse(text, strlen(text));
}

/* "SUBJECT VERDICT FULL/WATCHED[ UNIT];" for each resource, in seconds. */
static void assert_sum(const Fullness *fullness, uint64_t since, uint64_t until, const char *expected) {
    g_autoptr(GPtrArray) resources = fullness_sum(fullness, since, until);
    g_autoptr(GString) text = g_string_new(NULL);

    FOREACH (GVariant, sum, resources)
        g_string_append_printf(text, "%s %s %.0f/%.0f%s%s;",
                               dict_string(sum, *dict_string(sum, "disk") ? "disk" : "resource"),
                               dict_string(sum, "verdict"), (double)dict_number(sum, "full-usec") / USEC_PER_SEC,
                               (double)dict_number(sum, "watched-usec") / USEC_PER_SEC,
                               *dict_string(sum, "unit") ? " " : "", dict_string(sum, "unit"));
    g_assert_cmpstr(text->str, ==, expected);
}

static void test_format_1_reads_back(void) {
    g_autoptr(Fullness) fullness = fullness_from(format_1);
    g_autofree char *text = fullness_format(fullness);
    g_autoptr(GPtrArray) sums = fullness_sum(fullness, 0, UINT64_MAX);

    g_assert_cmpstr(text, ==, format_1);
    assert_sum(fullness, 0, UINT64_MAX,
               "sda neighbour 1428/86400 backup.service;memory neighbour 90/86400 vm:my guest;cpu room 10/86400;");
    g_assert_cmpuint(dict_number(sums->pdata[0], "jobs-usec"), ==, 1400500000);
    g_assert_cmpuint(dict_number(sums->pdata[0], "culprits-usec"), ==, 20000000);
    g_assert_cmpuint(dict_number(sums->pdata[0], "services-usec"), ==, 3000000);
    g_assert_cmpuint(dict_number(sums->pdata[0], "unknown-usec"), ==, 4000000);
}

/* A crash may leave NUL bytes, for which ~ stands. */
static const char *const damaged_lines[] = {
    "",
    "watched",
    "watched cpu 5",
    "watched cpu 9 5",
    "watched cpu -1 5",
    "watched cpu 1 1e30",
    "watched gpu 1 5",
    "busy cpu 1 5",
    "full cpu 1 5 1.0 0.0",
    "full cpu 1 5 nan 0 0 0 0",
    "full cpu 1 5 1x 0 0 0 0",
    "full cpu 1 5 1 0 0 0 1 \033[2J",
    "\xff\xfe",
    "watched c~~~~~~",
};

static void test_damage_costs_only_its_line(const void *data) {
    g_autofree char *text = g_strconcat(WATCHED, *(const char *const *)data, "\nwatched cpu 1 2\n", NULL);
    size_t size = strlen(text);

    for (size_t i = 0; i < size; i++)
        text[i] = text[i] == '~' ? '\0' : text[i];

    g_autoptr(Fullness) fullness = fullness_parse(text, size);
    g_autofree char *kept = fullness_format(fullness);
    g_assert_cmpstr(kept, ==, HEADER WATCHED "watched cpu 1 2\n");
}

/* The columns are jobs, culprits, services and unknown. */
static const TextCase verdicts[] = {
    {"", ""},
    {WATCHED, "sda room 0/10000;"},
    {WATCHED "full io:sda 0 10 10 0 0 0 0", "sda room 10/10000;"},
    {WATCHED "full io:sda 0 60 60 0 0 0 60 backup", "sda neighbour 60/10000 backup;"},
    {WATCHED "full io:sda 0 60 0 60 0 0 0", "sda neighbour 60/10000;"},
    /* A short peak is no reason to buy a disk. */
    {WATCHED "full io:sda 0 100 0 0 100 0 0", "sda room 100/10000;"},
    {WATCHED "full io:sda 0 2000 0 0 2000 0 2000 db", "sda too-small 2000/10000 db;"},
    {WATCHED "full io:sda 0 2100 100 0 2000 0 0", "sda too-small 2100/10000;"},
    {WATCHED "full io:sda 0 2000 1000 0 1000 0 0", "sda both 2000/10000;"},
    {WATCHED "full io:sda 0 2000 0 0 0 2000 0", "sda unclear 2000/10000;"},
    /* A unit is named only if it did most of it. */
    {WATCHED "full io:sda 0 60 60 0 0 0 60 a\nfull io:sda 100 160 60 0 0 0 60 b", "sda neighbour 120/10000;"},
    {WATCHED "full io:sda 0 700 700 0 0 0 700 a\nfull io:sda 1000 1300 300 0 0 0 300 b", "sda neighbour 1000/10000 a;"},
    {WATCHED "full io:sda 0 150 150 0 0 0 150 backup\nfull io:sda 1000 1300 0 0 300 0 300 db",
     "sda neighbour 450/10000;"},
};

static void test_verdict(const void *data) {
    const TextCase *row = data;
    g_autoptr(Fullness) fullness = fullness_from(row->input);

    assert_sum(fullness, 0, UINT64_MAX, row->expected);
}

static void test_the_period_clips(void) {
    g_autoptr(Fullness) fullness = fullness_from(WATCHED "full io:sda 1000 2000 500 0 0 0 500 backup");

    assert_sum(fullness, 1500 * USEC_PER_SEC, 3000 * USEC_PER_SEC, "sda neighbour 250/1500 backup;");
    assert_sum(fullness, 0, 1200 * USEC_PER_SEC, "sda neighbour 100/1200 backup;");
    assert_sum(fullness, 2000 * USEC_PER_SEC, UINT64_MAX, "sda room 0/8000;");
    assert_sum(fullness, 10000 * USEC_PER_SEC, UINT64_MAX, "");
}

static void test_a_suspend_is_not_watched(void) {
    g_autoptr(Fullness) fullness = fullness_parse(NULL, 0);

    fullness_watch(fullness, RESOURCE_CPU, NULL, true, AT(0));
    fullness_catch_up(fullness, AT(300));
    fullness_catch_up(fullness, AT(30000));
    fullness_watch(fullness, RESOURCE_CPU, NULL, false, AT(30200));
    fullness_catch_up(fullness, AT(30400));
    assert_sum(fullness, 0, UINT64_MAX, "cpu room 0/500;");
}

static void test_months_of_flapping_stay_small(void) {
    enum {
        DISKS = 32,
        DAYS = 120,
        DAY = 86400,
        STEP = 600
    };
    g_autoptr(Fullness) fullness = fullness_parse(NULL, 0);
    g_autoptr(GString) week = g_string_new(NULL);
    char disks[DISKS][16];

    for (int i = 0; i < DISKS; i++) {
        g_snprintf(disks[i], sizeof disks[i], "nvme%dn1", i);
        fullness_watch(fullness, RESOURCE_IO, disks[i], true, AT(0));
        g_string_append_printf(week, "%s neighbour %d/%d backup;", disks[i], 7 * DAY / STEP * 10, 7 * DAY);
    }
    for (int now = STEP; now <= DAYS * DAY; now += STEP) {
        fullness_catch_up(fullness, AT(now));
        for (int i = 0; i < DISKS; i++)
            fullness_add(fullness, RESOURCE_IO, disks[i], (Filling){FILLER_JOBS, "backup", 10}, AT(now));
        if (now % DAY == 0)
            fullness_compact(fullness, AT(now));
    }

    g_autofree char *text = fullness_format(fullness);
    g_auto(GStrv) lines = g_strsplit(text + strlen(HEADER), "\n", -1);
    g_autoptr(Fullness) stored = fullness_from(text);
    g_assert_cmpuint(g_strv_length(lines) - 1, <=, SPELLS_MAX);
    assert_sum(stored, AT((DAYS - 7) * DAY), UINT64_MAX, week->str);

    /* What has been dropped must not pass for a time with room. */
    g_autoptr(GPtrArray) sums = fullness_sum(stored, 0, UINT64_MAX);
    g_assert_cmpuint(sums->len, ==, DISKS);
    FOREACH (GVariant, sum, sums)
        g_assert_cmpfloat_with_epsilon((double)dict_number(sum, "watched-usec") / (double)dict_number(sum, "full-usec"),
                                       STEP / 10, 2);
}

/* A name tells the rank: /job* is a job, /new has none yet, and /hog is a service that has been blamed. */
static const struct Scene {
    Resource resource;
    struct {
        const char *cgroup;
        double share;
    } groups[3];
    Filler filler;
    const char *unit;
    bool leaks; /* the first group */
    const char *syncing;
} scenes[] = {
    {RESOURCE_IO, {{"/db", 0.1}, {"/job", 0.9}}, FILLER_JOBS, "/job"},
    {RESOURCE_IO, {{"/db", 0.7}, {"/web", 0.3}}, FILLER_SERVICES, "/db"},
    {RESOURCE_IO, {{"/db", 0.4}, {"/web", 0.3}, {"/mail", 0.3}}, FILLER_SERVICES},
    /* Without the first job there would be room, but not without the second. */
    {RESOURCE_IO, {{"/db", 0.75}, {"/job", 0.25}}, FILLER_JOBS, "/job"},
    {RESOURCE_IO, {{"/db", 0.93}, {"/job", 0.07}}, FILLER_SERVICES, "/db"},
    {RESOURCE_IO, {{"/db", 0.1}, {"/hog", 0.8}, {"/job", 0.1}}, FILLER_CULPRIT, "/hog"},
    {RESOURCE_IO, {{"/db", 0.1}, {"/new", 0.9}}, FILLER_UNKNOWN},
    {RESOURCE_IO, {{"/db", 1}}, FILLER_UNKNOWN, .syncing = "md0"},
    {RESOURCE_MEMORY, {{"/db", 0.8}, {"/job", 0.05}}, FILLER_SERVICES, "/db"},
    {RESOURCE_MEMORY, {{"/db", 0.6}, {"/job", 0.3}}, FILLER_JOBS, "/job"},
    /* One with a forecast, and one that grows just now. */
    {RESOURCE_MEMORY, {{"/hog", 0.8}, {"/db", 0.1}}, FILLER_CULPRIT, "/hog"},
    {RESOURCE_MEMORY, {{"/web", 0.2}, {"/db", 0.7}}, FILLER_CULPRIT, "/web", true},
    {RESOURCE_MEMORY, {{"/job", 0.05}, {"/db", 0.9}}, FILLER_JOBS, "/job", true},
    {RESOURCE_MEMORY, {{"/db", 0.2}}, FILLER_UNKNOWN},
    {RESOURCE_CPU, {{"/db", 0.2}, {"/job1", 0.6}, {"/job2", 0.2}}, FILLER_JOBS, "/job1"},
    {RESOURCE_CPU, {{"/db", 0.2}, {"/hog", 0.8}}, FILLER_CULPRIT, "/hog"},
    {RESOURCE_CPU, {{"/db", 0.3}, {"/web", 0.7}}, FILLER_SERVICES, "/web"},
};

static Ranking find_rank(void *data, const char *cgroup) {
    return (Ranking){g_str_has_prefix(cgroup, "/job") ? RANK_JOB : RANK_SERVICE, streq(cgroup, "/new") ? NULL : ""};
}

static bool is_blamed(void *data, Resource resource, const char *cgroup) {
    return streq(cgroup, "/hog");
}

static Sample *sample_at(const struct Scene *scene, double seconds) {
    Sample *sample = sample_new(16 * GIB);
    Traffic traffic = {seconds, {1000 * seconds, 4096000 * seconds, 64 * seconds}, .busy = seconds};

    sample_add_disk(
        sample, &(DiskCounters){"sda", SDA, .control = "bfq", .traffic = traffic, .raid = {scene->syncing, "check"}});
    sample_add_group(sample, "", seconds)->cpu_usec = (uint64_t)(4 * seconds * USEC_PER_SEC);
    for (size_t i = 0; i < G_N_ELEMENTS(scene->groups) && scene->groups[i].cgroup; i++) {
        Counters *counters = sample_add_group(sample, scene->groups[i].cgroup, seconds);
        double share = scene->groups[i].share;

        counters_add_io(counters, SDA)->done.requests[READS] = share * 1000 * seconds;
        counters->cpu_usec = (uint64_t)(share * 4 * seconds * USEC_PER_SEC);
        counters->memory = (uint64_t)(share * 16 * GIB);
    }
    return sample;
}

static void test_filler(const void *data) {
    const struct Scene *scene = data;
    g_autoptr(Sample) before = sample_at(scene, 0), after = sample_at(scene, 2);
    g_autoptr(Frame) frame = frame_new(before, after, NULL, false);

    FOREACH (const Row, row, frame->rows)
        if (scene->leaks && streq(row->cgroup, scene->groups[0].cgroup))
            frame->leak = row;
    frame->leak_goes_on = scene->leaks;

    Filling filling = frame_find_filler(frame, scene->resource, find_rank, is_blamed, NULL);
    g_assert_cmpint(filling.filler, ==, scene->filler);
    g_assert_cmpstr(filling.unit, ==, scene->unit);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/fullness/format-1", test_format_1_reads_back);
    add_table("/fullness/damage", damaged_lines, test_damage_costs_only_its_line);
    add_table("/fullness/verdict", verdicts, test_verdict);
    g_test_add_func("/fullness/period", test_the_period_clips);
    g_test_add_func("/fullness/suspend", test_a_suspend_is_not_watched);
    g_test_add_func("/fullness/flapping", test_months_of_flapping_stay_small);
    add_table("/fullness/filler", scenes, test_filler);
    return g_test_run();
}
