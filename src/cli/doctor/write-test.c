#include "cli/doctor/write-test.h"

#include <math.h>
#include <stdbool.h>

/* A throttle that binds is met only roughly: it works in time slices. */
#define NEAR 0.75
/* A file system's own journal and metadata stay below these, and below a quarter of the writes. */
#define METADATA_IOPS 20
#define METADATA_BPS 2e6
/* The write test's own requests add up to 1 to the depth of the queue. */
#define CROWDED_DEPTH 2

double write_test_other_iops(const WriteTest *probe) {
    return fmax(traffic_requests(probe->busiest) - probe->writes, 0) / probe->seconds;
}

double write_test_other_bps(const WriteTest *probe) {
    return fmax(traffic_bytes(probe->busiest) - probe->writes * WRITE_TEST_BLOCK, 0) / probe->seconds;
}

double write_test_share_of_disk(const WriteTest *probe) {
    const Flow *writes = &probe->busiest.writes;
    return writes->requests > 0 ? writes->waited / writes->requests * probe->writes / probe->seconds : 0;
}

/* Others have to be in the way: in the disk's queue, or above it, where weights make us wait for them. */
static bool is_contended(const WriteTest *probe) {
    bool others = write_test_other_iops(probe) > fmax(METADATA_IOPS, probe->writes / probe->seconds / 4) ||
                  write_test_other_bps(probe) > fmax(METADATA_BPS, write_test_bps(probe) / 4);
    return others && (traffic_depth(probe->busiest) > CROWDED_DEPTH || write_test_share_of_disk(probe) < 0.5);
}

WriteTestCause write_test_cause(const WriteTest *probe) {
    /* A cap below the minimum is the cause even if the test does not reach it, since the slice's other units may use it
     * up. */
    if (probe->cap_bps < probe->minimum_bps || write_test_bps(probe) >= NEAR * probe->cap_bps)
        return CAUSE_CAP;
    if (is_contended(probe))
        return CAUSE_CONTENTION;
    /* A model that fits also holds the writes back, but then the disk is busy all the time. */
    if (write_test_bps(probe) >= NEAR * probe->iocost_bps && write_test_share_of_disk(probe) < 0.5)
        return CAUSE_IOCOST;
    return CAUSE_DEVICE;
}
