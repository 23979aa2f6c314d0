#pragma once

/* Why a lone stream of small direct writes is as slow as it is. */

#include "disk/traffic.h"

#define WRITE_TEST_BLOCK 4096

typedef struct WriteTest {
    double seconds, writes;
    double minimum_bps;
    double cap_bps;    /* the tightest hard limit, as bytes a second of such writes; infinite if there is none */
    double iocost_bps; /* the same for IOCost's ceiling */
    Traffic busiest;   /* of the disks beneath the file, the one that did most meanwhile; all zero without disks */
} WriteTest;

typedef enum WriteTestCause {
    CAUSE_CAP,
    CAUSE_IOCOST,
    CAUSE_CONTENTION,
    CAUSE_DEVICE,
} WriteTestCause;

static inline double write_test_bps(const WriteTest *probe) {
    return probe->writes * WRITE_TEST_BLOCK / probe->seconds;
}

/* The requests a second that the disk served for others. */
double write_test_other_iops(const WriteTest *probe);
double write_test_other_bps(const WriteTest *probe);

/* The share of a write's time that the disk itself accounts for. */
double write_test_share_of_disk(const WriteTest *probe);

WriteTestCause write_test_cause(const WriteTest *probe);
