#include <math.h>

#include "control/shared-cap.h"
#include "support.h"

/* At second 100. A flood has filled the second disk since second 98. */
static const struct Case {
    const char *name;
    double slowed_since;
    CeilingState state; /* of the flooded disk, whose test has ended at second 90 */
    unsigned own_floods;
    bool did, does;
} cases[] = {
    {"slows-down-at-the-same-time", 98.5, CEILING_OFF, .does = true},
    {"has-been-slow-for-long", 60, CEILING_OFF},
    {"is-at-ease", INFINITY, CEILING_OFF, .did = true},
    {"is-slow-for-one-observation", 100, CEILING_OFF},
    {"has-its-own-flood", 98.5, CEILING_OFF, .own_floods = 1},
    {"recovers-under-the-ceiling", INFINITY, CEILING_HOLD, .did = true, .does = true},
    {"stays-slow-under-the-ceiling", 85, CEILING_HOLD, .did = true},
    {"is-at-ease-beside-another-s-ceiling", INFINITY, CEILING_HOLD},
};

static void test_case(const void *data) {
    const struct Case *c = data;
    const Ceiling slowed = {.now = 100, .slowed_since = c->slowed_since, .harm.floods = c->own_floods},
                  flooded = {.now = 100, .queued_since = 98, .state = c->state, .hold.tested = 90};

    g_assert_cmpint(shares_cap(&slowed, &flooded, c->did), ==, c->does);
}

static void test_a_flood_on_both_disks_is_not_its_own_victim(void) {
    g_autoptr(GPtrArray) slowed = g_ptr_array_new(), flooded = g_ptr_array_new_with_free_func(g_free);
    DiskUser database = {"/db", .requests = {50}, .share = 0.9}, reads = {"/backup", .requests = {5}, .share = 0.1};

    g_ptr_array_add(slowed, &database);
    g_ptr_array_add(slowed, &reads);
    g_ptr_array_add(flooded, g_memdup2(&(DiskUser){"/backup", .requests = {0, 500}, .share = 1}, sizeof(DiskUser)));
    shared_cap_add_users(slowed, flooded);

    g_assert_cmpuint(flooded->len, ==, 2);
    const DiskUser *flood = flooded->pdata[0], *victim = flooded->pdata[1];
    g_assert_true(flood->share == 1 && !flood->is_outdone);
    g_assert_true(streq(victim->cgroup, "/db") && victim->share == 0 && victim->is_outdone);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/shared-cap", cases, test_case);
    g_test_add_func("/shared-cap/flood-on-both", test_a_flood_on_both_disks_is_not_its_own_victim);
    return g_test_run();
}
