#include "daemon/feedback/controller.h"

#include <time.h>

#include "control/shared-cap.h"
#include "daemon/feedback/alarm.h"
#include "daemon/feedback/estimate-store.h"
#include "daemon/feedback/levers.h"
#include "daemon/feedback/tuned-disk.h"
#include "disk/layer.h"
#include "disk/locate.h"
#include "loop/timer.h"
#include "unit/attributes.h"
#include "unit/least-weight.h"

/* As often as six wake-ups a minute allow. */
#define GLANCE_INTERVAL (12 * USEC_PER_SEC)
#define EXTRA_GLANCES 2
#define EXTRA_GLANCE_INTERVAL (2500 * USEC_PER_MSEC)
#define SAVE_INTERVAL USEC_PER_MINUTE
/* Disks that are due this close together share a wake-up. */
#define SLACK (20 * USEC_PER_MSEC)

/* Counting takes a hundredth of a CPU at most, and a tenth of that while no disk is contended. The first counts of a
 * queue come at once, whatever they cost, since the ceiling waits for them. */
#define SHORTEST_CENSUS_INTERVAL (400 * USEC_PER_MSEC)
#define CENSUS_INTERVAL_PER_COST 100
#define CALM_CENSUS_FACTOR 10
#define HURRIED_CENSUSES 6
/* In a shorter frame, one slow request looks like a stall. */
#define SHORTEST_RECORDED_FRAME 1.8

struct DiskController {
    sd_event *event;
    const Host *host;
    Disks *disks;
    Units *units;
    Weights *weights;
    IdleClass *idle;
    Ranks *ranks;
    Recorder *recorder;
    CacheGuard *cache;
    const Bindings *bindings;
    EstimateStore *estimates;
    CapWriter *caps;

    GHashTable *tuned; /* a disk's name -> TunedDisk */
    Sample *census;    /* NULL while all disks sleep */
    Sample *recorded;  /* the census that the recorder's next frames start from */
    bool is_calm;      /* no disk has been contended since then */
    uint64_t counted, census_cost, next_hurry;
    unsigned contended, hurried; /* disks at the last look, and censuses to come */
    unsigned extra_glances;
    sd_event_source *timer, *glance_timer;
    Alarm *alarm; /* NULL while there is no disk to look at */
};

static void glance(DiskController *controller, bool any_use) {
    FOREACH_VALUE (TunedDisk, disk, controller->tuned) {
        tuned_disk_glance(disk, any_use);
        timer_no_later_than(controller->timer, disk->due);
    }
}

void controller_glance(DiskController *controller) {
    glance(controller, false);
}

uint64_t controller_glance_interval(const DiskController *controller) {
    FOREACH_VALUE (const TunedDisk, disk, controller->tuned)
        if (disk->ceiling.may_hold || disk->mode == AUTO_TUNE_NO)
            return GLANCE_INTERVAL;
    return NEVER;
}

static int on_extra_glance(sd_event_source *source, uint64_t usec, void *data) {
    DiskController *controller = data;

    glance(controller, false);
    if (--controller->extra_glances > 0)
        timer_set(source, now_monotonic() + EXTRA_GLANCE_INTERVAL);
    return 0;
}

void controller_glance_soon(DiskController *controller) {
    if (controller_glance_interval(controller) == NEVER)
        return;
    controller->extra_glances = EXTRA_GLANCES;
    timer_no_later_than(controller->glance_timer, now_monotonic() + EXTRA_GLANCE_INTERVAL);
}

/* Pressure is the whole host's, so only the disks that have done something since the last look wake up. */
static void on_alarm(void *controller, bool has_stalled) {
    glance(controller, has_stalled);
}

void controller_restart_sample(DiskController *controller, const Disk *disk) {
    TunedDisk *tuned = g_hash_table_lookup(controller->tuned, disk->name);

    if (!tuned)
        return;
    /* A flood may be under way when the daemon starts. */
    tuned_disk_wake(tuned);
    timer_no_later_than(controller->timer, tuned->due);
}

