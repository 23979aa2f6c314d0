#include "config/cost.h"
#include "support.h"

#define FIRST_FIVE "rbps=488000000 rseqiops=8932 rrandiops=8518 wbps=427891549 wseqiops=28755"
#define MODEL FIRST_FIVE " wrandiops=21940"
#define QOS "rpct=95.00 rlat=5000 wpct=99.90 wlat=2500 min=50.00 max=150.25"

static const char *const model_spellings[] = {
    MODEL,
    "8:16 " MODEL,                         /* iocost_coef_gen.py */
    "259:0 ctrl=user model=linear " MODEL, /* io.cost.model */
    "8:0 ctrl=auto model=linear " MODEL "\n",
    "wrandiops=21940\t" FIRST_FIVE,
    "RBPS = 488 MB/s, rseqiops=8932,rrandiops=8518; wbps=427,891,549 wseqiops=28755 IOPS wrandiops=21.94k",
};

static void test_model_spellings(const void *data) {
    const CostModel expected = {488000000, 8932, 8518, 427891549, 28755, 21940};
    CostModel model = {0};

    g_assert_cmpint(cost_model_parse(*(const char *const *)data, &model, NULL), ==, 0);
    g_assert_cmpmem(&model, sizeof model, &expected, sizeof expected);
    g_autofree char *text = cost_model_format(&model);
    g_assert_cmpstr(text, ==, MODEL);
}

static const TextCase model_mistakes[] = {
    {"", "rbps is missing"},
    {FIRST_FIVE, "wrandiops is missing"},
    {FIRST_FIVE " wrandiops=0", "the minimum is 1"},
    {FIRST_FIVE " wrandiops=9223372036854775808", "the maximum is"},
    {FIRST_FIVE " wrandiops=21,940", "ambiguous"},
    {FIRST_FIVE " wrandiops=", "not a number"},
    {MODEL " rbps=1", "rbps is given twice"},
    {MODEL " min=50", "unknown parameter \"min\"; expected rbps,"},
    {"model=cubic " MODEL, "only the linear model"},
    {"sda " MODEL, "expected name=value"},
};

static void test_model_mistakes(const void *data) {
    const TextCase *row = data;
    g_autofree char *error = NULL;
    CostModel model;

    g_assert_cmpint(cost_model_parse(row->input, &model, &error), <, 0);
    assert_contains(error, row->expected);
}

static const TextCase qos_spellings[] = {
    {"8:16 enable=1 ctrl=user " QOS, QOS},
    {"rpct=95% rlat=5ms wpct=99,9 wlat=2.5 ms min=50 % max=150.25", QOS},
    {"max=80", "rpct=0.00 rlat=25000 wpct=0.00 wlat=25000 min=1.00 max=80.00"},
    {"min=10000", "rpct=0.00 rlat=25000 wpct=0.00 wlat=25000 min=10000.00 max=10000.00"},
};

static void test_qos_spellings(const void *data) {
    const TextCase *row = data;
    CostQos qos = {0};

    g_assert_cmpint(cost_qos_parse(row->input, &qos, NULL), ==, 0);
    g_autofree char *text = cost_qos_format(&qos);
    g_assert_cmpstr(text, ==, row->expected);
}

static const TextCase qos_mistakes[] = {
    {"8:16 ctrl=auto", "no parameter"},
    {"enable=0 min=50", "Manage=no"},
    {"min=90 max=80", "min is above max"},
    {"min=0.5", "the minimum is 1.00"},
    {"max=10000.01", "the maximum is 10000.00"},
    {"rpct=100.01", "the maximum is 100.00"},
    {"rlat=4294967296", "the maximum is 4294967295"},
    {"rlat=5.000", "microseconds"},
    {"wlat=-1", "negative"},
};

static void test_qos_mistakes(const void *data) {
    const TextCase *row = data;
    g_autofree char *error = NULL;
    CostQos qos;

    g_assert_cmpint(cost_qos_parse(row->input, &qos, &error), <, 0);
    assert_contains(error, row->expected);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/cost/model-spellings", model_spellings, test_model_spellings);
    add_table("/cost/model-mistakes", model_mistakes, test_model_mistakes);
    add_table("/cost/qos-spellings", qos_spellings, test_qos_spellings);
    add_table("/cost/qos-mistakes", qos_mistakes, test_qos_mistakes);
    return g_test_run();
}
