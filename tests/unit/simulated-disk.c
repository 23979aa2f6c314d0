#include "simulated-disk.h"

#include <math.h>

#define TICK 0.01
#define BURST_SECONDS 0.1
#define CROWD 8
#define WINDOW_TICKS 500

SimulatedDisk simulated_volume(double iops) {
    return (SimulatedDisk){.iops = iops,
                           .bps = iops * 41943,
                           .write_penalty = 1,
                           .volume = true,
                           .base_latency = 0.0003,
                           .depth = 64,
                           .size = 4096,
                           .read_share = 1,
                           .noise = 0.03,
                           .vrate = 1,
                           .profile = {1250000000, 30000, 30000, 1250000000, 30000, 30000}};
}

Tuner tuner_for(const SimulatedDisk *disk, bool may_control) {
    CostModel floor = model_scaled(&disk->profile, 0.0025);
    return tuner_new(&disk->profile, &floor, false, may_control);
}

static double service_time(const SimulatedDisk *disk) {
    double request = 1 / disk->iops, bytes = disk->size / disk->bps, writes = 1 - disk->read_share;
    double read = disk->volume ? fmax(request, bytes) : request + bytes;
    return read * (disk->read_share + writes * disk->write_penalty) + writes * disk->flush_seconds;
}

double simulated_capacity(const SimulatedDisk *disk) {
    double rate = fmin(1 / service_time(disk), disk->depth / disk->base_latency);
    return disk->cap_iops > 0 ? fmin(rate, disk->cap_iops) : rate;
}

static Traffic traffic_of(const SimulatedDisk *disk, double requests, double waited) {
    double reads = disk->read_share, writes = 1 - reads;
    return (Traffic){TICK,
                     {requests * reads, requests * reads * disk->size, waited * reads},
                     {requests * writes, requests * writes * disk->size, waited * writes},
                     .flushes = disk->flush_seconds > 0 ? requests * writes : 0};
}

static Traffic tick(SimulatedDisk *disk, const CostModel *model, bool *ret_strained) {
    double service = service_time(disk) * (1 + disk->noise * g_rand_double_range(disk->random, -3, 3));
    double offered = fmin(disk->depth / disk->base_latency, disk->cap_iops > 0 ? disk->cap_iops : INFINITY) * TICK;
    double allowed =
        disk->from_root ? INFINITY : disk->vrate * TICK / traffic_cost(model, traffic_of(disk, 1, 0), true);
    double waiting = disk->queue + fmin(offered, allowed), time = TICK + disk->burst;
    double served = fmin(waiting, time / service), passing = served / TICK * disk->base_latency;

    disk->burst = disk->volume ? fmin(time - served * service, BURST_SECONDS) : 0;
    disk->queue = fmin(waiting - served, fmax(disk->depth - passing, 0));
    disk->now += TICK;
    *ret_strained = offered > allowed || (disk->queue > CROWD && disk->queue * service > 0.005);

    Traffic traffic = traffic_of(disk, served, (disk->queue + passing) * TICK);
    traffic.busy = TICK * fmin(disk->queue + passing + (disk->volume ? 0 : served * service / TICK), 1);
    return traffic;
}

Outcome simulate(SimulatedDisk *disk, Tuner *tuner, double seconds) {
    Outcome outcome = {.worst_share = INFINITY};
    CostModel last = {0};
    double start = disk->now, requests = 0, window = 0;
    unsigned ticks = 0;

    while (disk->now < start + seconds) {
        Observation observation = {.model = disk->profile};
        CostQos qos;
        bool pinned = tuner_ceiling(tuner, disk->vrate, &observation.model, &qos);

        outcome.writes += ticks > 0 && memcmp(&last, &observation.model, sizeof last) != 0;
        last = observation.model;
        while (observation.traffic.seconds < tuner_interval(tuner) - TICK / 2) {
            bool strained;
            Traffic traffic = tick(disk, &observation.model, &strained);
            observation.traffic = traffic_sum(observation.traffic, traffic);
            outcome.crowded += disk->queue > CROWD;
            window += traffic_requests(traffic);
            if (++ticks % WINDOW_TICKS == 0) {
                outcome.worst_share =
                    fmin(outcome.worst_share, window / (WINDOW_TICKS * TICK) / simulated_capacity(disk));
                window = 0;
            }
            /* The kernel's 4% a period, while it throttles or a latency target is missed. */
            if (pinned && strained && ticks % 5 == 0)
                disk->vrate = CLAMP(1, disk->vrate * 0.96, disk->vrate * 1.04);
        }
        requests += traffic_requests(observation.traffic);
        observation.now = disk->now;
        observation.vrate = disk->vrate;
        observation.charged =
            disk->from_root ? 0 : traffic_cost(&observation.model, observation.traffic, true) / observation.vrate;
        tuner_observe(tuner, &observation);
    }
    outcome.share = requests / (disk->now - start) / simulated_capacity(disk);
    outcome.crowded /= ticks;
    return outcome;
}
