#include "daemon/feedback/tuned-disk.h"

#include <math.h>

#include "base/files.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"

/* Each change of the status is a signal on the bus. */
#define NOTABLE_CHANGE 0.1
/* A unit that waits for its own cap leaves the disk all but idle. */
#define PRESSURE_LINGER (5 * USEC_PER_SEC)

TunedDisk *tuned_disk_new(const ManagedDisk *managed, Estimate estimate, CapWriter *writer) {
    TunedDisk *disk = g_new(TunedDisk, 1);
    Traffic so_far = disk_traffic(managed->disk);

    *disk = (TunedDisk){managed,
                        ceiling_new(estimate, base_latency_recall(managed->disk->name, so_far)),
                        yielding_new(),
                        writer ? AUTO_TUNE_YES : managed->plan.auto_tune,
                        managed->plan.tuning_base,
                        NEVER,
                        .traffic = so_far,
                        .writer = writer,
                        .caps = caps_new(),
                        .is_witness = true,
                        .saved_adjustments = estimate.adjustments};
    return disk;
}

void tuned_disk_free(TunedDisk *disk) {
    ceiling_clear(&disk->ceiling);
    yielding_clear(&disk->yielding);
    caps_clear(&disk->caps);
    g_clear_pointer(&disk->beneath, location_unref);
    tuning_status_clear(&disk->status);
    g_free(disk);
}

static bool is_held(const TunedDisk *disk) {
    return disk->ceiling.state != CEILING_OFF;
}

static DiskCost read_cost(const TunedDisk *disk) {
    return disk->writer ? (DiskCost){0} : disk_cost(disk->managed->context->host, disk->managed->disk->device);
}

static void start_observation(TunedDisk *disk, Traffic traffic) {
    disk->traffic = traffic;
    disk->cost = read_cost(disk);
    disk->due = now_monotonic() + (uint64_t)(ceiling_interval(&disk->ceiling) * USEC_PER_SEC);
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
    if (ceiling_glance(&disk->ceiling, traffic) || (any_use && traffic_requests(traffic) + traffic.busy > 0)) {
        disk->pressed_until = any_use ? now_monotonic() + PRESSURE_LINGER : 0;
        start_observation(disk, now);
    }
}

/* These lines and those about users make up a trace; see docs/testing.md. */
static void log_traffic(const TunedDisk *disk, const char *kind, Traffic t, double charged) {
    const Hold *hold = &disk->ceiling.hold;

    log_debug(
        "%s: %s %.3f %.3f %.0f %.0f %.3f %.0f %.0f %.3f %.3f %.0f %.3f; state %d, level %.2f, gain %.2f, load %.2f",
        disk->managed->disk->name, kind, now_seconds(), t.seconds, t.reads.requests, t.reads.bytes, t.reads.waited,
        t.writes.requests, t.writes.bytes, t.writes.waited, t.busy, t.in_flight, charged, (int)disk->ceiling.state,
        hold->level, hold->gain, prices_load(hold->prices, t));
}

void tuned_disk_count(TunedDisk *disk, const GPtrArray *users, Traffic traffic) {
    const char *name = disk->managed->disk->name;
    double now = now_seconds();

    FOREACH (const DiskUser, user, users)
        log_debug("%s: user %.1f %.1f %.0f %.3f %.3f %.3f %d %d %d %d %s", name, user->requests[READS],
                  user->requests[WRITES], user->bytes, user->share, user->due, user->stalled, user->is_outdone,
                  user->has_ended, user->is_swapped, (int)user->rank, user->unit);
    log_traffic(disk, "count", traffic, 0);
    harm_count(&disk->ceiling.harm, users, traffic, now);
    yielding_count(&disk->yielding, users, now);
    if (disk->writer)
        caps_count(&disk->caps, users, traffic, now);
    if (disk->ceiling.harm.queue.stands || traffic_depth(traffic) > 1)
        base_latency_publish(name, &disk->ceiling.harm.base);
}

/* The disk's other settings do not matter. */
static bool holds_our_model(const ManagedDisk *disk) {
    char *const *current = disk->state.current.values, *const *wanted = disk->attempted.values;

    return !disk->loan && !disk->writing && wanted[KNOB_MODEL] && streq(current[KNOB_MODEL], wanted[KNOB_MODEL]) &&
           streq(current[KNOB_QOS], wanted[KNOB_QOS]);
}

static double count_requests(const void *data, const char *cgroup, Direction direction) {
    const ManagedDisk *disk = data;
    g_autofree char *directory = g_strconcat(disk->context->host->cgroup_root, cgroup, NULL);
    g_autofree char *text = attribute_read(directory, "io.stat");

    return cgroup_io_parse(text, disk->disk->device).requests[direction];
}

