#include "daemon/controller.h"

#include "base/log.h"
#include "control/saved-model.h"
#include "control/tuner.h"
#include "disk/stats.h"
#include "host/pressure.h"
#include "loop/timer.h"

#define PRESSURE_THRESHOLD (100 * USEC_PER_MSEC)
#define PRESSURE_WINDOW (2 * USEC_PER_SEC)
/* Short enough for a disk to be tuned within a minute of a load that causes no pressure. */
#define GLANCE_INTERVAL (40 * USEC_PER_SEC)
#define SAVE_INTERVAL USEC_PER_MINUTE

struct DiskController {
    sd_event *event;
    const Host *host;
    Disks *disks;
    Workers *readers;
    Storage *storage;

    GHashTable *tunings; /* a disk's name -> Tuning */
    GHashTable *saved;   /* see control/saved-model.h */
    Work *reading;
    unsigned saves_under_way;
    sd_event_source *timer, *pressure;
};

typedef struct Tuning {
    const ManagedDisk *managed;
    Tuner tuner;
    CostModel base;
    uint64_t due; /* NEVER while asleep */
    Traffic traffic;
    DiskCost cost;
    uint64_t adjusted_realtime;
    unsigned saved_adjustments;
    uint64_t next_save;
} Tuning;

static void start_sample(DiskController *controller, Tuning *tuning) {
    tuning->due = now_monotonic() + (uint64_t)(tuner_interval(&tuning->tuner) * USEC_PER_SEC);
    timer_no_later_than(controller->timer, tuning->due);
}

static void wake(DiskController *controller, Tuning *tuning) {
    tuning->traffic = disk_traffic(tuning->managed->disk);
    tuning->cost = disk_cost(controller->host, tuning->managed->disk->device);
    start_sample(controller, tuning);
}

void controller_restart_sample(DiskController *controller, const Disk *disk) {
    Tuning *tuning = g_hash_table_lookup(controller->tunings, disk->name);

    if (tuning && tuning->due != NEVER)
        wake(controller, tuning);
}

void controller_glance(DiskController *controller) {
    FOREACH_VALUE (Tuning, tuning, controller->tunings) {
        if (tuning->due != NEVER)
            continue;

        Traffic now = disk_traffic(tuning->managed->disk);
        if (tuner_wants_a_look(&tuning->tuner, traffic_between(tuning->traffic, now)))
            wake(controller, tuning);
        else
            tuning->traffic = now;
    }
}

uint64_t controller_glance_interval(const DiskController *controller) {
    FOREACH_VALUE (const Tuning, tuning, controller->tunings)
        if (tuning->tuner.may_control)
            return GLANCE_INTERVAL;
    return NEVER;
}

/* Pressure is the whole host's, so only the disks that have done something since the last look wake up. */
static int on_pressure(sd_event_source *source, int fd, uint32_t events, void *data) {
    DiskController *controller = data;

    if ((events & EPOLLERR) || g_hash_table_size(controller->tunings) == 0) {
        controller->pressure = sd_event_source_disable_unref(controller->pressure);
        return 0;
    }
    FOREACH_VALUE (Tuning, tuning, controller->tunings)
        if (tuning->due == NEVER &&
            traffic_requests(traffic_between(tuning->traffic, disk_traffic(tuning->managed->disk))) > 0)
            wake(controller, tuning);
    return 0;
}

/* Without PSI, the glances alone have to do. */
static void await_pressure(DiskController *controller) {
    if (controller->pressure || !controller->host->pressure)
        return;

    g_autofree char *file = pressure_file(controller->host, NULL, "io");
    auto_close int fd = pressure_open_trigger(file, "some", PRESSURE_THRESHOLD, PRESSURE_WINDOW);
    if (fd >= 0 &&
        sd_event_add_io(controller->event, &controller->pressure, fd, EPOLLPRI, on_pressure, controller) >= 0) {
        sd_event_source_set_io_fd_own(controller->pressure, true);
        steal_fd(&fd);
    }
}