static TunedDisk *add_disk(DiskController *controller, const ManagedDisk *managed, bool has_caps) {
    const Disk *disk = managed->disk;
    CostModel profile = has_caps ? disk_class_model(disk) : (CostModel){0};
    TunedDisk *tuned =
        has_caps ? tuned_disk_new(managed, estimate_new(&profile, false), controller->caps)
                 : tuned_disk_new(managed, estimate_store_find(controller->estimates, disk, &managed->plan), NULL);

    g_hash_table_insert(controller->tuned, g_strdup(disk->name), tuned);
    if (!controller->alarm)
        controller->alarm = alarm_new(controller->event, controller->host, RESOURCE_IO, on_alarm, controller);
    return tuned;
}

static bool may_hold(const DiskController *controller, const TunedDisk *disk) {
    return !disk->beneath || layer_may_hold(disk, controller->disks);
}

static void steer_caps(DiskController *controller, TunedDisk *tuned, Override *override) {
    const Disk *disk = tuned->managed->disk;

    if (disk->kind == DISK_STACKED) {
        g_clear_pointer(&tuned->beneath, location_unref);
        tuned->beneath = locate_device(disk->device);
        tuned->fault = layer_fault(disk->device);
    }
    tuned_disk_steer(
        tuned, may_hold(controller, tuned) && !cgroup_kernel_lacks(controller->host, KEY_IO_WRITE_IOPS_MAX), override);
}

/* What a disk's settings allow holds for the layers above it too. */
static void steer_layers_above(const DiskController *controller, const Disk *disk) {
    FOREACH_VALUE (const TunedDisk, layer, controller->tuned)
        if (disk->kind != DISK_STACKED && layer->beneath && layer->ceiling.may_hold != may_hold(controller, layer))
            disks_steer(controller->disks, layer->managed->disk->name);
}

static void steer(DiskController *controller, const Disk *disk, const DiskPlan *plan, Override *override) {
    const ManagedDisk *managed = disks_get(controller->disks, disk->name);
    TunedDisk *tuned = g_hash_table_lookup(controller->tuned, disk->name);

    steer_layers_above(controller, disk);
    if (plan->may_cap && (tuned || lever_is_caps(disk, plan))) {
        steer_caps(controller, tuned ? tuned : add_disk(controller, managed, true), override);
        return;
    }
    if (plan->auto_tune == AUTO_TUNE_NO) {
        bool is_skipped = plan->skip.reason && plan->skip.reason != REASON_OBSERVING;

        knobs_clear(&override->knobs);
        tuning_status_clear(&override->tuning);
        if (is_skipped || (tuned && tuned->mode != AUTO_TUNE_NO))
            controller_forget(controller, disk);
        if (is_skipped)
            return;
        tuned = g_hash_table_lookup(controller->tuned, disk->name);
    }
    if (!tuned || tuned->mode != plan->auto_tune || memcmp(&tuned->base, &plan->tuning_base, sizeof tuned->base) != 0)
        tuned = add_disk(controller, managed, false);
    if (plan->auto_tune != AUTO_TUNE_NO)
        tuned_disk_steer(tuned, true, override);
}

void controller_steer(DiskController *controller, const Disk *disk, const DiskPlan *plan, Override *override) {
    steer(controller, disk, plan, override);

    const TunedDisk *tuned = g_hash_table_lookup(controller->tuned, disk->name);
    fullness_store_watch(recorder_fullness(controller->recorder), RESOURCE_IO, disk->name,
                         tuned && !tuned->beneath && !streq(tuned->managed->state.current.values[KNOB_IO_STATS], "0"));
}

/* The ceiling has removed the disk's queue, so the victim may be waiting in a layer above it. */
static void suspect_layers_above(DiskController *controller, const Disk *disk) {
    g_autoptr(GPtrArray) layers = disks_list_layers_on(controller->disks, disk->device);

    FOREACH (const ManagedDisk, managed, layers) {
        TunedDisk *layer = g_hash_table_lookup(controller->tuned, managed->disk->name);
        if (!managed->plan.may_cap)
            continue;
        if (!layer) {
            layer = add_disk(controller, managed, true);
            controller_restart_sample(controller, managed->disk);
            disks_steer(controller->disks, managed->disk->name);
        }
        layer_suspect(layer);
    }
}

void controller_reread_models(DiskController *controller) {
    estimate_store_reread(controller->estimates);
}

