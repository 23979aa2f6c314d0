#include "disk/plan.h"
#include "support.h"

/* Models are told apart by rbps, and a QoS by rlat. */
#define MODEL(rbps) "CostModel=rbps=" #rbps "M rseqiops=10 rrandiops=10 wbps=1M wseqiops=10 wrandiops=10\n"
#define QOS(rlat) "CostQoS=rlat=" #rlat "\n"
#define ACME "[Disk acme]\nMatchModel=Acme*\n"
#define OTHER "[Disk other]\nMatchModel=Other*\n"
#define PROFILE "[Disk profile]\nMatchClass=sata-ssd\n" MODEL(1) QOS(1)

#define CALIBRATED ACME MODEL(2) QOS(2) "AutoTune=yes\n"
#define FREE "min=100.00 max=10000.00"

static void state_init(DiskState *state) {
    const Knobs untouched = {{[KNOB_SCHEDULER] = "mq-deadline",
                              [KNOB_MODEL] = "ctrl=auto",
                              [KNOB_QOS] = "enable=0 ctrl=auto",
                              [KNOB_WBT] = WBT_DEFAULT,
                              [KNOB_REQUEST_SIZE] = "1280"}};
    knobs_copy(&state->current, &untouched);
}

static void add_solution(Disk *disk, const char *name, uint64_t mark) {
    Solution *solution = g_new(Solution, 1);
    *solution = (Solution){g_strdup(name), {.rbps = mark}, {.rlat = mark}};
    g_ptr_array_add(disk->solutions, solution);
}

static const struct Choice {
    const char *file, *runtime;
    bool in_hwdb;
    const char *source, *model, *qos;
} choices[] = {
    {OTHER MODEL(2), NULL, false, "class", "rbps=1000000 ", FREE},
    {ACME "AutoTune=no", NULL, false, "class", "rbps=1000000 ", "rlat=1 "},
    {ACME QOS(2), NULL, false, "class", "rbps=1000000 ", "rlat=2 "},
    {NULL, NULL, true, "hwdb", "rbps=800 ", FREE},
    {ACME "AutoTune=no", NULL, true, "hwdb", "rbps=8 ", "rlat=8 "},
    /* A calibration is no cap, and its AutoTune= does not speak for what the administrator writes later. */
    {CALIBRATED, NULL, false, "file", "rbps=200000000 ", FREE},
    {CALIBRATED ACME MODEL(3) QOS(3), NULL, false, "file", "rbps=3000000 ", "rlat=3 "},
    {CALIBRATED, ACME QOS(3), false, "file", "rbps=2000000 ", "rlat=3 "},
    {CALIBRATED, ACME "AutoTune=no", false, "file", "rbps=2000000 ", "rlat=2 "},
    {ACME "AutoTune=yes\n" ACME MODEL(3), NULL, false, "file", "rbps=300000000 ", FREE},
    {ACME "Solution=naive", NULL, true, "hwdb", "rbps=7 ", "rlat=7 "},
    {ACME "Solution=absent", NULL, true, "hwdb", "rbps=800 ", FREE},
    {ACME "Solution=absent\n" QOS(2), NULL, true, "hwdb", "rbps=8 ", "rlat=2 "},
    {ACME QOS(2) MODEL(2), NULL, true, "file", "rbps=2000000 ", "rlat=2 "},
    {ACME MODEL(2) QOS(2) ACME QOS(3), NULL, false, "file", "rbps=2000000 ", "rlat=3 "},
    {ACME MODEL(2) QOS(2), ACME MODEL(3) QOS(3), false, "runtime", "rbps=3000000 ", "rlat=3 "},
    {ACME MODEL(2) QOS(2), ACME "CostModel=", false, "class", "rbps=1000000 ", FREE},
};

static void test_choice(const void *data) {
    const struct Choice *row = data;
    Host host = capable_host();
    g_autoptr(Disk) disk = sample_disk();
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){PROFILE, row->file, NULL, row->runtime});
    g_auto(DiskState) state = {0};
    g_auto(DiskPlan) plan = {0};

    state_init(&state);
    if (row->in_hwdb) {
        add_solution(disk, "naive", 7);
        add_solution(disk, "isolation", 8);
    }
    disk_plan(disk, &state, policy, &host, &plan);
    g_assert_cmpstr(model_source_name(plan.model_source), ==, row->source);
    assert_contains(plan.writes.values[KNOB_MODEL], row->model);
    assert_contains(plan.writes.values[KNOB_QOS], row->qos);
    assert_contains(plan.writes.values[KNOB_QOS], "enable=1 ctrl=user ");
}

