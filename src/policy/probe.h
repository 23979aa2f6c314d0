#pragma once

/* Why a lone stream of small direct writes is as slow as it is. */

#include "policy/traffic.h"

#define PROBE_BLOCK 4096

typedef struct Probe {
    double seconds, writes;
    double minimum_bps;
    double cap_bps;    /* the tightest hard limit, as bytes a second of such writes; infinite if there is none */
    double iocost_bps; /* the same for IOCost's ceiling */
    Traffic busiest;   /* of the disks beneath the file, the one that did most meanwhile; all zero without disks */
} Probe;

typedef enum ProbeCause {
    CAUSE_CAP,
    CAUSE_IOCOST,
    CAUSE_CONTENTION,
    CAUSE_DEVICE,
} ProbeCause;

static inline double probe_bps(const Probe *probe) {
    return probe->writes * PROBE_BLOCK / probe->seconds;
}

/* What the disk did for others, a second. */
double probe_other_iops(const Probe *probe);
double probe_other_bps(const Probe *probe);

/* The share of a write's time that the disk itself accounts for. */
double probe_share_of_disk(const Probe *probe);

ProbeCause probe_cause(const Probe *probe);
