#include <math.h>

#include "cli/doctor/write-test.h"
#include "support.h"

/* A second in which the probe has made 100 writes, and should have made 150. */
typedef struct CauseCase {
    WriteTestCause expected;
    double cap_iops, iocost_iops;
    double waited;
    Flow others;
} CauseCase;

static const CauseCase cause_cases[] = {
    {CAUSE_DEVICE, INFINITY, INFINITY, 0.9},
    {CAUSE_CAP, 105, INFINITY, 0.1},
    {CAUSE_CAP, 149, INFINITY, 0.1, {.requests = 900}},
    {CAUSE_DEVICE, 200, INFINITY, 0.9},
    {CAUSE_CONTENTION, 200, INFINITY, 0.9, {.requests = 900, .waited = 9}},
    {CAUSE_CONTENTION, INFINITY, INFINITY, 0.1, {.requests = 10, .bytes = 10e6}},
    {CAUSE_DEVICE, INFINITY, INFINITY, 0.9, {.requests = 60, .waited = 0.5}},
    {CAUSE_DEVICE, INFINITY, INFINITY, 0.1, {.requests = 10, .bytes = 40960}},
    {CAUSE_IOCOST, INFINITY, 105, 0.1},
    {CAUSE_DEVICE, INFINITY, 105, 0.9},
};

static void test_cause(const void *data) {
    const CauseCase *c = data;
    WriteTest probe = {1,
                       100,
                       150 * WRITE_TEST_BLOCK,
                       c->cap_iops * WRITE_TEST_BLOCK,
                       c->iocost_iops * WRITE_TEST_BLOCK,
                       {1, c->others, {.requests = 100, .bytes = 100 * WRITE_TEST_BLOCK, .waited = c->waited}}};

    g_assert_cmpint(write_test_cause(&probe), ==, c->expected);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/probe/cause", cause_cases, test_cause);
    return g_test_run();
}
