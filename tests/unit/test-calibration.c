#include "cli/measure/calibration.h"
#include "support.h"

static const CostModel volume = {40 * MIB, 1000, 1000, 40 * MIB, 1000, 1000};
static const Mix small_against_large = {"", {{false, true, 4096}, {true, false, 128 << 10}}};

static void test_costs_are_the_kernels(void) {
    const CostModel kernels_ssd = {488636629, 8932, 8518, 427891549, 28755, 21940};

    g_assert_cmpfloat_with_epsilon(request_cost(&kernels_ssd, (Pattern){false, true, 4096}), 117.40e-6, 0.01e-6);
    g_assert_cmpfloat_with_epsilon(request_cost(&kernels_ssd, (Pattern){false, true, 128 << 10}), 377.25e-6, 0.01e-6);
    g_assert_cmpfloat_with_epsilon(request_cost(&kernels_ssd, (Pattern){true, false, 4096}), 1.0 / 28755, 1e-9);
    g_assert_cmpuint(model_middle_size(&volume), ==, 40 << 10);
}

static void test_promises_only_lower_the_model(void) {
    CostModel model = {500, 3000, 3000, 100, 3000, 200};

    model_limit(&model, 0, 0);
    g_assert_cmpuint(model.rrandiops, ==, 3000);
    model_limit(&model, 300, 125);
    g_assert_cmpmem(&model, sizeof model, (&(CostModel){125, 300, 300, 100, 300, 200}), sizeof model);
}

static void test_estimated_writes_keep_the_proportions(void) {
    CostModel model = {1000, 100, 10};

    model_estimate_writes(&model, &(CostModel){50, 50, 50, 25, 10, 1});
    g_assert_cmpmem(&model, sizeof model, (&(CostModel){1000, 100, 10, 500, 20, 1}), sizeof model);
}

static Trial judge(double small_iops, double large_iops, double p90) {
    return trial_judge(&volume, &small_against_large, (Window[]){{small_iops}, {large_iops}},
                       (Window){.iops = 150, .p90 = p90}, (Window){.p90 = 0.001});
}

static void test_a_trial_weighs_device_time_and_latency(void) {
    Trial fair = judge(533, 66, 0.004);

    g_assert_true(fair.holds);
    g_assert_cmpfloat_with_epsilon(fair.split, 2, 0.02);
    g_assert_cmpfloat_with_epsilon(fair.used, 0.95, 0.01);
    g_assert_false(judge(533, 66, 0.060).holds);
    g_assert_false(judge(200, 100, 0.004).holds);
    g_assert_false(judge(800, 0, 0.004).holds);
}

static void test_the_search_stays_under_capacity_and_ends(void) {
    g_assert_cmpfloat(vrate_to_start((Trial){.used = 1.6}), ==, 0.95);
    g_assert_cmpfloat(vrate_to_start((Trial){.used = 0.6}), ==, 0.57);
    g_assert_cmpfloat(vrate_to_start((Trial){.used = 0.1}), ==, LOWEST_VRATE);
    g_assert_cmpfloat(vrate_after_failure(0.95, (Trial){.used = 0.8}, 1), ==, 0.76);

    double vrate = 0.95;
    for (unsigned failures = 1; failures <= 6; failures++)
        vrate = vrate_after_failure(vrate, (Trial){.used = 2}, failures);
    g_assert_cmpfloat(vrate, <, LOWEST_VRATE);
}

static void test_plateau(void) {
    const Price prices[] = {{0.95, 0.020}, {0.8, 0.0055}, {0.65, 0.005}};

    g_assert_cmpuint(prices_find_plateau(prices, 3, 0.004), ==, 1);
    g_assert_cmpuint(prices_find_plateau(prices, 3, 0.018), ==, 0);
}

static void test_paging_bounds(void) {
    const PagingPoint points[] = {{0.9, 1000, 300}, {0.8, 990, 400}, {0.6, 800, 700}, {0.5, 600, 540}};
    double safe = 0, useful = 0;

    paging_find_bounds(points, G_N_ELEMENTS(points), &safe, &useful);
    g_assert_cmpfloat(useful, ==, 0.8);
    g_assert_cmpfloat(safe, ==, 0.6);
    paging_find_bounds(points, 2, &safe, &useful);
    g_assert_cmpfloat(useful, ==, 0.9);
}

static bool is_telling(const char *model, const char *class) {
    g_autoptr(Disk) disk = sample_disk();

    g_ptr_array_set_size(disk->models, 0);
    if (model)
        g_ptr_array_add(disk->models, g_strdup(model));
    replace_string(&disk->class, g_strdup(class));
    return disk_model_is_telling(disk);
}

static void test_generic_models_select_nothing(void) {
    g_assert_true(is_telling("Acme SSD 900", "sata-ssd"));
    g_assert_false(is_telling("Acme SSD 900", "virtual"));
    FOREACH_STRING (model, STRINGS("QEMU HARDDISK", "USB 3.0 Bridge", "PERC H730", "Disk"))
        g_assert_false(is_telling(model, "hdd"));
    g_assert_false(is_telling(NULL, "nvme"));
}

static void test_a_ceilings_targets_follow_the_disk(void) {
    CostQos fast = cost_qos_with_ceiling(&(CostModel){.rrandiops = 90000, .wrandiops = 9000}, 9500);
    CostQos slow = cost_qos_with_ceiling(&(CostModel){.rrandiops = 100, .wrandiops = 1}, 6000);

    g_assert_cmpmem(&fast, sizeof fast, (&(CostQos){9000, 5000, 9000, 25000, 8000, 9500}), sizeof fast);
    g_assert_cmpmem(&slow, sizeof slow, (&(CostQos){9000, 80000, 9000, 250000, 5100, 6000}), sizeof slow);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    g_test_add_func("/calibration/costs", test_costs_are_the_kernels);
    g_test_add_func("/calibration/promises", test_promises_only_lower_the_model);
    g_test_add_func("/calibration/estimates", test_estimated_writes_keep_the_proportions);
    g_test_add_func("/calibration/trial", test_a_trial_weighs_device_time_and_latency);
    g_test_add_func("/calibration/search", test_the_search_stays_under_capacity_and_ends);
    g_test_add_func("/calibration/plateau", test_plateau);
    g_test_add_func("/calibration/paging", test_paging_bounds);
    g_test_add_func("/calibration/generic-models", test_generic_models_select_nothing);
    g_test_add_func("/calibration/ceiling", test_a_ceilings_targets_follow_the_disk);
    return g_test_run();
}
