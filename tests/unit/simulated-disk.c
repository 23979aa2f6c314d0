#include "simulated-disk.h"

#include <math.h>

#include "cli/measure/calibration.h"

/* The kernel's period under a ceiling. */
#define LONGEST_STEP 0.05
/* The disk's speed varies by this much from one tick to the next. */
#define JITTER 0.03
#define TICK 0.01
#define STANDING_QUEUE 2.0

/* A volume is as full as the fuller of its two caps. Other disks have only the first. */
typedef struct Work {
    double first, second;
} Work;

/* One user during one step. Rates count whole requests, even if the kernel splits them. */
typedef struct Stream {
    bool active;
    double pieces;
    Work work;
    double latency, cycle; /* of a request, and from one to the client's next, without a standing queue */
    double cost;           /* what the kernel charges for one */
    double allowed, served;
} Stream;

SimulatedDisk simulated_volume(double iops, GRand *random) {
    return (SimulatedDisk){
        .iops = iops,
        .bps = iops * 40000,
        .write_cost = 1,
        .written_cost = 1,
        .volume = true,
        .channels = 1,
        .base_latency = 0.0003,
        .burst = 0.1,
        .peak = INFINITY,
        .users = {[FLOOD] = {.is_flood = true, .clients = 64, .size = PAGE_BYTES, .weight = 100, .price = 1},
                  [VICTIM] = {.clients = 2, .size = PAGE_BYTES, .think = 0.025, .weight = 100, .price = 1}},
        .n_users = 2,
        .random = random};
}

static Work work_of(const SimulatedDisk *disk, Direction direction, double size) {
    double request = (direction == WRITES ? disk->write_cost : 1) / disk->iops,
           byte = (direction == WRITES ? disk->written_cost : 1) / disk->bps;

    return disk->volume ? (Work){request, size * byte} : (Work){MAX(request - PAGE_BYTES * byte, 0) + size * byte};
}

double simulated_work(const SimulatedDisk *disk, Direction direction, double size) {
    Work work = work_of(disk, direction, size);
    return MAX(work.first, work.second);
}

/* The part of the latency that requests spend side by side. By Little's law, it makes up the channels. */
static double parallel_latency(const SimulatedDisk *disk, double size) {
    if (!disk->volume)
        return (disk->channels - 1) / disk->iops;
    return disk->base_latency + (disk->link_bps > 0 ? (size - PAGE_BYTES) / disk->link_bps : 0);
}

double simulated_latency(const SimulatedDisk *disk, Direction direction, double size) {
    return parallel_latency(disk, size) + (disk->volume ? 0 : simulated_work(disk, direction, size));
}

static bool is_active(const SimulatedUser *user, double now) {
    return user->clients > 0 && (user->off == 0 || fmod(now, user->on + user->off) < user->on);
}

static Stream stream_of(const SimulatedDisk *disk, const SimulatedUser *user, Throttle throttle, bool flooded) {
    double pieces = throttle.largest_request > 0 ? ceil(user->size / throttle.largest_request) : 1;
    double size = user->size / pieces, seek = flooded ? user->seek : 0;
    Work work = work_of(disk, user->direction, size);
    Stream stream = {.pieces = pieces,
                     .work = {pieces * work.first + seek, pieces * work.second},
                     .latency = simulated_latency(disk, user->direction, size) + seek + disk->residual};

    stream.cycle = stream.latency + user->think + (throttle.ceiling ? user->entangled : 0);
    if (throttle.ceiling && !user->from_root)
        stream.cost = user->price * pieces *
                      request_cost(throttle.ceiling, (Pattern){user->direction == WRITES, true, (uint64_t)size});
    return stream;
}

