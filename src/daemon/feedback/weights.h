#pragma once

/* The one place that writes the weights of work that yields. Each cause hands in all that it wants, so that none can
 * undo another's. */

#include "host/host.h"

typedef enum YieldCause {
    YIELD_IDLE_CLASS,
    YIELD_RANK,
    YIELD_COMMAND, /* a service yields the CPUs while its own command runs under "slicectl run" */
    N_YIELD_CAUSES,
} YieldCause;

typedef struct Weights Weights;

Weights *weights_new(const Host *host);
void weights_free(Weights *weights);

/* Takes a set of entries; see unit/least-weight.h. It writes all weights, since the kernel may have lost some. */
void weights_set(Weights *weights, YieldCause cause, GHashTable *entries);
/* The same, but it writes nothing if the set is as it was. */
void weights_update(Weights *weights, YieldCause cause, GHashTable *entries);

/* Nothing yields while the host is released or only observed. */
void weights_set_restrained(Weights *weights, bool restrained);
