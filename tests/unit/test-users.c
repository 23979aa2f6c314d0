/* Who counts as a user of a disk, from samples that no kernel has made. */

#include <sys/sysmacros.h>

#include "base/text.h"
#include "monitor/harm.h"
#include "monitor/sighting.h"
#include "monitor/users.h"
#include "support.h"

#define SDA makedev(8, 0)
#define PAGE 4096
#define NO_CONTROLLER (-1)

typedef struct Group {
    const char *cgroup;
    double reads, stall;
    bool is_new;
    double writes, swapped; /* in pages */
} Group;

static const struct Scene {
    const char *expected; /* "UNIT READS [ended] [CROWDED SLICE]" for each user */
    Group groups[5];
} scenes[] = {
    {"a.service 900; b.service 100",
     {{"/s.slice", 1000}, {"/s.slice/a.service", 900}, {"/s.slice/b.service", 100}, {"/s.slice/idle.service"}}},
    {"s.slice 900 ended; b.service 100", {{"/s.slice", 1000}, {"/s.slice/b.service", 100}}},
    {"a.service 990; new.service 10",
     {{"/s.slice", 1000}, {"/s.slice/a.service", 990}, {"/s.slice/new.service", 10, .is_new = true}}},
    {"a.service 1000; stuck.service 0",
     {{"/s.slice", 1000}, {"/s.slice/a.service", 1000}, {"/s.slice/stuck.service", 0, 1}}},
    {"t@1.service 1000", {{"/t.slice", 1000, 1}, {"/t.slice/t@1.service", NO_CONTROLLER}}},
    {"t@2.service 1000 t.slice",
     {{"/t.slice", 1000, 1}, {"/t.slice/t@1.service", NO_CONTROLLER, 0.1}, {"/t.slice/t@2.service", NO_CONTROLLER, 1}}},
};

static Sample *sample_at(const struct Scene *scene, double seconds) {
    Sample *sample = sample_new(GIB);

    sample_add_disk(
        sample,
        &(DiskCounters){"sda", SDA, .control = "iocost",
                        .traffic = {seconds, {1000 * seconds, 1000 * PAGE * seconds, 64 * seconds}, .busy = seconds}});
    counters_add_io(sample_add_group(sample, "", seconds), SDA)->done.requests[READS] = 1000 * seconds;
    for (const Group *group = scene->groups; group->cgroup; group++) {
        if (group->is_new && seconds == 0)
            continue;
        Counters *counters = sample_add_group(sample, group->cgroup, seconds);
        counters->stalled[RESOURCE_IO] = (uint64_t)(group->stall * seconds * USEC_PER_SEC);
        counters->swap = (uint64_t)(group->swapped * PAGE * seconds);
        if (group->reads != NO_CONTROLLER)
            counters_add_io(counters, SDA)->done =
                (CgroupIo){.requests = {group->reads * seconds, group->writes * seconds},
                           .bytes = {0, group->writes * PAGE * seconds}};
    }
    return sample;
}

static void test_scene(const void *data) {
    const struct Scene *scene = data;
    g_autoptr(Sample) before = sample_at(scene, 0), after = sample_at(scene, 1);
    g_autoptr(Frame) frame = frame_new(before, after, "sda", true);
    g_autoptr(GPtrArray) users = disk_users(frame), lines = g_ptr_array_new_with_free_func(g_free);

    FOREACH (const DiskUser, user, users)
        g_ptr_array_add(lines, g_strchomp(g_strdup_printf("%s %.0f %s%s", user->unit, user_requests(user),
                                                          user->has_ended ? "ended" : "",
                                                          user_crowded_slice(user) ? user_crowded_slice(user) : "")));
    g_autofree char *text = text_join(lines, "; ");
    g_assert_cmpstr(text, ==, scene->expected);
}

static void note_culprit(void *culprit, const Sighting *sighting) {
    if (streq(sighting->victim.name, "db.service"))
        *(Party *)culprit = sighting->culprits[0];
}

/* OnPressure= must not strike a unit that may only be waiting behind its sibling. */
static void test_guess(void) {
    struct Scene scene = {.groups = {{"/db.service", 10, 0.9},
                                     {"/t.slice", 990, 1},
                                     {"/t.slice/waits.service", NO_CONTROLLER, 1},
                                     {"/t.slice/floods.service", NO_CONTROLLER}}};
    g_autoptr(Roster) roster = roster_new();

    for (int siblings = 1; siblings >= 0; siblings--, scene.groups[3].cgroup = NULL) {
        g_autoptr(Sample) before = sample_at(&scene, 0), after = sample_at(&scene, 1);
        g_autoptr(Frame) frame = frame_new(before, after, "sda", true);
        Party culprit = {0};

        frame_judge_disk(frame);
        sight_victims(frame, RESOURCE_IO, NULL, &(Witness){roster, .saw = note_culprit, .data = &culprit});
        g_assert_cmpstr(culprit.cgroup, ==, "/t.slice/waits.service");
        g_assert_cmpint(culprit.guessed, ==, siblings);
    }
}

