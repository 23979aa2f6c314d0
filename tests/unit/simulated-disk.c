#include "simulated-disk.h"

#include <math.h>

#include "cli/measure/calibration.h"

#define STEP 0.01
#define BURST_SECONDS 0.1

/* What one observation has seen. */
typedef struct Tally {
    Observation observation;
    double flood, victim, stalled;
} Tally;

SimulatedDisk simulated_volume(double iops) {
    return (SimulatedDisk){.iops = iops,
                           .bps = iops * 40000,
                           .volume = true,
                           .base_latency = 0.0003,
                           .depth = 64,
                           .size = PAGE_BYTES,
                           .price = 1,
                           .clients = 2,
                           .think = 0.025};
}

Guard simulated_guard(void) {
    Guard guard = guard_new(estimate_new(&(CostModel){1250000000, 30000, 30000, 1250000000, 30000, 30000}, false));

    guard.may_hold = true;
    guard.headroom = 0.1;
    return guard;
}

static double service_time(const SimulatedDisk *disk, double size) {
    return disk->volume ? fmax(1 / disk->iops, size / disk->bps) : 1 / disk->iops + size / disk->bps;
}

/* The flood's requests a second for which the disk has room beside the victim's. */
static double room_for_flood(const SimulatedDisk *disk, double victim) {
    if (disk->volume)
        return fmin(disk->iops - victim, (disk->bps - victim * PAGE_BYTES) / disk->size);
    return fmax(1 - victim * (service_time(disk, PAGE_BYTES) + disk->seek), 0.05) / service_time(disk, disk->size);
}

static double idle_latency(const SimulatedDisk *disk) {
    return disk->volume ? disk->base_latency : service_time(disk, PAGE_BYTES);
}

static void step(SimulatedDisk *disk, const CostModel *ceiling, Tally *tally) {
    bool throttled = ceiling && !disk->from_root;
    double wait = fmax(disk->latency, idle_latency(disk)) + (throttled ? disk->entangled : 0);
    double victim = disk->clients / (disk->think + wait), room = room_for_flood(disk, victim);
    double victim_cost = ceiling ? victim * request_cost(ceiling, (Pattern){.size = PAGE_BYTES}) : 0;
    double price = throttled ? disk->price * request_cost(ceiling, (Pattern){.size = (uint64_t)disk->size}) : 0;

    /* The flood sends what it has room for, as far as the ceiling lets it. */
    double rate = room + disk->burst * room / STEP;
    double wanted = fmax(disk->depth - disk->queue - room * disk->base_latency, 0) / STEP + rate;
    if (disk->most_requests > 0)
        wanted = fmin(wanted, disk->most_requests);
    double sent =
        fmin(fmin(wanted, disk->depth / idle_latency(disk)), price > 0 ? fmax(1 - victim_cost, 0.5) / price : INFINITY);
    double served = fmin(disk->queue / STEP + sent, rate * g_rand_double_range(disk->random, 0.97, 1.03));

    disk->queue = fmax(disk->queue + (sent - served) * STEP, 0);
    disk->burst = disk->volume ? CLAMP(disk->burst + (1 - served / room) * STEP, 0, BURST_SECONDS) : 0;

    double used = fmin(
        victim * (idle_latency(disk) + (served > 0 ? disk->seek : 0)) + served * service_time(disk, disk->size), 1);
    disk->latency =
        disk->queue / room + (disk->volume ? disk->base_latency : used / fmax(victim + served, 1) * (1 + used / 2));
    double depth = (victim + served) * disk->latency;

    Traffic *traffic = &tally->observation.traffic;
    traffic->seconds += STEP;
    traffic->writes.requests += (victim + served) * STEP;
    traffic->writes.bytes += (victim * PAGE_BYTES + served * disk->size) * STEP;
    traffic->writes.waited += depth * STEP;
    traffic->busy += (disk->queue > 0.5 ? 1 : disk->volume ? 1 - exp(-depth) : used) * STEP;
    traffic->in_flight = depth;
    tally->observation.charged += (victim_cost + sent * price) * STEP;
    tally->flood += served * STEP;
    tally->victim += victim * STEP;
    tally->stalled += fmin(victim * wait, 1) * STEP;
    disk->now += STEP;
}

static void count(const SimulatedDisk *disk, Guard *guard, const Tally *tally) {
    double seconds = tally->observation.traffic.seconds;
    double flood = tally->flood * service_time(disk, disk->size),
           victim = tally->victim * service_time(disk, PAGE_BYTES);
    DiskUser users[] = {
        {"/flood",
         "flood",
         {0, tally->flood / seconds},
         tally->flood * disk->size / seconds,
         flood / (flood + victim),
         0.5,
         1},
        {"/victim",
         "victim",
         {0, tally->victim / seconds},
         tally->victim * PAGE_BYTES / seconds,
         victim / (flood + victim),
         0.5,
         tally->stalled / seconds},
    };
    g_autoptr(GPtrArray) list = g_ptr_array_new();

    if (disk->name)
        users[0].cgroup = users[0].unit = disk->name;
    if (tally->flood > 0 && !disk->from_root)
        g_ptr_array_add(list, &users[0]);
    if (disk->only_logs)
        users[1].stalled = users[1].share = 0;
    if (tally->victim > 0 && (!disk->only_logs || fmod(disk->now, 5) < seconds))
        g_ptr_array_add(list, &users[1]);
    guard_count(guard, list, disk->now);
}

Outcome simulate(SimulatedDisk *disk, Guard *guard, double seconds) {
    double start = disk->now, flood_alone = fmin(room_for_flood(disk, 0), disk->depth / idle_latency(disk));
    Outcome outcome = {0};
    CostModel last = guard->holding ? hold_ceiling(&guard->hold, HUNDRED_PERCENT).model : (CostModel){0};

    while (disk->now < start + seconds) {
        CostModel model = guard->holding ? hold_ceiling(&guard->hold, HUNDRED_PERCENT).model : (CostModel){0};
        Tally tally = {0};

        outcome.writes += memcmp(&model, &last, sizeof model) != 0;
        last = model;
        for (double end = disk->now + guard_interval(guard); disk->now < end - STEP / 2;) {
            step(disk, guard->holding ? &model : NULL, &tally);
            outcome.crowded += disk->queue > SHALLOW_DEPTH ? STEP : 0;
            outcome.held += guard->holding ? STEP : 0;
        }
        tally.observation.now = disk->now;
        outcome.flood += tally.flood;
        outcome.victim += tally.victim;
        count(disk, guard, &tally);
        guard_observe(guard, &tally.observation);
    }

    seconds = disk->now - start;
    return (Outcome){outcome.flood / seconds / flood_alone,
                     outcome.victim / seconds / (disk->clients / (disk->think + idle_latency(disk))),
                     outcome.crowded / seconds, outcome.held / seconds, outcome.writes};
}
