#include "policy/traffic.h"

static Flow flow_between(Flow before, Flow after) {
    return (Flow){after.requests - before.requests, after.merges - before.merges, after.bytes - before.bytes,
                  after.waited - before.waited};
}

Traffic traffic_between(Traffic before, Traffic after) {
    return (Traffic){after.seconds - before.seconds,
                     flow_between(before.reads, after.reads),
                     flow_between(before.writes, after.writes),
                     after.discards - before.discards,
                     after.flushes - before.flushes,
                     after.busy - before.busy};
}
