#include "control/prices.h"

#include <math.h>

/* In bytes. At this size, a request and its bytes cost the same. */
#define MIDDLE_SIZE 32768.0
/* In reads. Nine in ten measured SSDs are within this, and none has cheaper writes than reads. */
#define DEAREST_WRITE 16.0
/* By how much the reads' share has to differ between two mixes, so that noise does not decide the fit. */
#define TELLING_DIFFERENCE 0.1
/* A factor between two loads that both fill a disk, which noise does not explain. */
#define OTHER_SPEED 1.5

Prices prices_of(Traffic saturated, double write_cost) {
    Flow reads = saturated.reads, writes = saturated.writes;
    double cost = CLAMP(write_cost, 1, DEAREST_WRITE), requests = fmax(reads.requests + cost * writes.requests, 1);
    double bytes = fmax(reads.bytes + cost * writes.bytes, requests * PAGE_BYTES);
    double odds = pow(bytes / requests / MIDDLE_SIZE, 2), for_bytes = odds / (1 + odds);

    return (Prices){(1 - for_bytes) * saturated.seconds / requests, for_bytes * saturated.seconds / bytes, cost};
}

Prices prices_sped_up(Prices prices, double factor) {
    return (Prices){prices.request / factor, prices.byte / factor, prices.write_cost};
}

/* As if they were reads. */
static double load_of(Prices prices, Traffic traffic, Direction direction) {
    Flow flow = traffic_flow(traffic, direction);

    return (prices.request * flow.requests + prices.byte * flow.bytes) / traffic.seconds;
}

double prices_load(Prices prices, Traffic traffic) {
    return load_of(prices, traffic, READS) + prices.write_cost * load_of(prices, traffic, WRITES);
}

double prices_fit_write_cost(Prices prices, Traffic first, Traffic second) {
    double reads[] = {load_of(prices, first, READS), load_of(prices, second, READS)},
           writes[] = {load_of(prices, first, WRITES), load_of(prices, second, WRITES)};
    double shift = reads[1] / (reads[1] + writes[1]) - reads[0] / (reads[0] + writes[0]);

    if (!(fabs(shift) >= TELLING_DIFFERENCE) ||
        prices_go_by_bytes(prices_of(first, 1)) != prices_go_by_bytes(prices_of(second, 1)))
        return prices.write_cost;
    /* If the writes have not made room for the reads, those are as good as free. */
    double cost = (writes[0] - writes[1]) * shift > 0 ? (reads[1] - reads[0]) / (writes[0] - writes[1]) : DEAREST_WRITE;
    double dearest = (reads[0] + DEAREST_WRITE * writes[0]) / (reads[1] + DEAREST_WRITE * writes[1]);

    /* What even the dearest writes do not explain is a change of the disk's speed, as when its credits end. */
    return cost >= DEAREST_WRITE && fmax(dearest, 1 / dearest) > OTHER_SPEED ? prices.write_cost : cost;
}

bool prices_go_by_bytes(Prices prices) {
    return prices.byte * MIDDLE_SIZE * 2 > prices.request;
}

CostModel prices_model(Prices prices, double share, double vrate) {
    uint64_t bps[N_DIRECTIONS], iops[N_DIRECTIONS];

    for (Direction d = READS; d < N_DIRECTIONS; d++) {
        double part = d == READS ? share : share / prices.write_cost;
        bps[d] = model_number_scaled(1, fmax(part / prices.byte, SLOWEST_BPS) / vrate);
        iops[d] =
            model_number_scaled(1, fmax(part / (prices.request + PAGE_BYTES * prices.byte), SLOWEST_IOPS) / vrate);
    }
    return (CostModel){bps[READS], iops[READS], iops[READS], bps[WRITES], iops[WRITES], iops[WRITES]};
}
