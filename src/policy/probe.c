#include "policy/probe.h"

#include <math.h>
#include <stdbool.h>

/* A throttle that binds is met only roughly: it works in time slices. */
#define NEAR 0.75
/* A file system's own journal and metadata stay below these, and below a quarter of the writes. */
#define QUIET_IOPS 20
#define QUIET_BPS 2e6
/* The probe itself accounts for up to 1. */
#define CROWDED_DEPTH 2

double probe_other_iops(const Probe *probe) {
    return fmax(traffic_requests(probe->busiest) - probe->writes, 0) / probe->seconds;
}

double probe_other_bps(const Probe *probe) {
    return fmax(traffic_bytes(probe->busiest) - probe->writes * PROBE_BLOCK, 0) / probe->seconds;
}

double probe_share_of_disk(const Probe *probe) {
    const Flow *writes = &probe->busiest.writes;
    return writes->requests > 0 ? writes->waited / writes->requests * probe->writes / probe->seconds : 0;
}

/* Others have to be in the way: in the disk's queue, or above it, where weights make us wait for them. */
static bool is_contended(const Probe *probe) {
    bool others = probe_other_iops(probe) > fmax(QUIET_IOPS, probe->writes / probe->seconds / 4) ||
                  probe_other_bps(probe) > fmax(QUIET_BPS, probe_bps(probe) / 4);
    return others && (traffic_depth(probe->busiest) > CROWDED_DEPTH || probe_share_of_disk(probe) < 0.5);
}

ProbeCause probe_cause(const Probe *probe) {
    /* A cap that the slice's other units use up is not even met. */
    if (probe->cap_bps < probe->minimum_bps || probe_bps(probe) >= NEAR * probe->cap_bps)
        return CAUSE_CAP;
    if (is_contended(probe))
        return CAUSE_CONTENTION;
    /* A fitting model is as slow as the disk, and then the disk is at work all the time. */
    if (probe_bps(probe) >= NEAR * probe->iocost_bps && probe_share_of_disk(probe) < 0.5)
        return CAUSE_IOCOST;
    return CAUSE_DEVICE;
}
