#pragma once

/* All that a measurement holds: the area, the loan of its disk, scratch slices and running jobs. The kernel, systemd
 * and the daemon undo each of them if slicectl dies. Functions tell the user what went wrong. */

#include "cli/measure/disturbance.h"
#include "cli/measure/fio.h"
#include "cli/table.h"
#include "cli/verbs.h"

/* What the user is told before a run starts. */
#define ANNOUNCEMENT ((Fields){stderr, .width = 9})

typedef struct Measurement {
    Host host;
    sd_bus *bus;
    char *fio;
    TestArea area;
    GVariant *report; /* the daemon's, of the disk */
    int loan;
    GPtrArray *scratch_slices, *loads;
    unsigned threads;          /* that it takes to saturate the disk with small requests */
    unsigned depth_factors[2]; /* the same for the queues of large and of small requests */

    Disturbance *disturbance; /* NULL unless the figures are to be kept */
    bool outlasts_spoiling;
    char *spoiled;  /* why the figures are wrong, or NULL */
    double written; /* by jobs that have ended */
} Measurement;

Measurement measurement_new(void);
void measurement_clear(Measurement *measurement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Measurement, measurement_clear)

/* Checks the host and the path. Changes nothing. */
int measurement_prepare(Measurement *measurement, const Invocation *invocation, uint64_t largest_file);

/* Prints the disk, and the way down to it. */
void measurement_show_target(const Measurement *measurement);

/* Checks for other load, and asks on a terminal. From here on, a signal ends the run in good order. */
int measurement_confirm(Measurement *measurement, const Invocation *invocation);

/* Ends all jobs and the loan, and waits until the daemon has set the disk again. The report is then the new one, or
 * NULL. */
void measurement_give_back(Measurement *measurement);

/* The same after a failure. Returns the exit status. */
int measurement_abandon(Measurement *measurement);

/* From now on, others' I/O spoils the run. */
void measurement_watch_for_disturbance(Measurement *measurement, bool go_on_if_spoiled);

/* Notes why the figures are wrong, and takes that text. Fails, unless the run is to go on. */
int measurement_spoil(Measurement *measurement, char *cause);

/* The measurement owns the scratch slices and loads that these return. */
int measurement_open_slice(Measurement *measurement, const ScratchSlicePlan *plan, ScratchSlice **ret);
int measurement_start(Measurement *measurement, const ScratchSlice *scratch, Job job, Load **ret);
void measurement_stop(Measurement *measurement, Load *load);
void measurement_stop_all(Measurement *measurement);
double measurement_bytes_written(const Measurement *measurement);

/* Follows the jobs for this long, counted from when all are under way. */
int measurement_run(Measurement *measurement, double seconds);

/* The jobs that the measurements share. */
Job measurement_hog(const Measurement *measurement, Pattern pattern);
Job measurement_reader(double disk_iops);

/* If fio's thread and not the disk held this hog back, later hogs get more threads. Returns whether to run it again. */
bool measurement_add_threads(Measurement *measurement, const Load *hog);

/* Gives hogs a longer queue, for a disk that serves many requests at once. Returns false at the limit. Shortening
 * undoes one step. */
bool measurement_deepen_hogs(Measurement *measurement, Pattern pattern);
void measurement_shorten_hogs(Measurement *measurement, Pattern pattern);

/* A hog that must not win by the length of its queue. It keeps enough to reach these IOPS at this latency. */
Job measurement_modest_hog(const Measurement *measurement, Pattern pattern, double iops, double latency);

#define SMALL_RANDOM_READS ((Pattern){false, true, PAGE_BYTES})

/* These are in disk-control.c. */
int measurement_borrow_disk(Measurement *measurement, double seconds);
int measurement_check_loan(const Measurement *measurement);
int measurement_set_iocost(Measurement *measurement, const CostModel *model, const CostQos *qos);
int measurement_turn_control_off(Measurement *measurement);

/* Leaves IOCost on but throttles nothing, and takes all other throttles and merging away. */
int measurement_clear_the_way(Measurement *measurement);

/* Call these after measurement_clear_the_way() and some reads. Both scale the model, because that takes effect at once
 * and a change of the QoS does not. A ceiling acts like cost_qos_with_ceiling(). */
int measurement_hold_vrate(Measurement *measurement, const CostModel *model, double vrate);
int measurement_set_ceiling(Measurement *measurement, const CostModel *model, double vrate);
#define UNTHROTTLED 1000.0
