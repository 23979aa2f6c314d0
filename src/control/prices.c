#include "control/prices.h"

#include <math.h>

/* At this size, a request and its bytes cost the same. */
#define MIDDLE_SIZE 32768.0

Prices prices_of(Traffic saturated) {
    double requests = fmax(traffic_requests(saturated), 1),
           bytes = fmax(traffic_bytes(saturated), requests * PAGE_BYTES);
    double odds = pow(bytes / requests / MIDDLE_SIZE, 2), for_bytes = odds / (1 + odds);

    return (Prices){(1 - for_bytes) * saturated.seconds / requests, for_bytes * saturated.seconds / bytes};
}

Prices prices_sped_up(Prices prices, double factor) {
    return (Prices){prices.request / factor, prices.byte / factor};
}

double prices_load(Prices prices, Traffic traffic) {
    return (prices.request * traffic_requests(traffic) + prices.byte * traffic_bytes(traffic)) / traffic.seconds;
}

bool prices_go_by_bytes(Prices prices) {
    return prices.byte * MIDDLE_SIZE * 2 > prices.request;
}

CostModel prices_model(Prices prices, double share, double vrate) {
    uint64_t bps = model_number_scaled(1, fmax(share / prices.byte, SLOWEST_BPS) / vrate);
    uint64_t iops =
        model_number_scaled(1, fmax(share / (prices.request + PAGE_BYTES * prices.byte), SLOWEST_IOPS) / vrate);

    return (CostModel){bps, iops, iops, bps, iops, iops};
}
