#include "disk/traffic.h"

static Flow flow_add(Flow a, double factor, Flow b) {
    return (Flow){a.requests + factor * b.requests, a.bytes + factor * b.bytes, a.waited + factor * b.waited};
}

static Traffic traffic_add(Traffic a, double factor, Traffic b) {
    return (Traffic){a.seconds + factor * b.seconds,         flow_add(a.reads, factor, b.reads),
                     flow_add(a.writes, factor, b.writes),   a.busy + factor * b.busy,
                     factor < 0 ? a.in_flight : b.in_flight, flow_add(a.discards, factor, b.discards)};
}

Traffic traffic_between(Traffic before, Traffic after) {
    return traffic_add(after, -1, before);
}

Traffic traffic_sum(Traffic a, Traffic b) {
    return traffic_add(a, 1, b);
}

Traffic traffic_scaled(Traffic traffic, double factor) {
    return traffic_add((Traffic){0}, factor, traffic);
}

static bool flow_is_sound(Flow flow) {
    return flow.requests >= 0 && flow.bytes >= 0 && flow.waited >= 0;
}

bool traffic_is_sound(Traffic traffic) {
    return traffic.seconds > 0 && traffic.busy >= 0 && flow_is_sound(traffic.reads) && flow_is_sound(traffic.writes);
}
