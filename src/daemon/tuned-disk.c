#include "daemon/tuned-disk.h"

#include <math.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"

/* Each change of the status is a signal on the bus. */
#define NOTABLE_CHANGE 0.1
/* A unit that waits for its own cap leaves the disk all but idle. */
#define PRESSURE_LINGER (5 * USEC_PER_SEC)

TunedDisk *tuned_disk_new(const ManagedDisk *managed, Estimate estimate) {
    TunedDisk *disk = g_new(TunedDisk, 1);

    *disk = (TunedDisk){managed,
                        guard_new(estimate),
                        yielding_new(),
                        managed->plan.auto_tune,
                        managed->plan.tuning_base,
                        NEVER,
                        .traffic = disk_traffic(managed->disk),
                        .saved_adjustments = estimate.adjustments};
    /* All that the disk has done so far, which is at least udev's look at it, may show its latency without a queue. */
    guard_glance(&disk->guard, disk->traffic);
    return disk;
}

void tuned_disk_free(TunedDisk *disk) {
    guard_clear(&disk->guard);
    yielding_clear(&disk->yielding);
    tuning_status_clear(&disk->status);
    g_free(disk);
}

/* The root's io.stat lists all disks, so it is read only under a ceiling. */
static DiskCost read_cost(const TunedDisk *disk) {
    return disk->guard.holding ? disk_cost(disk->managed->context->host, disk->managed->disk->device) : (DiskCost){0};
}

static void start_observation(TunedDisk *disk, Traffic traffic) {
    disk->traffic = traffic;
    disk->cost = read_cost(disk);
    disk->due = now_monotonic() + (uint64_t)(guard_interval(&disk->guard) * USEC_PER_SEC);
}

void tuned_disk_wake(TunedDisk *disk) {
    start_observation(disk, disk_traffic(disk->managed->disk));
}

void tuned_disk_glance(TunedDisk *disk, bool any_use) {
    if (any_use && disk->due != NEVER && now_monotonic() < disk->last_used + PRESSURE_LINGER)
        disk->pressed_until = now_monotonic() + PRESSURE_LINGER;
    if (disk->due != NEVER)
        return;

    Traffic now = disk_traffic(disk->managed->disk), traffic = traffic_between(disk->traffic, now);
    disk->traffic = now;
    if (guard_glance(&disk->guard, traffic) || (any_use && traffic_requests(traffic) + traffic.busy > 0)) {
        disk->pressed_until = any_use ? now_monotonic() + PRESSURE_LINGER : 0;
        start_observation(disk, now);
    }
}

/* This and the message in observe() make up a trace; see docs/testing.md. */
const char *tuned_disk_count(TunedDisk *disk, const GPtrArray *users) {
    const char *name = disk->managed->disk->name;
    double now = now_seconds();

    FOREACH (const DiskUser, user, users)
        log_debug("%s: user %.1f %.1f %.0f %.3f %.3f %.3f %d %d %d %s", name, user->requests[READS],
                  user->requests[WRITES], user->bytes, user->share, user->due, user->stalled, user->has_ended,
                  user->yields, user->is_swapped, user->unit);
    log_debug("%s: count %.3f", name, now);
    guard_count(&disk->guard, users, now);
    yielding_count(&disk->yielding, users, now);

    FOREACH (const DiskUser, user, users)
        if (user->crowded && user->share >= FLOOD_SHARE && disk->guard.counted_in_flood)
            return user->crowded;
    return NULL;
}

/* The disk's other settings do not matter. */
static bool holds_our_model(const ManagedDisk *disk) {
    char *const *current = disk->state.current.values, *const *wanted = disk->attempted.values;

    return !disk->loan && !disk->writing && wanted[KNOB_MODEL] && streq(current[KNOB_MODEL], wanted[KNOB_MODEL]) &&
           streq(current[KNOB_QOS], wanted[KNOB_QOS]);
}

