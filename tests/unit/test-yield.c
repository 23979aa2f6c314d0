/* Who yields on a disk, and what that does to the roles of flood and victim. */

#include "base/text.h"
#include "control/contention.h"
#include "control/yield.h"
#include "support.h"

#define IDLE(place)                                                                                                    \
    { place, "idle", {500}, .share = 0.5, .due = 0.01, .yields = true }
#define READER(place)                                                                                                  \
    { place, "normal", {500}, .share = 0.5, .due = 0.99 }
#define LOGGER(place)                                                                                                  \
    { place, "logger", {0, 2}, .share = 0.001 }
#define SWAPPED(place)                                                                                                 \
    { place, "swapped", {0, 100}, .share = 0.1, .due = 0.5, .is_swapped = true }

static const struct Scene {
    DiskUser users[4];
    const char *expected;
} scenes[] = {
    {{IDLE("/a.slice/a-b.slice/x"), READER("/c.slice/y")}, "/a.slice /a.slice/a-b.slice"},
    {{IDLE("/a.slice/a-b.slice/x"), READER("/a.slice/y")}, "/a.slice/a-b.slice"},
    {{IDLE("/a.slice/x"), READER("/a.slice/y"), READER("/c.slice/z")}, ""},
    {{IDLE("/a.slice/x"), LOGGER("/a.slice/y"), READER("/c.slice/z")}, "/a.slice"},
    {{IDLE("/a.slice/x"), SWAPPED("/a.slice/y"), READER("/c.slice/z")}, "/a.slice"},
    {{IDLE("/a.slice/x"), IDLE("/c.slice/y")}, ""},
    {{IDLE("/hostcritical.slice/x"), READER("/c.slice/y")}, ""},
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
    g_autoptr(GPtrArray) slices = yielding_slices(yielding);
    g_autofree char *text = text_join(slices, " ");
    g_assert_cmpstr(text, ==, expected);
}

static void test_scene(const void *row) {
    const struct Scene *scene = row;
    Yielding yielding = yielding_new();

    assert_slices_after(&yielding, scene->users, 100, scene->expected);
    yielding_clear(&yielding);
}

static void test_a_normal_user_frees_its_slice_at_once_and_for_a_while(void) {
    const DiskUser *without = scenes[0].users,
                   with[] = {IDLE("/a.slice/a-b.slice/x"), READER("/a.slice/a-b.slice/y"), {0}};
    Yielding yielding = yielding_new();

    assert_slices_after(&yielding, without, 100, scenes[0].expected);
    assert_slices_after(&yielding, with, 101, "");
    assert_slices_after(&yielding, without, 110, "");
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

static const struct Casting {
    double idle_share;
    const char *flood; /* NULL if nobody needs a ceiling */
} castings[] = {{0.8, "idle"}, {0.49, "idle"}, {0.2, "idle"}, {0.001}};

static void test_one_that_yields_is_never_the_victim(const void *row) {
    const struct Casting *casting = row;
    DiskUser users[] = {IDLE("/x"), READER("/y"), {0}};
    g_autoptr(GPtrArray) list = list_of(users);
    Contention contention = contention_new();

    users[0].share = casting->idle_share;
    users[1].share = 1 - casting->idle_share;
    contention_count(&contention, list, 100);
    g_assert_cmpstr(contention_cast(&contention, (bool[]){true, true}) ? contention.flood->unit : NULL, ==,
                    casting->flood);
    contention_clear(&contention);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/yield/scene", scenes, test_scene);
    g_test_add_func("/yield/normal-user", test_a_normal_user_frees_its_slice_at_once_and_for_a_while);
    g_test_add_func("/yield/class-found-late", test_a_job_whose_class_is_found_late_leaves_no_trace);
    add_table("/yield/casting", castings, test_one_that_yields_is_never_the_victim);
    return g_test_run();
}
