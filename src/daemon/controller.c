#include "daemon/controller.h"

#include <sys/epoll.h>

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

struct Tuning {
    Tuner tuner;
    CostModel base;
    uint64_t due; /* NEVER while asleep */
    Traffic traffic;
    DiskCost cost;
    uint64_t adjusted_realtime;

    unsigned saved_adjustments;
    uint64_t next_save;
    Child *saver;
};

void tuning_free(Tuning *tuning) {
    if (tuning)
        child_abandon(tuning->saver);
    g_free(tuning);
}

static void start_sample(ManagedDisk *disk) {
    Tuning *tuning = disk->tuning;

    tuning->due = now_monotonic() + (uint64_t)(tuner_interval(&tuning->tuner) * USEC_PER_SEC);
    manager_schedule(disk->manager, tuning->due);
}

static void wake(ManagedDisk *disk) {
    disk->tuning->traffic = disk_traffic(disk->disk);
    disk->tuning->cost = disk_cost(&disk->manager->host, disk->disk->device);
    start_sample(disk);
}

void tuning_restart_sample(ManagedDisk *disk) {
    if (disk->tuning && disk->tuning->due != NEVER)
        wake(disk);
}

void tuning_glance(Manager *manager) {
    FOREACH_VALUE (ManagedDisk, disk, manager->disks) {
        if (!disk->tuning || disk->tuning->due != NEVER)
            continue;

        Traffic now = disk_traffic(disk->disk);
        if (tuner_wants_a_look(&disk->tuning->tuner, traffic_between(disk->tuning->traffic, now)))
            wake(disk);
        else
            disk->tuning->traffic = now;
    }
}

static unsigned count_tunings(const Manager *manager, bool only_controlling) {
    unsigned count = 0;

    FOREACH_VALUE (const ManagedDisk, disk, manager->disks)
        count += disk->tuning && (disk->tuning->tuner.may_control || !only_controlling);
    return count;
}

uint64_t tuning_glance_interval(const Manager *manager) {
    return count_tunings(manager, true) > 0 ? GLANCE_INTERVAL : NEVER;
}

/* Pressure is the whole host's, so only the disks that have done something since the last look wake up. */
static int on_pressure(sd_event_source *source, int fd, uint32_t events, void *data) {
    Manager *manager = data;

    if ((events & EPOLLERR) || count_tunings(manager, false) == 0) {
        manager->io_pressure = sd_event_source_disable_unref(manager->io_pressure);
        return 0;
    }
    FOREACH_VALUE (ManagedDisk, disk, manager->disks)
        if (disk->tuning && disk->tuning->due == NEVER &&
            traffic_requests(traffic_between(disk->tuning->traffic, disk_traffic(disk->disk))) > 0)
            wake(disk);
    return 0;
}

/* Without PSI, the tick alone has to do. */
static void await_pressure(Manager *manager) {
    if (manager->io_pressure || !manager->host.pressure)
        return;

    g_autofree char *file = pressure_file(&manager->host, NULL, "io");
    auto_close int fd = pressure_open_trigger(file, "some", PRESSURE_THRESHOLD, PRESSURE_WINDOW);
    if (fd >= 0 && sd_event_add_io(manager->event, &manager->io_pressure, fd, EPOLLPRI, on_pressure, manager) >= 0) {
        sd_event_source_set_io_fd_own(manager->io_pressure, true);
        steal_fd(&fd);
    }
}

static Tuning *tuning_new(ManagedDisk *disk, const DiskPlan *plan) {
    CostModel floor = disk_class_floor(disk->disk), capacity;
    Tuning *tuning = g_new(Tuning, 1);

    *tuning = (Tuning){tuner_new(&plan->tuning_base, &floor, plan->base_fits, plan->auto_tune == AUTO_TUNE_YES),
                       plan->tuning_base, NEVER, disk_traffic(disk->disk),
                       disk_cost(&disk->manager->host, disk->disk->device)};
    if (saved_model_load(disk->disk, &tuning->base, &capacity)) {
        tuner_restore(&tuning->tuner, &capacity);
        tuning->adjusted_realtime = (uint64_t)g_get_real_time();
        tuning->saved_adjustments = tuning->tuner.adjustments;
    }
    if (tuning->tuner.may_control)
        timer_no_later_than(disk->manager->tick_timer, now_monotonic() + GLANCE_INTERVAL);
    await_pressure(disk->manager);
    return tuning;
}

void tuning_follow_plan(ManagedDisk *disk, const DiskPlan *plan) {
    CostModel model;
    CostQos qos;

    if (disk->tuning &&
        (plan->auto_tune == AUTO_TUNE_NO || disk->tuning->tuner.may_control != (plan->auto_tune == AUTO_TUNE_YES) ||
         memcmp(&disk->tuning->base, &plan->tuning_base, sizeof plan->tuning_base) != 0))
        tuning_free(g_steal_pointer(&disk->tuning));
    if (!disk->tuning && plan->auto_tune != AUTO_TUNE_NO)
        disk->tuning = tuning_new(disk, plan);

    if (disk->tuning &&
        tuner_ceiling(&disk->tuning->tuner, (double)disk->tuning->cost.vrate / HUNDRED_PERCENT, &model, &qos)) {
        disk->state.tuned.values[KNOB_MODEL] = knob_format_model(&model);
        disk->state.tuned.values[KNOB_QOS] = knob_format_qos(true, &qos);
    }
}