void controller_forget(DiskController *controller, const Disk *disk) {
    base_latency_publish(disk->name, NULL);
    fullness_store_watch(recorder_fullness(controller->recorder), RESOURCE_IO, disk->name, false);
    cap_writer_set(controller->caps, disk->device, NULL);
    if (g_hash_table_remove(controller->tuned, disk->name))
        controller_reread_models(controller);
    if (g_hash_table_size(controller->tuned) == 0)
        g_clear_pointer(&controller->alarm, alarm_free);
}

static void save_if_due(DiskController *controller, TunedDisk *disk) {
    const Estimate *estimate = &disk->ceiling.estimate;

    if (disk->mode != AUTO_TUNE_YES || disk->writer || disk->saved_adjustments == estimate->adjustments ||
        (now_monotonic() < disk->next_save && disk->due != NEVER) ||
        !estimate_store_save(controller->estimates, disk->managed->disk, &disk->managed->plan, estimate))
        return;
    disk->saved_adjustments = estimate->adjustments;
    disk->next_save = now_monotonic() + SAVE_INTERVAL;
}

static bool wants_users(const TunedDisk *disk) {
    return disk->due != NEVER;
}

static unsigned count_contended(const DiskController *controller) {
    unsigned count = 0;

    FOREACH_VALUE (const TunedDisk, disk, controller->tuned)
        count += wants_users(disk) &&
                 (ceiling_needs_users(&disk->ceiling) || disk->is_rationed || yielding_is_active(&disk->yielding));
    return count;
}

/* The kernel keeps no weights for a device without IOCost, so the census gets those that it would have. */
static void weigh_users(const DiskController *controller, const TunedDisk *disk) {
    dev_t device = disk->managed->disk->device;

    FOREACH (Counters, counters,
             controller->host->iocost && !bindings_observe(controller->bindings) ? NULL : controller->census->groups)
        if (*counters->cgroup && cgroup_io_requests(counters_io(counters, device).done) > 0)
            counters_add_io(counters, device)->weight =
                rank_own_weight(controller->bindings, controller->host, counters->cgroup);

    for (Rank rank = RANK_BACKGROUND; rank < RANK_SERVICE; rank++) {
        g_autoptr(GPtrArray) cgroups = yielding_cgroups(&disk->yielding, rank);
        FOREACH (const char, cgroup, cgroups) {
            Counters *counters = g_hash_table_lookup(controller->census->by_cgroup, cgroup);
            uint64_t weight = rank_io_weight(controller->bindings, controller->host, cgroup, rank);
            if (counters && counters->io && weight > 0)
                counters_add_io(counters, device)->weight = weight;
        }
    }
}

static void list_users(DiskController *controller, TunedDisk *disk, const Sample *before) {
    if (disk->writer || bindings_observe(controller->bindings))
        weigh_users(controller, disk);

    g_autoptr(Frame) frame = frame_new(before, controller->census, disk->managed->disk->name, true);

    if (!frame->disk || frame->disk->disk->device != disk->managed->disk->device)
        return;
    disk->users = disk_users(frame);
    disk->frame = g_steal_pointer(&frame);
    idle_class_look_at_users(controller->idle, disk->users);
    FOREACH (DiskUser, user, disk->users) {
        user->unit = roster_title(bindings_roster(controller->bindings), user->unit);
        if (user->has_ended)
            continue;

        Ranking ranking = ranks_get(controller->ranks, row_principal(user->row)->cgroup);
        user->rank = ranking.keeps_share ? MAX(ranking.rank, RANK_SERVICE) : ranking.rank;
        user->is_unranked = !ranking.reason;
        cache_guard_note_traffic(controller->cache, row_principal(user->row)->cgroup, user->bytes);
    }
}

static void follow_shared_cap(const DiskController *controller, TunedDisk *slowed) {
    dev_t before = slowed->shares_cap_with;

    slowed->shares_cap_with = 0;
    FOREACH_VALUE (const TunedDisk, flooded, controller->tuned) {
        dev_t device = flooded->managed->disk->device;
        if (slowed->users && flooded->users && flooded != slowed && !slowed->beneath && !flooded->beneath &&
            shares_cap(&slowed->ceiling, &flooded->ceiling, device == before)) {
            slowed->shares_cap_with = device;
            shared_cap_add_users(slowed->users, flooded->users);
            return;
        }
    }
}