static void plan_with(const Disk *disk, const DiskState *state, const char *file, DiskPlan *plan) {
    Host host = capable_host();
    g_autoptr(Policy) policy = file ? policy_from((const char *[N_LAYERS]){PROFILE, file}) : NULL;
    disk_plan(disk, state, policy, &host, plan);
}

static void test_model_discards_lower_qos(void) {
    g_autoptr(Disk) disk = sample_disk();
    g_auto(DiskPlan) layered = {0}, alone = {0};

    plan_with(disk, &(DiskState){0}, ACME MODEL(2) QOS(2) ACME MODEL(3), &layered);
    plan_with(disk, &(DiskState){0}, ACME MODEL(3), &alone);
    g_assert_true(knobs_equal(&layered.wanted, &alone.wanted));
    g_assert_null(strstr(alone.wanted.values[KNOB_QOS], "rlat=1 "));
}

static const struct Skip {
    const char *reason;
    DiskKind kind;
    const char *file;
    bool opted_out, empty, cgroup_v1, no_iocost;
} skips[] = {
    {NULL, DISK_REGULAR},
    {"stacked", DISK_STACKED, ACME MODEL(2)},
    {"not-blk-mq", DISK_BIO_BASED},
    {"nvme-multipath", DISK_NVME_MULTIPATH},
    {"multipath-member", DISK_MULTIPATH_MEMBER},
    {"pseudo-disk", DISK_PSEUDO, "[Disk all]\nMatchPath=*\n" MODEL(2)},
    {NULL, DISK_PSEUDO, ACME},
    {"manage-no", DISK_REGULAR, ACME "Manage=no"},
    {NULL, DISK_REGULAR, ACME "Manage=no\n" ACME "Manage=yes"},
    {"udev-opt-out", .opted_out = true},
    {"no-medium", .empty = true},
    {"cgroup-v1", .cgroup_v1 = true},
    {"iocost-missing", .no_iocost = true},
};

static void test_skip(const void *data) {
    const struct Skip *row = data;
    Host host = capable_host();
    g_autoptr(Disk) disk = sample_disk();
    g_autoptr(Policy) policy = policy_from((const char *[N_LAYERS]){PROFILE, row->file});
    g_auto(DiskState) state = {0};
    g_auto(DiskPlan) plan = {0};

    state_init(&state);
    disk->kind = row->kind;
    disk->opted_out = row->opted_out;
    disk->size = row->empty ? 0 : GIB;
    host.mode = row->cgroup_v1 ? CGROUP_LEGACY : CGROUP_UNIFIED;
    host.iocost = !row->no_iocost;
    disk_plan(disk, &state, policy, &host, &plan);
    g_assert_cmpstr(reason_token(plan.skip.reason), ==, row->reason ? row->reason : "");
    g_assert_cmpint(knobs_empty(&plan.writes), ==, row->reason != NULL);
}

/* Plans, records and writes as the daemon does. Returns whether anything was written. */
static bool reconcile(const Disk *disk, DiskState *state, const char *file) {
    g_auto(DiskPlan) plan = {0};
    plan_with(disk, state, file, &plan);

    for (Knob knob = 0; knob < N_KNOBS; knob++) {
        if (!plan.writes.values[knob])
            continue;
        if (!state->before.values[knob])
            state->before.values[knob] = g_strdup(state->current.values[knob]);
        replace_string(&state->current.values[knob], g_strdup(plan.writes.values[knob]));
    }
    return !knobs_empty(&plan.writes);
}

static const char *const ways_to_leave[] = {NULL, ACME "Manage=no"};

static void test_settles_and_restores(const void *data) {
    const char *file = ACME MODEL(2) "Scheduler=none";
    g_autoptr(Disk) disk = sample_disk();
    g_auto(DiskState) state = {0}, found = {0};
    state_init(&state);
    state_init(&found);

    g_assert_true(reconcile(disk, &state, file));
    g_assert_true(disk_state_has_iocost(&state));
    g_assert_cmpstr(state.current.values[KNOB_SCHEDULER], ==, "none");
    g_assert_cmpstr(state.current.values[KNOB_WBT], ==, WBT_OFF);
    g_assert_false(reconcile(disk, &state, file));

    g_assert_true(reconcile(disk, &state, *(const char *const *)data));
    g_assert_true(knobs_equal(&state.current, &found.current));
}

/* The numbers are the defaults of a disk whose rotational flag has been changed. */
static const char *const latencies[] = {WBT_DEFAULT, "75000", "2000"};