static Stretch measure(TunedDisk *disk, Traffic so_far) {
    Traffic traffic = traffic_between(disk->traffic, so_far);

    if (disk->writer)
        return caps_observe(&disk->caps, &disk->ceiling, traffic, count_requests, disk->managed);

    DiskCost cost = read_cost(disk);
    return (Stretch){traffic, (double)(cost.usage - MIN(disk->cost.usage, cost.usage)) / USEC_PER_SEC};
}

static void observe(TunedDisk *disk, Traffic traffic) {
    Stretch observation = measure(disk, traffic);

    disk->is_rationed = stretch_is_rationed(observation);
    ceiling_observe(&disk->ceiling, observation, traffic.seconds);
    log_traffic(disk, "sample", observation.traffic, observation.charged);
}

static bool differs_notably(uint64_t shown, double now) {
    return fabs(now - (double)shown) > NOTABLE_CHANGE * now;
}

static char *describe_activity(const TunedDisk *disk, const TuningStatus *status) {
    static const char *const retreats[] = {
        [RETREAT_NO_QUEUE] = "standing back: holding %s has not made the disk any quicker for %s",
        [RETREAT_NO_GAIN] = "standing back: holding %s has not helped %s",
        [RETREAT_DISCARDS] = "standing back: no ceiling holds back the discards of %s, for which %s waits",
    };
    const Ceiling *ceiling = &disk->ceiling;

    if (status->activity == ACTIVITY_HOLDING) {
        g_autofree char *rate = prices_go_by_bytes(ceiling->hold.prices)
                                    ? format_rate((double)status->held_bps)
                                    : g_strdup_printf("%" PRIu64 " IOPS", status->held_iops);
        return g_strdup_printf("holding %s to %s for %s", status->flood, rate, status->victim);
    }
    if (status->activity != ACTIVITY_STANDING_BACK)
        return NULL;
    return g_strdup_printf(retreats[ceiling->retreat], status->flood, status->victim);
}

static void note_roles(TunedDisk *disk) {
    const Harm *harm = &disk->ceiling.harm;
    TuningStatus *status = &disk->status;
    double share = fmin(disk->ceiling.hold.level, 1), bps = harm->flood->bytes,
           iops = harm->flood->requests[READS] + harm->flood->requests[WRITES];
    bool begins = status->activity != ACTIVITY_HOLDING;

    replace_string(&status->flood, text_printable(harm->flood->unit));
    replace_string(&status->victim, text_printable(harm->victim->unit));
    if (begins || (disk->ceiling.state == CEILING_HOLD && disk->ceiling.hold.step == 0 &&
                   (differs_notably(status->held_bps, bps) || differs_notably(status->held_iops, iops)))) {
        status->held_bps = (uint64_t)(begins ? bps * share : bps);
        status->held_iops = (uint64_t)(begins ? iops * share : iops);
    }
}

static void update_status(TunedDisk *disk) {
    const Ceiling *ceiling = &disk->ceiling;
    TuningStatus *status = &disk->status;
    Activity before = status->activity;

    if (status->adjustments != ceiling->estimate.adjustments)
        status->adjusted_realtime = (uint64_t)g_get_real_time();
    status->adjustments = ceiling->estimate.adjustments;
    status->adjustment = ceiling->estimate.adjustment;
    status->confidence = estimate_confidence(&ceiling->estimate);
    status->capacity = ceiling->estimate.model;
    status->holds = ceiling->holds;

    if (is_held(disk) || (ceiling->retreat && !status->flood))
        note_roles(disk);
    if (!is_held(disk))
        status->held_bps = status->held_iops = 0;
    status->activity = is_held(disk)        ? ACTIVITY_HOLDING
                       : !ceiling->may_hold ? ACTIVITY_NONE
                       : ceiling->retreat   ? ACTIVITY_STANDING_BACK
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
    if (disk->writer)
        return;
    knobs->values[KNOB_REQUEST_SIZE] =
        ceiling_request_kib(&disk->ceiling) > 0 ? format_number(ceiling_request_kib(&disk->ceiling)) : NULL;
    if (!is_held(disk)) {
        disk->pinned_vrate = 0;
        return;
    }
    if (disk->pinned_vrate == 0)
        disk->pinned_vrate = disk->cost.vrate > 0 ? disk->cost.vrate : HUNDRED_PERCENT;

    CostModel model = ceiling_model(&disk->ceiling, disk->pinned_vrate);
    CostQos qos = ceiling_qos(disk->pinned_vrate);

    knobs->values[KNOB_MODEL] = knob_format_model(&model);
    knobs->values[KNOB_QOS] = knob_format_qos(true, &qos);
}

static void move_caps(TunedDisk *disk) {
    if (!disk->writer)
        return;
    caps_share_out(&disk->caps, &disk->ceiling);
    cap_writer_set(disk->writer, disk->managed->disk->device, &disk->caps);
}

