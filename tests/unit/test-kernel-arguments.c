#include "base/text.h"
#include "cli/migrate/kernel-arguments.h"
#include "support.h"

#define V1 "systemd.unified_cgroup_hierarchy=0"
#define V2 "systemd.unified_cgroup_hierarchy=1"

typedef struct PlanCase {
    MigrationGoal goal;
    const char *line, *expected;
    bool unified, no_pressure, no_memory;
} PlanCase;

static const PlanCase plan_cases[] = {
    {GOAL_UNIFIED, "ro quiet", V2 " ro quiet"},
    {GOAL_UNIFIED, "ro " V1 " quiet " V1, V2 " ro quiet"},
    {GOAL_UNIFIED, "systemd.unified-cgroup-hierarchy=\"false\"\tro", V2 " ro"},
    {GOAL_UNIFIED, V1 " systemd.legacy_systemd_cgroup_controller SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1", V2},
    {GOAL_UNIFIED, V2 " ro", V2 " ro"},
    {GOAL_UNIFIED, V1 " dyndbg=\"file a.c psi=0 +p\" -- single", V2 " dyndbg=\"file a.c psi=0 +p\" -- single"},
    {GOAL_UNIFIED, "ro", "ro", .unified = true},
    {GOAL_UNIFIED, V1 " ro", V2 " ro", .unified = true},
    {GOAL_UNIFIED, "psi=0 ro", "psi=1 ro", .unified = true, .no_pressure = true},
    {GOAL_UNIFIED, "cgroup_disable=memory,hugetlb,pressure", "cgroup_disable=hugetlb cgroup_enable=memory",
     .unified = true, .no_memory = true},
    {GOAL_UNIFIED, "cgroup_disable=hugetlb", "cgroup_disable=hugetlb", .unified = true},
    {GOAL_IO_MEMORY_ONLY, V1 " ro", "cgroup_no_v1=blkio,memory " V1 " ro"},
    {GOAL_IO_MEMORY_ONLY, V1 " cgroup_no_v1=memory,rdma", "cgroup_no_v1=blkio,memory,rdma " V1},
    {GOAL_IO_MEMORY_ONLY, V1 " systemd.legacy_systemd_cgroup_controller=1 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1",
     "cgroup_no_v1=blkio,memory " V1 " SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"},
    {GOAL_IO_MEMORY_ONLY, "ro", "ro", .unified = true},
};

static ArgumentEdit plan_for(const PlanCase *c, const char *line) {
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    Host host = capable_host();

    host.mode = c->unified ? CGROUP_UNIFIED : CGROUP_HYBRID;
    host.pressure = !c->no_pressure;
    host.homes[CONTROLLER_MEMORY] = c->no_memory ? HOME_NONE : HOME_V2;
    g_ptr_array_add(lines, (char *)line);
    return migration_plan(&host, c->goal, lines);
}

static void test_plan(const void *data) {
    const PlanCase *c = data;
    g_auto(ArgumentEdit) edit = plan_for(c, c->line);
    g_autofree char *edited = argument_edit_apply(&edit, c->line);
    g_assert_cmpstr(edited, ==, c->expected);
    g_assert_true(argument_edit_is_applied(&edit, edited));

    g_auto(ArgumentEdit) again = plan_for(c, edited);
    g_assert_true(argument_edit_is_empty(&again));

    ArgumentEdit reversed = argument_edit_reversed(&edit);
    g_autofree char *restored = argument_edit_apply(&reversed, edited);
    g_assert_true(arguments_agree(restored, c->line));
    g_assert_cmpint(arguments_agree(edited, c->line), ==, argument_edit_is_empty(&edit));
}

static void test_a_later_edit_cancels_an_earlier(void) {
    g_auto(ArgumentEdit) edit = argument_edit_parse("a b", "c d"), later = argument_edit_parse("c e", "a f");

    argument_edit_append(&edit, &later);
    g_autofree char *removed = text_join(edit.removed, " "), *added = text_join(edit.added, " ");
    g_assert_cmpstr(removed, ==, "b e");
    g_assert_cmpstr(added, ==, "d f");
}

static void test_the_last_word_counts(void) {
    g_assert_true(arguments_ask_for_v1(V2 " " V1));
    g_assert_false(arguments_ask_for_v1(V1 " systemd.unified_cgroup_hierarchy"));
    g_assert_false(arguments_ask_for_v1("x=\"a " V1 "\""));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/kernel-arguments/plan", plan_cases, test_plan);
    g_test_add_func("/kernel-arguments/a-later-edit-cancels-an-earlier", test_a_later_edit_cancels_an_earlier);
    g_test_add_func("/kernel-arguments/the-last-word-counts", test_the_last_word_counts);
    return g_test_run();
}
