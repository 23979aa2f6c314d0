#include <sys/sysmacros.h>

#include "base/change.h"
#include "support.h"
#include "unit/plan.h"

#define SDA makedev(8, 0)

typedef struct Scene {
    Host host;
    UnitFacts facts;
    Policy *policy;
    UnitInput input;
    UnitPlan plan;
} Scene;

static void scene_clear(Scene *scene) {
    host_clear(&scene->host);
    unit_facts_clear(&scene->facts);
    unit_plan_clear(&scene->plan);
    policy_unref(scene->policy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

/* An active slice in which nobody has set anything. */
static void scene_init(Scene *scene, const char *slice, const char *lines, const char *runtime_lines) {
    g_autofree char *file = g_strdup_printf("[Slice %s]\n%s", slice, lines);
    g_autofree char *runtime = g_strdup_printf("[Slice %s]\n%s", slice, runtime_lines);

    scene->host = capable_host();
    scene->policy = policy_from((const char *[N_LAYERS]){[LAYER_FILE] = file, [LAYER_RUNTIME] = runtime});
    scene->input = (UnitInput){slice, policy_settings(scene->policy, slice), &scene->host, fake_locations()};
    scene->facts = (UnitFacts){.cgroup = g_strconcat("/", slice, NULL), .active = true, .io_below = true};
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        scene->facts.keys[key] = (KeyFacts){.presence = KERNEL_PRESENT,
                                            .own = unit_value_neutral(key),
                                            .foreign = unit_value_neutral(key),
                                            .kernel = unit_value_neutral(key)};
}

static void scene_plan(Scene *scene, bool may_start) {
    unit_plan_clear(&scene->plan);
    unit_plan(&scene->input, &scene->facts, may_start, &scene->plan);
}

static KeyFacts *scene_own(Scene *scene, KeyId key) {
    KeyFacts *fact = &scene->facts.keys[key];
    fact->recorded = true;
    fact->own_file = g_strdup("50-ours.conf");
    return fact;
}

/* A 0 for own or foreign means that there is no such file. */
static const struct Step {
    const char *lines;
    uint64_t own, foreign, kernel;
    Action action;
    Obstacle obstacle;
    uint64_t sent;
    bool foreign_unreadable, only_recorded, kernel_lacks, cgroup_v1;
} steps[] = {
    {"IOWeight=5", 0, 0, 100, ACTION_SET, .sent = 5},
    {"IOWeight=100", 0, 0, 100, ACTION_SET, .sent = 100},
    {"IOWeight=5", 5, 0, 5, ACTION_NONE},
    {"IOWeight=6", 5, 0, 5, ACTION_SET, .sent = 6},
    {"IOWeight=5", 5, 0, 9, ACTION_REPAIR, .sent = 5},
    {"IOWeight=5", 5, 0, 9, ACTION_NONE, .kernel_lacks = true},
    {"", 0, 0, 9, ACTION_NONE},
    {"", 5, 0, 5, ACTION_WITHDRAW, .sent = UNLIMITED},
    {"", 0, 0, 100, ACTION_DISCARD, .only_recorded = true},
    {"IOWeight=5", 0, 7, 7, ACTION_NONE, OBSTACLE_OVERRIDDEN},
    {"IOWeight=5", 5, 7, 5, ACTION_WITHDRAW, OBSTACLE_OVERRIDDEN, .sent = 7},
    {"IOWeight=5", 5, 7, 7, ACTION_DISCARD, OBSTACLE_OVERRIDDEN, .foreign_unreadable = true},
    {"IOWeight=5", 0, 0, 100, ACTION_NONE, OBSTACLE_CONTROLLER, .cgroup_v1 = true},
};

static void test_steps(const void *data) {
    const struct Step *row = data;
    g_auto(Scene) scene = {0};
    scene_init(&scene, "a.slice", row->lines, "");

    KeyFacts *fact = &scene.facts.keys[KEY_IO_WEIGHT];
    fact->kernel.number = row->kernel;
    fact->recorded = row->only_recorded;
    fact->presence = row->kernel_lacks ? KERNEL_LACKS : KERNEL_PRESENT;
    scene.host.mode = row->cgroup_v1 ? CGROUP_HYBRID : CGROUP_UNIFIED;
    scene.host.homes[CONTROLLER_IO] = row->cgroup_v1 ? HOME_V1 : HOME_V2;
    if (row->own)
        scene_own(&scene, KEY_IO_WEIGHT)->own.number = row->own;
    if (row->foreign) {
        fact->foreign_file = g_strdup("override.conf");
        fact->foreign_understood = !row->foreign_unreadable;
        fact->foreign.number = row->foreign;
    }

    scene_plan(&scene, true);
    const UnitValue *sent = unit_plan_value(&scene.plan, &scene.facts, KEY_IO_WEIGHT);
    g_assert_cmpint(scene.plan.keys[KEY_IO_WEIGHT].action, ==, row->action);
    g_assert_cmpint(scene.plan.keys[KEY_IO_WEIGHT].obstacle, ==, row->obstacle);
    g_assert_cmpuint(sent ? sent->number : 0, ==, row->sent);
}

/* The slice uses 2G. */
static const struct Changes {
    const char *slice, *lines, *runtime_lines, *changes;
} changes_cases[] = {
    {"a.slice", "MemoryLow=75%", "", "a.slice MemoryLow: 0 -> 12884901888\n"},
    {"a.slice", "MemoryLow=10000", "", "a.slice MemoryLow: 0 -> 8192\n"},
    {"a.slice", "MemoryMax=2G", "", "a.slice MemoryMax: infinity -> 2147483648\n"},
    {"a.slice", "MemoryMax=1G", "", ""},
    {"a.slice", "MemoryMax=1G\nForce=yes", "", "a.slice MemoryMax: infinity -> 1073741824\n"},
    {"-.slice", "IOWeight=5\nManagedOOMSwap=kill", "", "-.slice ManagedOOMSwap: auto -> kill\n"},
    {"a.slice", "IOReadIOPSMax=/raid 5", "", "a.slice IOReadIOPSMax: sda infinity, sdb infinity -> sda 5, sdb 5\n"},
    {"a.slice", "IOReadIOPSMax=/srv 5\nIOReadIOPSMax=/var 9", "", "a.slice IOReadIOPSMax: sda infinity -> sda 5\n"},
    {"a.slice", "IOReadIOPSMax=/srv 5", "IOReadIOPSMax=/var 9", "a.slice IOReadIOPSMax: sda infinity -> sda 9\n"},
    {"a.slice", "IOReadIOPSMax=/nfs 5\nCPUWeight=idle", "", "a.slice CPUWeight: infinity -> idle\n"},
};

static void test_changes(const void *data) {
    const struct Changes *row = data;
    g_auto(Scene) scene = {0};
    g_autoptr(GPtrArray) changes = changes_new();

    scene_init(&scene, row->slice, row->lines, row->runtime_lines);
    scene.facts.memory_pinned = 2 * GIB;
    scene_plan(&scene, true);
    unit_plan_list_changes(scene.input.name, &scene.facts, &scene.plan, changes);
    g_autofree char *text = changes_text(changes);
    g_assert_cmpstr(text, ==, row->changes);
}

static const struct Lifecycle {
    const char *slice, *lines;
    bool active, is_stopping, stopped_on_purpose, anchored;
    bool start, add_anchor, remove_anchor;
} lifecycles[] = {
    {"a.slice", "IOWeight=5", .start = true, .add_anchor = true},
    {"a.slice", "MemoryLow=1G", .start = true},
    {"a.slice", "Units=x"},
    {"a.slice", "IOWeight=5", .stopped_on_purpose = true},
    {"a.slice", "IOWeight=5", .active = true, .add_anchor = true},
    {"a.slice", "IOWeight=5", .active = true, .anchored = true},
    {"a.slice", "IOWeight=5", .active = true, .is_stopping = true},
    {"a.slice", "", .active = true, .anchored = true, .remove_anchor = true},
    {"init.scope", "IOWeight=5"},
};

static void test_lifecycle(const void *data) {
    const struct Lifecycle *row = data;
    g_auto(Scene) scene = {0};

    scene_init(&scene, row->slice, row->lines, "");
    scene.facts.active = row->active;
    scene.facts.is_stopping = row->is_stopping;
    scene.facts.anchored = scene.facts.io_below = row->anchored;
    scene_plan(&scene, !row->stopped_on_purpose);
    g_assert_cmpint(scene.plan.start, ==, row->start);
    g_assert_cmpint(scene.plan.add_anchor, ==, row->add_anchor);
    g_assert_cmpint(scene.plan.remove_anchor, ==, row->remove_anchor);
}

static void test_cap_stays_while_its_path_is_resolved(void) {
    g_auto(Scene) scene = {0};
    scene_init(&scene, "a.slice", "IOReadIOPSMax=/slow 5", "");
    unit_value_add_device(&scene_own(&scene, KEY_IO_READ_IOPS_MAX)->own, SDA, NULL, 5);

    scene_plan(&scene, true);
    g_assert_cmpint(scene.plan.keys[KEY_IO_READ_IOPS_MAX].action, ==, ACTION_NONE);
    g_assert_cmpint(scene.plan.keys[KEY_IO_READ_IOPS_MAX].obstacle, ==, OBSTACLE_RESOLVING);
}

static void test_cap_takes_the_administrators_name_for_a_disk(void) {
    g_auto(Scene) scene = {0};
    scene_init(&scene, "a.slice", "IOReadIOPSMax=/raid 5", "");
    unit_value_add_device(&scene.facts.keys[KEY_IO_WRITE_BANDWIDTH_MAX].foreign, SDA, "/dev/sda", 1000);

    scene_plan(&scene, true);
    g_autofree char *sent = unit_value_fingerprint(KEY_IO_READ_IOPS_MAX, &scene.plan.keys[KEY_IO_READ_IOPS_MAX].wanted);
    g_assert_cmpstr(sent, ==, "/dev/block/8:16 5, /dev/sda 5");
}

static void test_device_weight_waits_for_iocost(void) {
    g_auto(Scene) scene = {0};
    scene_init(&scene, "a.slice", "IODeviceWeight=/srv 5", "");
    unit_value_add_device(&scene_own(&scene, KEY_IO_DEVICE_WEIGHT)->own, SDA, NULL, 5);

    scene_plan(&scene, true);
    g_assert_false(unit_plan_has(&scene.plan, ACTION_REPAIR));

    scene.host.iocost_disks = g_array_append_vals(g_array_new(false, false, sizeof(dev_t)), &(dev_t){SDA}, 1);
    scene_plan(&scene, true);
    g_assert_true(unit_plan_has(&scene.plan, ACTION_REPAIR));
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/slice-plan/steps", steps, test_steps);
    add_table("/slice-plan/changes", changes_cases, test_changes);
    add_table("/slice-plan/lifecycle", lifecycles, test_lifecycle);
    g_test_add_func("/slice-plan/cap-stays-while-its-path-is-resolved", test_cap_stays_while_its_path_is_resolved);
    g_test_add_func("/slice-plan/cap-takes-the-administrators-name", test_cap_takes_the_administrators_name_for_a_disk);
    g_test_add_func("/slice-plan/device-weight-waits-for-iocost", test_device_weight_waits_for_iocost);
    return g_test_run();
}