TuningStatus tuning_status(const ManagedDisk *disk) {
    const Tuning *tuning = disk->tuning;
    if (!tuning)
        return (TuningStatus){0};

    TuningStatus status = {tuner_confidence(&tuning->tuner), tuning->tuner.adjustment, tuning->adjusted_realtime};
    status.learned = tuner_result(&tuning->tuner, &status.capacity);
    return status;
}

static GVariant *save_in_child(const void *input) {
    const ManagedDisk *disk = input;
    CostModel capacity;
    Dict result = DICT_INIT;

    int r = tuner_result(&disk->tuning->tuner, &capacity) ? saved_model_save(disk->disk, &disk->tuning->base, &capacity)
                                                          : 0;
    dict_put_string(&result, "error", r < 0 ? g_strerror(-r) : NULL);
    return dict_end(&result);
}

static void on_saved(void *data, GVariant *result) {
    ManagedDisk *disk = data;

    disk->tuning->saver = NULL;
    if (*dict_string(result, "error"))
        log_warning("%s: cannot keep what was learned: %s", disk->disk->name, dict_string(result, "error"));
}

/* Between experiments, and under a lasting load once a minute at most. What is only observed has never been tested, and
 * must not come back as a ceiling. */
static void save_if_due(ManagedDisk *disk) {
    Tuning *tuning = disk->tuning;
    CostModel capacity;

    if (!tuning->tuner.may_control || tuning->saved_adjustments == tuning->tuner.adjustments || tuning->saver ||
        tuning->tuner.phase != PHASE_WATCH || (now_monotonic() < tuning->next_save && !tuner_is_calm(&tuning->tuner)) ||
        !tuner_result(&tuning->tuner, &capacity))
        return;

    g_autofree char *text = cost_model_format(&capacity);
    log_event(LOG_INFO, MESSAGE_DISK_TUNED, disk->disk->name, "%s: its capacity is now taken to be %s.",
              disk->disk->name, text);
    tuning->saved_adjustments = tuning->tuner.adjustments;
    tuning->next_save = now_monotonic() + SAVE_INTERVAL;
    child_start(disk->manager->event, save_in_child, disk, on_saved, disk, &tuning->saver);
}

/* Whatever has become of the disk's other settings. */
static bool has_our_model(const ManagedDisk *disk) {
    char *const *current = disk->state.current.values, *const *wanted = disk->attempted.values;
    return !disk->loan && !disk->writer && wanted[KNOB_MODEL] && streq(current[KNOB_MODEL], wanted[KNOB_MODEL]) &&
           streq(current[KNOB_QOS], wanted[KNOB_QOS]);
}

static void observe(ManagedDisk *disk) {
    Tuning *tuning = disk->tuning;
    Traffic traffic = disk_traffic(disk->disk);
    DiskCost cost = disk_cost(&disk->manager->host, disk->disk->device);
    Observation observation = {traffic.seconds, traffic_between(tuning->traffic, traffic),
                               .charged = (double)(cost.usage - MIN(tuning->cost.usage, cost.usage)) / USEC_PER_SEC,
                               .vrate = (double)cost.vrate / HUNDRED_PERCENT};
    unsigned adjustments = tuning->tuner.adjustments;
    bool ours =
        has_our_model(disk) && cost_model_parse(disk->state.current.values[KNOB_MODEL], &observation.model, NULL) >= 0;

    tuning->traffic = traffic;
    tuning->cost = cost;
    if (ours)
        tuner_observe(&tuning->tuner, &observation);
    else if (!disk_busy(disk)) /* and not merely in the middle of our own write */
        tuner_interrupt(&tuning->tuner);
    if (tuning->tuner.adjustments != adjustments)
        tuning->adjusted_realtime = (uint64_t)g_get_real_time();

    log_debug("%s: %.0f IOPS at a depth of %.1f, vrate %.2f; phase %d, gain %.2f", disk->disk->name,
              traffic_requests(observation.traffic) / observation.traffic.seconds, traffic_depth(observation.traffic),
              observation.vrate, tuning->tuner.phase, tuning->tuner.gain);
    if (ours ? tuner_is_calm(&tuning->tuner) : !disk_busy(disk))
        tuning->due = NEVER;
    else
        start_sample(disk);
}

/* What shows in the kernel or in the report. */
static bool differs_visibly(const Tuner *a, const Tuner *b) {
    return a->gain != b->gain || a->adjustments != b->adjustments || a->belief.agreements != b->belief.agreements;
}

void tuning_sample(Manager *manager) {
    uint64_t now = now_monotonic();

    FOREACH_VALUE (ManagedDisk, disk, manager->disks) {
        if (!disk->tuning)
            continue;
        if (disk->tuning->due > now) {
            manager_schedule(manager, disk->tuning->due);
            continue;
        }

        Tuning before = *disk->tuning;
        observe(disk);
        save_if_due(disk);
        if (differs_visibly(&before.tuner, &disk->tuning->tuner) ||
            (disk->state.tuned.values[KNOB_MODEL] && before.cost.vrate != disk->tuning->cost.vrate))
            disk_mark(disk, AT_ONCE);
    }
}