/* The cost a second that each unit of weight may run up, once those who need less have lent the rest. */
static double budget_per_weight(const SimulatedDisk *disk, const Stream *streams) {
    for (double budget = 0;;) {
        double left = 1, weights = 0;

        for (unsigned i = 0; i < disk->n_users; i++) {
            const SimulatedUser *user = &disk->users[i];
            double wanted = streams[i].cost * MIN(user->clients / (streams[i].cycle + disk->delay), streams[i].allowed);

            if (wanted <= budget * user->weight)
                left -= wanted;
            else
                weights += user->weight;
        }
        if (weights == 0 || left / weights <= budget)
            return budget;
        budget = left / weights;
    }
}

static void admit(const SimulatedDisk *disk, Stream *streams) {
    double budget = budget_per_weight(disk, streams);

    for (unsigned i = 0; i < disk->n_users; i++)
        if (streams[i].cost > 0)
            streams[i].allowed = MIN(streams[i].allowed, budget * disk->users[i].weight / streams[i].cost);
}

/* Fills in what each user gets if the step ends with this delay, and returns the share of the disk that this takes.
 * A user has as many requests queued as it is served within the delay. They are limited by its clients, and by what it
 * had queued and may send. */
static double serve(const SimulatedDisk *disk, Stream *streams, double delay, double seconds, double *ret_slope) {
    Work sum = {0}, slope = {0};

    for (unsigned i = 0; i < disk->n_users; i++) {
        const SimulatedUser *user = &disk->users[i];
        Stream *s = &streams[i];
        double by_clients = user->clients / (s->cycle + delay), draining = user->queued / (seconds + delay),
               by_throttle = draining + s->allowed * seconds / (seconds + delay);

        s->served = CLAMP(by_clients, draining, by_throttle);
        double fall = s->served / (delay + (s->served == by_clients ? s->cycle : seconds));
        sum = (Work){sum.first + s->served * s->work.first, sum.second + s->served * s->work.second};
        slope = (Work){slope.first + fall * s->work.first, slope.second + fall * s->work.second};
    }
    *ret_slope = sum.first > sum.second ? slope.first : slope.second;
    return MAX(sum.first, sum.second);
}

/* Finds the least delay with which the users ask no more than the disk can do, by Newton's method on the reciprocal of
 * their load. Solving for it keeps a step stable that lasts a thousand times as long as a request. */
static double settle(SimulatedDisk *disk, Stream *streams, double capacity, double seconds) {
    double too_short = -1, too_long = INFINITY;

    for (unsigned tries = 0; tries < 100; tries++) {
        double slope, used = serve(disk, streams, disk->delay, seconds, &slope);

        if (fabs(used / capacity - 1) < 1e-4 || (used < capacity && disk->delay == 0))
            return used;
        *(used > capacity ? &too_short : &too_long) = disk->delay;
        double next = used > 0 ? MAX(disk->delay + (used / capacity - 1) * used / slope, 0) : 0;
        disk->delay = next > too_short && next < too_long ? next : (too_short + too_long) / 2;
    }
    g_assert_not_reached();
}

static double capacity_now(const SimulatedDisk *disk, double seconds) {
    double ticks = ceil(seconds / TICK - 1e-6), speed = 0;

    for (unsigned n = 0; n < ticks; n++)
        speed += g_rand_double_range(disk->random, 1 - JITTER, 1 + JITTER) / ticks;
    return speed * (disk->volume ? MIN(1 + (disk->burst - disk->spent) / seconds, disk->peak) : 1);
}

static void book_user(SimulatedDisk *disk, SimulatedUser *user, const Stream *stream, double seconds) {
    Flow *flow = user->direction == READS ? &disk->traffic.reads : &disk->traffic.writes;
    double done = stream->served * seconds, queued = stream->served * disk->delay,
           sent = MAX(done + queued - user->queued, 0);
    double in_flight = stream->pieces * stream->served * (stream->latency + disk->delay);

    flow->requests += stream->pieces * done;
    flow->bytes += user->size * done;
    flow->waited += in_flight * seconds;
    disk->traffic.in_flight += in_flight;
    disk->charged += stream->cost * sent;
    user->queued = queued;
    user->done.requests += sent;
    user->done.bytes += user->size * sent;
    if (stream->active && !user->writes_back)
        user->done.stalled += CLAMP(user->clients - stream->served * user->think, 0, 1) * seconds;
}

