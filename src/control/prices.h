#pragma once

/* What one mix of requests costs on a saturated disk, as a cost model that is good for that mix alone.
 *
 * Large requests are charged by the byte and small ones by the piece, with little for the other. A model that charged
 * for both would waste half of a volume that caps them separately, and would make a victim's small writes dear. */

#include "config/cost.h"
#include "disk/traffic.h"

typedef struct Prices {
    double request, byte; /* of a read, in seconds of the disk's time */
    double write_cost;    /* how many times as dear a write is */
} Prices;

/* From what a disk has completed while it was saturated. */
Prices prices_of(Traffic saturated, double write_cost);
/* The same for a disk that is so many times as fast. */
Prices prices_sped_up(Prices prices, double factor);

/* Two mixes that both fill the disk tell what a write costs. Mixes that are too alike leave it as it is. */
double prices_fit_write_cost(Prices prices, Traffic first, Traffic second);

/* 1 is all of the disk. */
double prices_load(Prices prices, Traffic traffic);
bool prices_go_by_bytes(Prices prices);

/* The model that lets this share of the disk through at this vrate. It never stops a disk; see SLOWEST_BPS. */
CostModel prices_model(Prices prices, double share, double vrate);
