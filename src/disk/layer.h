#pragma once

/* The stacked devices through which I/O cannot be shared out on the disks beneath. */

#include <sys/types.h>

#include "base/reason.h"

typedef enum Remedy {
    REMEDY_NONE, /* the layer has to go */
    REMEDY_SKIP_WORKQUEUE,
    REMEDY_ASK_UDEV, /* it may have no fault at all */
} Remedy;

/* Its texts are untranslated. */
typedef struct LayerFault {
    Reason reason;
    const char *kind;
    const char *effect; /* a clause whose subject is the kind */
    Remedy remedy;
    bool caps_suffice;    /* the scorecard shows that moving caps above it protect a victim */
    bool splits_requests; /* also those that read */
} LayerFault;

/* NULL for any other device. It needs no privileges, and never waits for the device. */
const LayerFault *layer_fault(dev_t device);