static void count_users(DiskController *controller, const Sample *before) {
    FOREACH_VALUE (TunedDisk, disk, controller->tuned)
        if (wants_users(disk))
            list_users(controller, disk, before);
    FOREACH_VALUE (TunedDisk, disk, controller->tuned)
        follow_shared_cap(controller, disk);
    FOREACH_VALUE (TunedDisk, disk, controller->tuned) {
        if (disk->users)
            tuned_disk_count(disk, disk->users, disk->frame->disk->traffic);
        /* A flood may have its victim in the same slice, and a job must not make a service yield with it. */
        FOREACH (const DiskUser, user, disk->ceiling.harm.queue.stands ? disk->users : NULL)
            if (user_crowded_slice(user) && (!user->is_outdone || user->rank < RANK_SERVICE) &&
                user->share >= NOTABLE_SHARE)
                units_split(controller->units, user_crowded_slice(user));
    }
    levers_choose(controller->tuned);
    FOREACH_VALUE (TunedDisk, disk, controller->tuned) {
        g_clear_pointer(&disk->users, g_ptr_array_unref);
        g_clear_pointer(&disk->frame, frame_free);
    }
}

static double seconds_of(const Sample *sample) {
    return ((const Counters *)sample->groups->pdata[0])->seconds;
}

static void record_if_due(DiskController *controller) {
    Sample *before = controller->recorded;

    if (before && seconds_of(controller->census) < seconds_of(before) + SHORTEST_RECORDED_FRAME)
        return;
    FOREACH_VALUE (const TunedDisk, disk, controller->tuned) {
        const Disk *device = disk->managed->disk;
        /* What calibrate and verify do to each other is no incident. */
        if (!before || !wants_users(disk) || !disk->is_witness || disk->managed->loan ||
            !sample_find_disk(before, device->device))
            continue;

        g_autoptr(Frame) frame = frame_new(before, controller->census, device->name, true);
        Roles roles = tuned_disk_roles(disk);
        if (!frame->disk || frame->disk->disk->device != device->device)
            continue;
        harm_judge_frame(&disk->ceiling.harm, frame);
        recorder_note_disk(controller->recorder, frame, &roles, tuned_disk_fullness(disk, frame->disk->traffic),
                           disk->beneath);
    }
    g_clear_pointer(&controller->recorded, sample_unref);
    controller->recorded = sample_ref(controller->census);
    controller->is_calm = controller->contended == 0;
}

/* In a frame that is calm but for its end, a steady service does as much as the floods, and a moment counts for all of
 * its length. */
static void restart_frame_at_onset(DiskController *controller) {
    if (controller->is_calm && count_contended(controller) > 0) {
        g_clear_pointer(&controller->recorded, sample_unref);
        controller->is_calm = false;
    }
}

static void share_by_rank(const DiskController *controller) {
    GHashTable *entries = string_set_new();

    FOREACH_VALUE (const TunedDisk, disk, controller->tuned)
        for (Rank rank = RANK_BACKGROUND; rank < RANK_SERVICE && wants_users(disk) && !disk->writer; rank++) {
            g_autoptr(GPtrArray) cgroups = yielding_cgroups(&disk->yielding, rank);
            FOREACH (const char, cgroup, cgroups) {
                uint64_t weight = rank_io_weight(controller->bindings, controller->host, cgroup, rank);
                if (weight > 0)
                    g_hash_table_add(entries, least_weight_entry(disk->managed->disk->device, cgroup, weight));
            }
        }
    weights_update(controller->weights, YIELD_RANK, entries);
}

static bool is_census_due(DiskController *controller) {
    unsigned contended = count_contended(controller);
    bool has_begun = contended > controller->contended;
    /* A queue that comes and goes must not keep the hurry up. */
    uint64_t usual = MAX(SHORTEST_CENSUS_INTERVAL, controller->census_cost * CENSUS_INTERVAL_PER_COST);

    controller->contended = contended;
    if (has_begun && now_monotonic() >= controller->next_hurry) {
        controller->hurried = HURRIED_CENSUSES;
        controller->next_hurry = now_monotonic() + 2 * usual;
        return true;
    }
    return !controller->census ||
           now_monotonic() >= controller->counted + (contended == 0            ? usual * CALM_CENSUS_FACTOR
                                                     : controller->hurried > 0 ? SHORTEST_CENSUS_INTERVAL
                                                                               : usual);
}