static Tuning *add_tuning(DiskController *controller, const Disk *disk, const DiskPlan *plan) {
    CostModel floor = disk_class_floor(disk), capacity;
    Tuning *tuning = g_new(Tuning, 1);

    *tuning = (Tuning){disks_get(controller->disks, disk->name),
                       tuner_new(&plan->tuning_base, &floor, plan->base_fits, plan->auto_tune == AUTO_TUNE_YES),
                       plan->tuning_base,
                       NEVER,
                       disk_traffic(disk),
                       disk_cost(controller->host, disk->device)};
    if (saved_models_find(controller->saved, disk, &tuning->base, &capacity)) {
        tuner_restore(&tuning->tuner, &capacity);
        tuning->adjusted_realtime = (uint64_t)g_get_real_time();
        tuning->saved_adjustments = tuning->tuner.adjustments;
    }
    g_hash_table_insert(controller->tunings, g_strdup(disk->name), tuning);
    await_pressure(controller);
    return tuning;
}

static bool fits_plan(const Tuning *tuning, const DiskPlan *plan) {
    return tuning && tuning->tuner.may_control == (plan->auto_tune == AUTO_TUNE_YES) &&
           memcmp(&tuning->base, &plan->tuning_base, sizeof tuning->base) == 0;
}

void controller_steer(DiskController *controller, const Disk *disk, const DiskPlan *plan, Override *override) {
    Tuning *tuning = g_hash_table_lookup(controller->tunings, disk->name);
    CostModel model;
    CostQos qos;

    knobs_clear(&override->knobs);
    override->tuning = (TuningStatus){0};
    if (plan->auto_tune == AUTO_TUNE_NO) {
        controller_forget(controller, disk);
        return;
    }
    if (!fits_plan(tuning, plan))
        tuning = add_tuning(controller, disk, plan);

    override->tuning =
        (TuningStatus){tuner_confidence(&tuning->tuner), tuning->tuner.adjustment, tuning->adjusted_realtime};
    override->tuning.learned = tuner_result(&tuning->tuner, &override->tuning.capacity);
    if (tuner_ceiling(&tuning->tuner, (double)tuning->cost.vrate / HUNDRED_PERCENT, &model, &qos)) {
        override->knobs.values[KNOB_MODEL] = knob_format_model(&model);
        override->knobs.values[KNOB_QOS] = knob_format_qos(true, &qos);
    }
}

static void on_models_read(void *data, GVariant *files) {
    DiskController *controller = data;

    /* Until a save has ended, the table is newer than the files. */
    if (!files || controller->saves_under_way > 0)
        return;
    g_hash_table_unref(controller->saved);
    controller->saved = saved_models_new(files);
}

void controller_reread_models(DiskController *controller) {
    static const WorkType reading = {saved_models_read, on_models_read};

    if (!controller->reading && g_hash_table_size(controller->saved) > 0)
        work_submit(controller->readers, &reading, g_variant_new("()"), controller, &controller->reading);
}

void controller_forget(DiskController *controller, const Disk *disk) {
    if (g_hash_table_remove(controller->tunings, disk->name))
        controller_reread_models(controller);
}

static void on_saved(void *controller, const char *error) {
    ((DiskController *)controller)->saves_under_way--;
    if (error)
        log_warning("What was learned of a disk is not kept. %s", error);
}

/* This saves between experiments, and under a lasting load once a minute at most. With AutoTune=observe nothing has
 * been tested, so nothing is saved that could come back as a ceiling. */
static void save_if_due(DiskController *controller, Tuning *tuning) {
    const Disk *disk = tuning->managed->disk;
    CostModel capacity;

    if (!tuning->tuner.may_control || tuning->saved_adjustments == tuning->tuner.adjustments ||
        tuning->tuner.phase != PHASE_WATCH || (now_monotonic() < tuning->next_save && !tuner_is_calm(&tuning->tuner)) ||
        controller->saves_under_way >= g_hash_table_size(controller->tunings) ||
        !tuner_result(&tuning->tuner, &capacity))
        return;

    g_autofree char *text = cost_model_format(&capacity), *path = saved_model_file(disk);
    log_event(LOG_INFO, MESSAGE_DISK_TUNED, disk->name, "%s: its capacity is now taken to be %s.", disk->name, text);
    tuning->saved_adjustments = tuning->tuner.adjustments;
    tuning->next_save = now_monotonic() + SAVE_INTERVAL;
    if (!path)
        return;
    controller->saves_under_way++;
    storage_write(controller->storage, path, saved_models_put(controller->saved, path, &tuning->base, &capacity),
                  on_saved, controller);
}

