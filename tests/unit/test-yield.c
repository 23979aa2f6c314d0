/* Who yields on a disk. */

#include "base/text.h"
#include "control/yield.h"
#include "monitor/users.h"
#include "support.h"

#define IDLE(place)                                                                                                    \
    { place, "idle", {500}, .share = 0.5, .due = 0.01, .rank = RANK_BACKGROUND }
#define JOB(place)                                                                                                     \
    { place, "job", {500}, .share = 0.5, .due = 0.5, .rank = RANK_JOB }
#define READER(place)                                                                                                  \
    { place, "normal", {500}, .share = 0.5, .due = 0.99, .rank = RANK_SERVICE }
#define LIGHT(place)                                                                                                   \
    { place, "light", {2}, .share = 0.002, .due = 0.3, .rank = RANK_SERVICE }
#define PROTECTED(place)                                                                                               \
    { place, "protected", {500}, .share = 0.5, .due = 0.9, .rank = RANK_PROTECTED }
#define LOGGER(place)                                                                                                  \
    { place, "logger", {0, 2}, .share = 0.001, .rank = RANK_SERVICE }
#define SWAPPED(place)                                                                                                 \
    { place, "swapped", {0, 100}, .share = 0.1, .due = 0.5, .is_swapped = true, .rank = RANK_SERVICE }

static const struct Scene {
    DiskUser users[4];
    const char *expected, *as_jobs;
} scenes[] = {
    {{IDLE("/a.slice/a-b.slice/x"), READER("/c.slice/y")}, "/a.slice /a.slice/a-b.slice /a.slice/a-b.slice/x"},
    {{IDLE("/a.slice/a-b.slice/x"), READER("/a.slice/y")}, "/a.slice/a-b.slice /a.slice/a-b.slice/x"},
    {{IDLE("/a.slice/x"), READER("/a.slice/y"), READER("/c.slice/z")}, "/a.slice/x"},
    {{IDLE("/a.slice/x"), LOGGER("/a.slice/y"), READER("/c.slice/z")}, "/a.slice /a.slice/x"},
    {{IDLE("/a.slice/x"), SWAPPED("/a.slice/y"), READER("/c.slice/z")}, "/a.slice /a.slice/x"},
    {{IDLE("/a.slice/x"), IDLE("/c.slice/y")}, ""},
    {{IDLE("/a.slice/x"), JOB("/c.slice/y")}, "/a.slice /a.slice/x"},
    {{IDLE("/hostcritical.slice/x"), READER("/c.slice/y")}, "/hostcritical.slice/x"},
    {{JOB("/a.slice/x"), READER("/a.slice/y")}, "", "/a.slice/x"},
    {{JOB("/a.slice/x"), READER("/c.slice/y")}, "", "/a.slice /a.slice/x"},
    /* A small daemon does not win its slice's whole share for a job. */
    {{JOB("/a.slice/x"), LIGHT("/a.slice/y"), READER("/c.slice/z")}, "", "/a.slice /a.slice/x"},
    {{JOB("/a.slice/x"), READER("/a.slice/y"), READER("/c.slice/z")}, "", "/a.slice/x"},
    {{JOB("/a.slice/x"), LIGHT("/c.slice/y")}, ""},
    {{JOB("/a.slice/x"), JOB("/c.slice/y")}, ""},
    /* Its weight gives it ten times a service's share already, and the small daemon would starve. */
    {{JOB("/a.slice/x"), LIGHT("/a.slice/y"), PROTECTED("/workload.slice/z")}, ""},
};

static GPtrArray *list_of(const DiskUser *users) {
    GPtrArray *list = g_ptr_array_new();

    for (; users->cgroup; users++)
        g_ptr_array_add(list, (void *)users);
    return list;
}

static void assert_slices_after(Yielding *yielding, const DiskUser *users, double now, const char *expected) {
    g_autoptr(GPtrArray) list = list_of(users);

    yielding_count(yielding, list, now);
    g_autoptr(GPtrArray) slices = yielding_cgroups(yielding, RANK_BACKGROUND);
    g_autofree char *text = text_join(slices, " ");
    g_assert_cmpstr(text, ==, expected);
}

static void test_scene(const void *row) {
    const struct Scene *scene = row;
    Yielding yielding = yielding_new();

    assert_slices_after(&yielding, scene->users, 100, scene->expected);

    g_autoptr(GPtrArray) jobs = yielding_cgroups(&yielding, RANK_JOB);
    g_autofree char *text = text_join(jobs, " ");
    g_assert_cmpstr(text, ==, scene->as_jobs ? scene->as_jobs : "");
    yielding_clear(&yielding);
}

static void test_a_normal_user_frees_its_slice_at_once_and_for_a_while(void) {
    const DiskUser *without = scenes[0].users,
                   with[] = {IDLE("/a.slice/a-b.slice/x"), READER("/a.slice/a-b.slice/y"), {0}};
    Yielding yielding = yielding_new();

    assert_slices_after(&yielding, without, 100, scenes[0].expected);
    assert_slices_after(&yielding, with, 101, "/a.slice/a-b.slice/x");
    assert_slices_after(&yielding, without, 110, "/a.slice/a-b.slice/x");
    assert_slices_after(&yielding, without, 120, scenes[0].expected);
    assert_slices_after(&yielding, without + 1, 126, "");
    g_assert_false(yielding_is_active(&yielding));
    yielding_clear(&yielding);
}

static void test_a_job_whose_class_is_found_late_leaves_no_trace(void) {
    const DiskUser unknown[] = {READER("/a.slice/a-b.slice"), READER("/a.slice/a-b.slice/x"), {0}};
    Yielding yielding = yielding_new();

    assert_slices_after(&yielding, unknown, 100, "");
    assert_slices_after(&yielding, scenes[0].users, 101, scenes[0].expected);
    yielding_clear(&yielding);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/yield/scene", scenes, test_scene);
    g_test_add_func("/yield/normal-user", test_a_normal_user_frees_its_slice_at_once_and_for_a_while);
    g_test_add_func("/yield/class-found-late", test_a_job_whose_class_is_found_late_leaves_no_trace);
    return g_test_run();
}