static void book_disk(SimulatedDisk *disk, const Stream *streams, double used, double seconds) {
    double side_by_side = 0;

    disk->traffic.in_flight = disk->residual = 0;
    for (unsigned i = 0; i < disk->n_users; i++) {
        const Stream *s = &streams[i];

        book_user(disk, &disk->users[i], s, seconds);
        side_by_side += s->served * s->pieces * parallel_latency(disk, disk->users[i].size / s->pieces);
        if (!disk->volume)
            disk->residual += s->served * s->work.first * s->work.first / s->pieces / 2;
    }

    double idle = disk->delay > 0 ? 0 : exp(-side_by_side) * (disk->volume ? 1 : MAX(1 - used, 0));
    disk->traffic.busy += (1 - idle) * seconds;
    disk->traffic.seconds += seconds;
    disk->spent = CLAMP(disk->spent + (used - 1) * seconds, 0, disk->burst);
}

static double rate_alone(const SimulatedDisk *disk, const SimulatedUser *user) {
    return MIN(user->clients / (user->think + simulated_latency(disk, user->direction, user->size)),
               1 / simulated_work(disk, user->direction, user->size));
}

static Outcome outcome_of(const SimulatedDisk *disk, const Stream *streams) {
    Outcome outcome = {0};
    double queued = 0, victims = 0;

    for (unsigned i = 0; i < disk->n_users; i++) {
        const SimulatedUser *user = &disk->users[i];

        queued += user->queued;
        if (user->clients == 0)
            continue;
        *(user->is_flood ? &outcome.flood : &outcome.victim) += streams[i].served / rate_alone(disk, user);
        victims += !user->is_flood;
    }
    outcome.victim /= MAX(victims, 1);
    outcome.crowded = queued > STANDING_QUEUE;
    return outcome;
}

static Outcome step(SimulatedDisk *disk, Stream *streams, Throttle throttle, double seconds) {
    double middle = disk->traffic.seconds + seconds / 2;
    bool flooded = is_active(&disk->users[FLOOD], middle);

    for (unsigned i = 0; i < disk->n_users; i++) {
        const SimulatedUser *user = &disk->users[i];

        streams[i] = stream_of(disk, user, throttle, flooded);
        streams[i].active = is_active(user, middle);
        if (streams[i].active)
            streams[i].allowed = user->most_requests > 0 ? user->most_requests : INFINITY;
    }
    admit(disk, streams);
    double used = settle(disk, streams, capacity_now(disk, seconds), seconds);
    book_disk(disk, streams, used, seconds);

    Outcome outcome = outcome_of(disk, streams);
    outcome.seconds = seconds;
    outcome.used = used;
    outcome.held = throttle.ceiling != NULL;
    return outcome;
}

Outcome simulated_run(SimulatedDisk *disk, Throttle throttle, double seconds) {
    unsigned steps = (unsigned)ceil(seconds / LONGEST_STEP);
    Stream streams[MOST_USERS];
    Outcome outcome = {0};

    for (unsigned n = 0; n < steps; n++)
        outcome = outcome_join(outcome, step(disk, streams, throttle, seconds / steps));
    return outcome;
}

Outcome outcome_join(Outcome a, Outcome b) {
    double seconds = a.seconds + b.seconds, share = b.seconds / seconds;

    return (Outcome){seconds,
                     a.flood + (b.flood - a.flood) * share,
                     a.victim + (b.victim - a.victim) * share,
                     a.used + (b.used - a.used) * share,
                     a.crowded + (b.crowded - a.crowded) * share,
                     a.held + (b.held - a.held) * share};
}

double random_between(GRand *random, double low, double high) {
    return exp(g_rand_double_range(random, log(low), log(high)));
}