static void observe(TunedDisk *disk, Traffic traffic) {
    const ManagedDisk *managed = disk->managed;
    DiskCost cost = read_cost(disk);
    Traffic t = traffic_between(disk->traffic, traffic);
    Observation observation = {traffic.seconds, t,
                               (double)(cost.usage - MIN(disk->cost.usage, cost.usage)) / USEC_PER_SEC};

    guard_observe(&disk->guard, &observation);
    log_debug("%s: sample %.3f %.3f %.0f %.0f %.3f %.0f %.0f %.3f %.3f %.0f %.3f; phase %d, level %.2f, trim %.2f",
              managed->disk->name, observation.now, t.seconds, t.reads.requests, t.reads.bytes, t.reads.waited,
              t.writes.requests, t.writes.bytes, t.writes.waited, t.busy, t.in_flight, observation.charged,
              disk->guard.holding ? (int)disk->guard.hold.phase + 1 : 0, disk->guard.hold.level, disk->guard.hold.trim);
}

static bool differs_notably(uint64_t shown, double now) {
    return fabs(now - (double)shown) > NOTABLE_CHANGE * now;
}

static char *describe_activity(const TunedDisk *disk, const TuningStatus *status) {
    const Guard *guard = &disk->guard;

    if (status->activity == ACTIVITY_HOLDING) {
        g_autofree char *rate =
            prices_go_by_bytes(guard->hold.prices)
                ? g_strdup_printf("%.*f MB/s", status->held_bps < 10000000, (double)status->held_bps / 1e6)
                : g_strdup_printf("%" PRIu64 " IOPS", status->held_iops);
        return g_strdup_printf("holding %s to %s for %s", status->flood, rate, status->victim);
    }
    if (status->activity != ACTIVITY_STANDING_BACK)
        return NULL;
    return g_strdup_printf(guard->retreat == RETREAT_NO_QUEUE
                               ? "standing back: holding %s has not made the disk any quicker for %s"
                               : "standing back: holding %s has made %s slower",
                           status->flood, status->victim);
}

static void note_roles(TunedDisk *disk) {
    const Contention *contention = &disk->guard.contention;
    TuningStatus *status = &disk->status;
    double share = fmin(disk->guard.hold.level, 1), bps = contention->flood->bytes, iops = contention->flood->requests;
    bool begins = status->activity != ACTIVITY_HOLDING;

    replace_string(&status->flood, text_printable(contention->flood->unit));
    replace_string(&status->victim, text_printable(contention->victim->unit));
    if (begins || (disk->guard.hold.phase == PHASE_STEADY &&
                   (differs_notably(status->held_bps, bps) || differs_notably(status->held_iops, iops)))) {
        status->held_bps = (uint64_t)(begins ? bps * share : bps);
        status->held_iops = (uint64_t)(begins ? iops * share : iops);
    }
}

static void update_status(TunedDisk *disk) {
    const Guard *guard = &disk->guard;
    TuningStatus *status = &disk->status;
    Activity before = status->activity;

    if (status->adjustments != guard->estimate.adjustments)
        status->adjusted_realtime = (uint64_t)g_get_real_time();
    status->adjustments = guard->estimate.adjustments;
    status->adjustment = guard->estimate.adjustment;
    status->confidence = estimate_confidence(&guard->estimate);
    status->capacity = estimate_model(&guard->estimate);
    status->holds = guard->holds;

    if (disk->guard.holding)
        note_roles(disk);
    else
        status->held_bps = status->held_iops = 0;
    status->activity = disk->guard.holding ? ACTIVITY_HOLDING
                       : !guard->may_hold  ? ACTIVITY_NONE
                       : guard->retreat    ? ACTIVITY_STANDING_BACK
                                           : ACTIVITY_WATCHING;
    replace_string(&status->message, describe_activity(disk, status));

    const char *name = disk->managed->disk->name;
    if (status->activity != before && status->activity == ACTIVITY_HOLDING)
        log_event(LOG_INFO, MESSAGE_DISK_HELD, name, "%s: holding %s back for %s.", name, status->flood,
                  status->victim);
    else if (status->activity != before && before == ACTIVITY_HOLDING)
        log_event(LOG_INFO, MESSAGE_DISK_HELD, name, "%s: %s.", name,
                  status->message ? status->message : "the ceiling is lifted");
    if (!status->message) {
        replace_string(&status->flood, NULL);
        replace_string(&status->victim, NULL);
    }
}