static void fall_asleep(TunedDisk *disk) {
    disk->due = NEVER;
    yielding_clear(&disk->yielding);
    disk->yielding = yielding_new();
}

static bool may_sleep(const TunedDisk *disk) {
    return ceiling_is_calm(&disk->ceiling) && now_monotonic() >= disk->pressed_until;
}

bool tuned_disk_observe(TunedDisk *disk) {
    const ManagedDisk *managed = disk->managed;
    Traffic traffic = disk_traffic(managed->disk);

    if (traffic_requests(traffic) > traffic_requests(disk->traffic))
        disk->last_used = now_monotonic();
    if (disk->mode == AUTO_TUNE_NO) {
        observe(disk, traffic);
        start_observation(disk, traffic);
        if (may_sleep(disk))
            fall_asleep(disk);
        return false;
    }
    bool ours = disk->writer ? !cap_writer_is_behind(disk->writer, managed->disk->device) : holds_our_model(managed);
    /* Our own write is no interruption, even while it waits behind the queue. */
    bool interrupted = !ours && !disk->writer && !managed->writing && !managed_disk_is_busy(managed);
    g_auto(Knobs) knobs = {0};

    if (ours)
        observe(disk, traffic);
    else if (disk->writer)
        measure(disk, traffic);
    if (interrupted)
        ceiling_let_go(&disk->ceiling);
    start_observation(disk, traffic);
    if (interrupted || (ours && may_sleep(disk)))
        fall_asleep(disk);

    update_status(disk);
    move_caps(disk);
    make_knobs(disk, &knobs);
    return !knobs_equal(&knobs, &managed->override.knobs) ||
           !tuning_status_equal(&disk->status, &managed->override.tuning);
}

void tuned_disk_steer(TunedDisk *disk, bool may_hold, Override *override) {
    const ManagedDisk *managed = disk->managed;
    double used = 1 - (double)managed->plan.headroom / HUNDRED_PERCENT;

    /* BFQ shares out the disk by itself, and a borrower has to measure it as it is. */
    disk->ceiling.may_hold = may_hold && disk->mode == AUTO_TUNE_YES && !disk_state_has_bfq(&managed->state);
    /* Caps let their requests through in bursts, and the device needs as much room again to recover from each. */
    disk->ceiling.headroom = 1 - (disk->writer ? used * used : used);
    if ((is_held(disk) || disk->ceiling.is_braced) && (!disk->ceiling.may_hold || managed->borrower.answer)) {
        ceiling_let_go(&disk->ceiling);
        move_caps(disk);
    }

    update_status(disk);
    make_knobs(disk, &override->knobs);
    tuning_status_copy(&override->tuning, &disk->status);
}

double tuned_disk_fullness(const TunedDisk *disk, Traffic traffic) {
    if (disk->is_rationed)
        return 1;
    return queue_in(&disk->ceiling.harm.base, traffic).is_certain ? fmin(traffic_busy(traffic), 1) : 0;
}

/* The conditions under which a ceiling begins. */
static Response response_if_protecting(const TunedDisk *disk) {
    if (disk_state_has_bfq(&disk->managed->state))
        return RESPONSE_BFQ;
    if (queue_is_of_discards(disk->ceiling.last))
        return RESPONSE_DISCARDS;
    return disk->ceiling.harm.is_done && !isinf(disk->ceiling.queued_since) ? RESPONSE_HELD : RESPONSE_NO_CEILING;
}

Roles tuned_disk_roles(const TunedDisk *disk) {
    const Ceiling *ceiling = &disk->ceiling;

    /* A job is meant to wait for a service, so that is no incident while it has its due. */
    if (is_held(disk) && ceiling->harm.victim->last.rank < MIN(ceiling->harm.flood->last.rank, RANK_SERVICE))
        return (Roles){RESPONSE_HELD};
    /* A test may yet show that the latency is the disk's own. */
    if (is_held(disk) && (ceiling->harm.queue.is_certain || ceiling->state == CEILING_HOLD))
        return (Roles){RESPONSE_HELD, ceiling->harm.victim->cgroup, ceiling->hold.unaided_stall};
    if (disk->managed->plan.would_hold)
        return (Roles){response_if_protecting(disk)};
    if (disk->mode != AUTO_TUNE_YES)
        return (Roles){RESPONSE_AUTO_TUNE_OFF};
    if (ceiling->retreat)
        return (Roles){ceiling->retreat == RETREAT_DISCARDS ? RESPONSE_DISCARDS : RESPONSE_STOOD_BACK};
    return (Roles){ceiling->may_hold ? RESPONSE_NO_CEILING : RESPONSE_BFQ};
}