/* One walk through the cgroups serves all disks. */
static void count_users_if_due(DiskController *controller) {
    restart_frame_at_onset(controller);
    if (!is_census_due(controller))
        return;

    g_autoptr(GArray) disks = g_array_new(false, false, sizeof(SampledDisk));
    FOREACH_VALUE (const TunedDisk, disk, controller->tuned)
        if (wants_users(disk))
            g_array_append_vals(disks, &(SampledDisk){disk->managed->disk, "iocost"}, 1);
    if (disks->len == 0)
        return;

    g_autoptr(Sample) before = controller->census;
    clock_t spent = clock();
    controller->counted = now_monotonic();
    controller->hurried -= controller->hurried > 0;
    controller->census = sample_take_io(controller->host, &g_array_index(disks, SampledDisk, 0), disks->len, before);
    if (before)
        count_users(controller, before);
    controller->census_cost = (uint64_t)(clock() - spent) * USEC_PER_SEC / CLOCKS_PER_SEC;
    record_if_due(controller);
    if (controller->contended > 0)
        units_keep_splits(controller->units);
}

static int take_samples(sd_event_source *source, uint64_t usec, void *data) {
    DiskController *controller = data;
    g_autoptr(GPtrArray) in_vain = g_ptr_array_new();
    uint64_t next = NEVER;

    if (count_contended(controller) > 0)
        count_users_if_due(controller);
    FOREACH_VALUE (TunedDisk, disk, controller->tuned) {
        if (disk->due <= now_monotonic() + SLACK) {
            bool was_of_use = !ceiling_has_failed(&disk->ceiling);

            if (tuned_disk_observe(disk))
                disks_steer(controller->disks, disk->managed->disk->name);
            if (was_of_use && !disk->writer && ceiling_has_failed(&disk->ceiling))
                g_ptr_array_add(in_vain, disk->managed->disk);
            save_if_due(controller, disk);
        }
        next = MIN(next, disk->due);
    }
    /* A queue that has just begun needs a count to start from. */
    count_users_if_due(controller);

    share_by_rank(controller);
    if (next == NEVER) {
        g_clear_pointer(&controller->census, sample_unref);
        g_clear_pointer(&controller->recorded, sample_unref);
    }
    timer_set(controller->timer, next);
    FOREACH (const Disk, disk, in_vain)
        suspect_layers_above(controller, disk);
    disks_keep_worker(controller->disks, controller->contended > 0);
    return 0;
}

DiskController *controller_new(sd_event *event, const Host *host, Disks *disks, Units *units, Workers *readers,
                               Storage *storage, Weights *weights, IdleClass *idle, Ranks *ranks, Recorder *recorder,
                               CacheGuard *cache, const Bindings *bindings) {
    DiskController *controller = g_new(DiskController, 1);

    *controller =
        (DiskController){event,
                         host,
                         disks,
                         units,
                         weights,
                         idle,
                         ranks,
                         recorder,
                         cache,
                         bindings,
                         estimate_store_new(readers, storage),
                         cap_writer_new(event, host),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)tuned_disk_free),
                         .timer = timer_new(event, CLOCK_MONOTONIC, take_samples, controller),
                         .glance_timer = timer_new(event, CLOCK_MONOTONIC, on_extra_glance, controller)};
    sd_event_source_set_priority(controller->timer, SD_EVENT_PRIORITY_IMPORTANT);
    return controller;
}

void controller_free(DiskController *controller) {
    sd_event_source_disable_unref(controller->timer);
    sd_event_source_disable_unref(controller->glance_timer);
    g_clear_pointer(&controller->alarm, alarm_free);
    g_hash_table_unref(controller->tuned);
    g_clear_pointer(&controller->census, sample_unref);
    g_clear_pointer(&controller->recorded, sample_unref);
    estimate_store_free(controller->estimates);
    cap_writer_free(controller->caps);
    g_free(controller);
}
