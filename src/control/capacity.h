#pragma once

/* A cost model under revision. A measurement only tells the capacity for one mix of requests, so it moves each number
 * by how much that number counted in the mix. The others keep what earlier mixes have taught. */

#include "config/cost.h"
#include "disk/traffic.h"

/* Reads, then writes. The proportion of sequential to random requests stays the base's: diskstats cannot tell them
 * apart. */
typedef enum Term {
    TERM_READ_REQUESTS,
    TERM_READ_BYTES,
    TERM_WRITE_REQUESTS,
    TERM_WRITE_BYTES,
    N_TERMS,
} Term;

typedef struct Capacity {
    CostModel base;
    double speed[N_TERMS]; /* as a factor on the base */
} Capacity;

Capacity capacity_new(const CostModel *base);
CostModel capacity_model(const Capacity *capacity);

void capacity_set(Capacity *capacity, const CostModel *model);
void capacity_scale(Capacity *capacity, double factor);
void capacity_scale_for(Capacity *capacity, Traffic mix, double factor);

/* The device time that the kernel charges for some traffic, if it is all random or all sequential. */
double traffic_cost(const CostModel *model, Traffic traffic, bool random);
