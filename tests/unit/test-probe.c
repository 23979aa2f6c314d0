#include <math.h>

#include "policy/probe.h"
#include "support.h"

/* A second in which the probe has made 100 writes. */
typedef struct CauseCase {
    ProbeCause expected;
    double cap_iops, iocost_iops;
    double other_requests, other_bytes;
    double waited;
} CauseCase;

static const CauseCase cause_cases[] = {
    {CAUSE_DEVICE, INFINITY, INFINITY, .waited = 0.9},
    {CAUSE_CAP, 105, INFINITY},
    {CAUSE_CAP, 105, INFINITY, .other_requests = 900},
    {CAUSE_DEVICE, 200, INFINITY, .waited = 0.9},
    {CAUSE_CONTENTION, 200, INFINITY, .other_requests = 900},
    {CAUSE_CONTENTION, INFINITY, INFINITY, .other_requests = 10, .other_bytes = 10e6},
    {CAUSE_DEVICE, INFINITY, INFINITY, .other_requests = 10, .other_bytes = 40960},
    {CAUSE_IOCOST, INFINITY, 105, .waited = 0.1},
    {CAUSE_DEVICE, INFINITY, 105, .waited = 0.9},
};

static void test_cause(const void *data) {
    const CauseCase *c = data;
    Probe probe = {1,
                   100,
                   c->cap_iops * PROBE_BLOCK,
                   c->iocost_iops * PROBE_BLOCK,
                   {.reads = {.requests = c->other_requests, .bytes = c->other_bytes},
                    .writes = {.requests = 100, .bytes = 100 * PROBE_BLOCK, .waited = c->waited}}};

    g_assert_cmpint(probe_cause(&probe), ==, c->expected);
}

int main(int argc, char **argv) {
    test_init(&argc, &argv);
    add_table("/probe/cause", cause_cases, test_cause);
    return g_test_run();
}