static void test_profile_keeps_write_back_throttling(const void *data) {
    const char *latency = *(const char *const *)data;
    g_autoptr(Disk) disk = sample_disk();
    g_autoptr(Config) config = config_new();
    g_autoptr(Policy) policy = policy_merge(config);
    g_auto(DiskState) state = {0};
    g_auto(DiskPlan) plan = {0};
    Host host = capable_host();

    state_init(&state);
    replace_string(&state.current.values[KNOB_WBT], g_strdup(latency));
    disk_plan(disk, &state, policy, &host, &plan);
    g_assert_cmpstr(plan.writes.values[KNOB_WBT], ==, latency);
}

static void test_chosen_write_back_latency_stays(void) {
    g_autoptr(Disk) disk = sample_disk();
    g_auto(DiskState) state = {0};

    state_init(&state);
    replace_string(&state.current.values[KNOB_WBT], g_strdup("1234"));
    g_assert_true(reconcile(disk, &state, ACME MODEL(2)));
    g_assert_cmpstr(state.current.values[KNOB_WBT], ==, "1234");
}

static const TextCase request_sizes[] = {{"1280", "256"}, {"128", "128"}};

static void test_ceiling_comes_and_goes(const void *data) {
    const TextCase *row = data;
    g_autoptr(Disk) disk = sample_disk();
    g_auto(DiskState) state = {0};
    g_auto(Knobs) resting = {0};
    g_auto(DiskPlan) plan = {0};

    state_init(&state);
    replace_string(&state.current.values[KNOB_REQUEST_SIZE], g_strdup(row->input));
    reconcile(disk, &state, CALIBRATED);
    knobs_copy(&resting, &state.current);

    knobs_copy(&state.tuned, &(Knobs){{[KNOB_MODEL] = "low", [KNOB_QOS] = "pinned", [KNOB_REQUEST_SIZE] = "256"}});
    reconcile(disk, &state, CALIBRATED);
    g_assert_cmpstr(state.current.values[KNOB_MODEL], ==, "low");
    g_assert_cmpstr(state.current.values[KNOB_REQUEST_SIZE], ==, row->expected);
    g_assert_cmpstr(state.current.values[KNOB_WBT], ==, WBT_DEFAULT);

    plan_with(disk, &state, CALIBRATED, &plan);
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        g_assert_cmpstr(plan.untuned.values[knob] ? plan.untuned.values[knob] : state.current.values[knob], ==,
                        resting.values[knob]);

    knobs_clear(&state.tuned);
    reconcile(disk, &state, CALIBRATED);
    g_assert_true(knobs_equal(&state.current, &resting));
}

static void test_multipath_map_keeps_its_request_size(void) {
    g_autoptr(Disk) disk = sample_disk();
    g_auto(DiskState) state = {0};

    replace_string(&disk->name, g_strdup("dm-3"));
    state_init(&state);
    knobs_copy(&state.tuned, &(Knobs){{[KNOB_MODEL] = "low", [KNOB_QOS] = "pinned", [KNOB_REQUEST_SIZE] = "256"}});
    reconcile(disk, &state, CALIBRATED);
    g_assert_cmpstr(state.current.values[KNOB_MODEL], ==, "low");
    g_assert_cmpstr(state.current.values[KNOB_REQUEST_SIZE], ==, "1280");
}

static void test_every_class_has_a_profile(void) {
    Host host = capable_host();
    g_autoptr(Config) config = config_new();
    g_autoptr(Policy) policy = policy_merge(config);

    FOREACH_STRING (class, disk_classes) {
        g_autoptr(Disk) disk = sample_disk();
        g_auto(DiskPlan) plan = {0};
        CostModel model;

        replace_string(&disk->class, g_strdup(class));
        disk_plan(disk, &(DiskState){0}, policy, &host, &plan);
        g_assert_cmpint(cost_model_parse(plan.wanted.values[KNOB_MODEL], &model, NULL), ==, 0);
    }
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/disk-plan/choice", choices, test_choice);
    add_table("/disk-plan/skip", skips, test_skip);
    add_table("/disk-plan/settles-and-restores", ways_to_leave, test_settles_and_restores);
    add_table("/disk-plan/ceiling-comes-and-goes", request_sizes, test_ceiling_comes_and_goes);
    g_test_add_func("/disk-plan/model-discards-lower-qos", test_model_discards_lower_qos);
    g_test_add_func("/disk-plan/chosen-write-back-latency-stays", test_chosen_write_back_latency_stays);
    g_test_add_func("/disk-plan/multipath-map-keeps-its-request-size", test_multipath_map_keeps_its_request_size);
    g_test_add_func("/disk-plan/every-class-has-a-profile", test_every_class_has_a_profile);
    add_table("/disk-plan/profile-keeps-write-back-throttling", latencies, test_profile_keeps_write_back_throttling);
    return g_test_run();
}
