#pragma once

/* A service that lives on its page cache, and a leak beside it: a small host inside one scratch slice, whose hard
 * limits on memory and swap keep the leak from the real one. */

#include "cli/measure/measurement.h"

typedef struct PagingPlan {
    const char *name; /* letters, and new to this run */
    uint64_t service_weight, leak_weight;
    double protected_share; /* of the slice's memory, for the service */
    double firm_share;      /* the part of that which is a MemoryMin */
} PagingPlan;

typedef struct Paging {
    uint64_t memory, swap; /* the slice's limits */
    ScratchSlice *service, *leak;
} Paging;

/* Fills in the limits alone. */
Paging paging_size(const Host *host);

/* Prints the limits, or fails if this host cannot set them. */
int paging_announce(const Host *host);
int paging_open(Measurement *measurement, const PagingPlan *plan, Paging *ret);

/* The leak runs as the worker of its scratch slice. */
int paging_start_leak(const Paging *paging);