static void make_knobs(TunedDisk *disk, Knobs *knobs) {
    knobs_clear(knobs);
    knobs->values[KNOB_REQUEST_SIZE] =
        guard_wants_small_requests(&disk->guard) ? format_number(SMALL_REQUEST_KIB) : NULL;
    if (!disk->guard.holding) {
        disk->pinned_vrate = 0;
        return;
    }
    if (disk->pinned_vrate == 0)
        disk->pinned_vrate = disk->cost.vrate > 0 ? disk->cost.vrate : HUNDRED_PERCENT;

    Ceiling ceiling = hold_ceiling(&disk->guard.hold, disk->pinned_vrate);

    knobs->values[KNOB_MODEL] = knob_format_model(&ceiling.model);
    knobs->values[KNOB_QOS] = knob_format_qos(true, &ceiling.qos);
}

static void fall_asleep(TunedDisk *disk) {
    disk->due = NEVER;
    yielding_clear(&disk->yielding);
    disk->yielding = yielding_new();
}

static bool may_sleep(const TunedDisk *disk, double now) {
    return guard_is_calm(&disk->guard, now) && now_monotonic() >= disk->pressed_until;
}

static void note_use(TunedDisk *disk, Traffic traffic) {
    disk->busy = traffic_busy(traffic) >= SATURATED_BUSY;
    if (traffic_requests(traffic) > 0)
        disk->last_used = now_monotonic();
}

static void observe_use(TunedDisk *disk, Traffic traffic) {

    if (guard_glance(&disk->guard, traffic_between(disk->traffic, traffic)))
        disk->guard.last_active = traffic.seconds;
    start_observation(disk, traffic);
    if (may_sleep(disk, traffic.seconds))
        fall_asleep(disk);
}

bool tuned_disk_observe(TunedDisk *disk) {
    const ManagedDisk *managed = disk->managed;
    Traffic traffic = disk_traffic(managed->disk);

    note_use(disk, traffic_between(disk->traffic, traffic));
    if (disk->mode == AUTO_TUNE_NO) {
        observe_use(disk, traffic);
        return false;
    }
    bool ours = holds_our_model(managed);
    /* Our own write is no interruption, even while it waits behind the queue. */
    bool interrupted = !ours && !managed->writing && !managed_disk_is_busy(managed);
    g_auto(Knobs) knobs = {0};

    if (ours)
        observe(disk, traffic);
    if (interrupted)
        guard_let_go(&disk->guard);
    start_observation(disk, traffic);
    if (interrupted || (ours && may_sleep(disk, traffic.seconds)))
        fall_asleep(disk);

    update_status(disk);
    make_knobs(disk, &knobs);
    return !knobs_equal(&knobs, &managed->override.knobs) ||
           !tuning_status_equal(&disk->status, &managed->override.tuning);
}

void tuned_disk_steer(TunedDisk *disk, Override *override) {
    const ManagedDisk *managed = disk->managed;

    /* BFQ shares out the disk by itself, and a borrower has to measure it as it is. */
    disk->guard.may_hold = disk->mode == AUTO_TUNE_YES && !disk_state_has_bfq(&managed->state);
    disk->guard.headroom = (double)managed->plan.headroom / HUNDRED_PERCENT;
    if ((disk->guard.holding || disk->guard.braced) && (!disk->guard.may_hold || managed->borrower.answer))
        guard_let_go(&disk->guard);

    update_status(disk);
    make_knobs(disk, &override->knobs);
    tuning_status_copy(&override->tuning, &disk->status);
}

Roles tuned_disk_roles(const TunedDisk *disk) {
    const Guard *guard = &disk->guard;
    const Contention *contention = &guard->contention;

    if (guard->holding && contention_flood_is_active(contention))
        return (Roles){RESPONSE_HELD, contention->flood->cgroup, contention->victim->cgroup,
                       guard->unaided.victim == contention->victim ? guard->unaided.stalled : NAN};
    if (disk->mode != AUTO_TUNE_YES)
        return (Roles){RESPONSE_AUTO_TUNE_OFF};
    return (Roles){!guard->may_hold ? RESPONSE_BFQ : guard->retreat ? RESPONSE_STOOD_BACK : RESPONSE_NO_CEILING};
}