static bool is_no_victim(void *data, Resource resource, const char *name) {
    return false;
}

/* A ceiling outlasts its victim's last request. What is swapped out meanwhile makes no incident. */
static void test_swapped_under_a_ceiling(void) {
    const Roles roles = {RESPONSE_HELD, "/db.service"};
    g_autoptr(Roster) roster = roster_new();

    for (int swapped = 0; swapped <= 100; swapped += 100) {
        const struct Scene scene = {
            .groups = {{"/flood.service", 900}, {roles.victim, .writes = 100, .swapped = swapped}}};
        g_autoptr(Sample) before = sample_at(&scene, 0), after = sample_at(&scene, 1);
        g_autoptr(Frame) frame = frame_new(before, after, "sda", true);
        Party culprit = {0};

        frame_judge_disk(frame);
        sight_victims(frame, RESOURCE_IO, &roles, &(Witness){roster, is_no_victim, note_culprit, &culprit});
        g_assert_cmpstr(culprit.cgroup, ==, swapped ? NULL : "/flood.service");
    }
}

static const struct Writer {
    Group group;
    int victim_from; /* the count; 0 for never */
} writers[] = {
    {{"/asynchronous.service", .writes = 100}, 2},
    {{"/light.service", .writes = 5}, 3},
    {{"/asynchronous-and-swapped.service", .writes = 100, .swapped = 20}, 2},
    {{"/swapped-to-zram.service", .writes = 100, .swapped = 500}, 2},
    {{"/idle.service", .writes = 100, .swapped = 100}},
    {{"/nearly-idle.service", .writes = 100, .swapped = 70}},
    {{"/swapping-in.service", 5, .writes = 100, .swapped = 95}, 1},
    {{"/stalled-on-another-disk.service", .stall = 0.02, .writes = 100, .swapped = 100}},
    {{"/stuck.service", .stall = 0.5, .writes = 100, .swapped = 100}, 1},
};

static void test_writer_beside_a_flood(const void *data) {
    const struct Writer *writer = data;
    const struct Scene scene = {.groups = {{"/flood.service", 900}, writer->group}};
    g_auto(Harm) harm = harm_new((BaseLatency){0});

    for (int second = 1; second <= 10; second++) {
        g_autoptr(Sample) before = sample_at(&scene, second - 1), after = sample_at(&scene, second);
        g_autoptr(Frame) frame = frame_new(before, after, "sda", true);
        g_autoptr(GPtrArray) users = disk_users(frame);

        harm_count(&harm, users, frame->disk->traffic, second);
        g_assert_cmpint(harm.is_done, ==, writer->victim_from > 0 && second >= writer->victim_from);
    }
}

static void test_bursts(void) {
    DiskUser flood = {"/flood", "flood", {900}, .share = 0.9, .due = 0.5, .rank = RANK_SERVICE},
             burst = {"/writer",           "writer", {0, 100}, .share = 0.1, .due = 0.5, .is_outdone = true,
                      .rank = RANK_SERVICE};
    static const struct {
        double now;
        bool has_burst, has_victim;
    } counts[] = {{1, true}, {1.5}, {31, true}, {31.5}, {32, true, true}};
    g_auto(Harm) harm = harm_new((BaseLatency){0});

    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_autoptr(GPtrArray) users = g_ptr_array_new();

        g_ptr_array_add(users, &flood);
        if (counts[i].has_burst)
            g_ptr_array_add(users, &burst);
        harm_count(&harm, users, (Traffic){0.5, .writes = {500, 500 * PAGE, 32}, .busy = 0.5}, counts[i].now);
        g_assert_cmpint(harm.is_done, ==, counts[i].has_victim);
    }
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/users", scenes, test_scene);
    add_table("/users/writer", writers, test_writer_beside_a_flood);
    g_test_add_func("/users/bursts", test_bursts);
    g_test_add_func("/users/guess", test_guess);
    g_test_add_func("/users/swapped-under-a-ceiling", test_swapped_under_a_ceiling);
    return g_test_run();
}