/* The disk's other settings do not matter. */
static bool holds_our_model(const ManagedDisk *disk, CostModel *ret) {
    char *const *current = disk->state.current.values, *const *wanted = disk->attempted.values;

    return !disk->loan && !disk->writing && wanted[KNOB_MODEL] && streq(current[KNOB_MODEL], wanted[KNOB_MODEL]) &&
           streq(current[KNOB_QOS], wanted[KNOB_QOS]) && cost_model_parse(current[KNOB_MODEL], ret, NULL) >= 0;
}

static void observe(DiskController *controller, Tuning *tuning) {
    const Disk *disk = tuning->managed->disk;
    Traffic traffic = disk_traffic(disk);
    DiskCost cost = disk_cost(controller->host, disk->device);
    Observation observation = {traffic.seconds, traffic_between(tuning->traffic, traffic),
                               .charged = (double)(cost.usage - MIN(tuning->cost.usage, cost.usage)) / USEC_PER_SEC,
                               .vrate = (double)cost.vrate / HUNDRED_PERCENT};
    unsigned adjustments = tuning->tuner.adjustments;
    bool ours = holds_our_model(tuning->managed, &observation.model);
    /* Our own write is no interruption. */
    bool interrupted = !ours && !managed_disk_is_busy(tuning->managed);

    tuning->traffic = traffic;
    tuning->cost = cost;
    if (ours)
        tuner_observe(&tuning->tuner, &observation);
    if (interrupted)
        tuner_interrupt(&tuning->tuner);
    if (tuning->tuner.adjustments != adjustments)
        tuning->adjusted_realtime = (uint64_t)g_get_real_time();

    log_debug("%s: %.0f IOPS at a depth of %.1f, vrate %.2f; phase %d, gain %.2f", disk->name,
              traffic_requests(observation.traffic) / observation.traffic.seconds, traffic_depth(observation.traffic),
              observation.vrate, tuning->tuner.phase, tuning->tuner.gain);
    if (interrupted || (ours && tuner_is_calm(&tuning->tuner)))
        tuning->due = NEVER;
    else
        start_sample(controller, tuning);
}

/* Whether the override or the disk's status would change. */
static bool differs_visibly(const Tuning *a, const Tuning *b) {
    return a->tuner.gain != b->tuner.gain || a->tuner.adjustments != b->tuner.adjustments ||
           a->tuner.belief.agreements != b->tuner.belief.agreements ||
           (!knobs_empty(&b->managed->override.knobs) && a->cost.vrate != b->cost.vrate);
}

static int take_samples(sd_event_source *source, uint64_t usec, void *data) {
    DiskController *controller = data;
    bool controlling = false;

    FOREACH_VALUE (Tuning, tuning, controller->tunings) {
        if (tuning->due <= now_monotonic()) {
            Tuning before = *tuning;
            observe(controller, tuning);
            save_if_due(controller, tuning);
            if (differs_visibly(&before, tuning))
                disks_steer(controller->disks, tuning->managed->disk->name);
        }
        timer_no_later_than(controller->timer, tuning->due);
        controlling = controlling || (tuning->due != NEVER && tuning->tuner.may_control);
    }
    disks_keep_worker(controller->disks, controlling);
    return 0;
}

DiskController *controller_new(sd_event *event, const Host *host, Disks *disks, Workers *readers, Storage *storage) {
    g_autoptr(GVariant) files = g_variant_ref_sink(saved_models_read(NULL));
    DiskController *controller = g_new(DiskController, 1);

    *controller = (DiskController){event,
                                   host,
                                   disks,
                                   readers,
                                   storage,
                                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                   saved_models_new(files),
                                   .timer = timer_new(event, CLOCK_MONOTONIC, take_samples, controller)};
    sd_event_source_set_priority(controller->timer, SD_EVENT_PRIORITY_IMPORTANT);
    return controller;
}

void controller_free(DiskController *controller) {
    work_cancel(&controller->reading);
    sd_event_source_disable_unref(controller->timer);
    sd_event_source_disable_unref(controller->pressure);
    g_hash_table_unref(controller->tunings);
    g_hash_table_unref(controller->saved);
    g_free(controller);
}
