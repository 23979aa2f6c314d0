#pragma once

/* All that a measurement holds: the site, the loan of its disk, scratch slices and running jobs. The kernel, systemd
 * and the daemon undo each of them if slicectl dies. Functions tell the user what went wrong. */

#include "cli/measure/disturbance.h"
#include "cli/measure/load.h"
#include "cli/table.h"
#include "cli/verbs.h"
#include "policy/disk-report.h"

/* What a run tells before it starts. */
#define ANNOUNCEMENT ((Fields){stderr, .width = 9})

typedef struct Rig {
    Host host;
    sd_bus *bus;
    char *fio;
    Site site;
    GVariant *report; /* the daemon's, of the disk */
    int loan;
    GPtrArray *rooms, *loads;
    unsigned threads;          /* that it takes to saturate the disk with small requests */
    unsigned depth_factors[2]; /* the same for the queues of large and of small requests */

    Disturbance *disturbance; /* NULL unless the figures are to be kept */
    bool outlasts_spoiling;
    char *spoiled;  /* why the figures are wrong, or NULL */
    double written; /* by jobs that have ended */
} Rig;

Rig rig_new(void);
void rig_clear(Rig *rig);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rig, rig_clear)

/* Checks the host and the path. Changes nothing. */
int rig_prepare(Rig *rig, const Invocation *invocation, uint64_t largest_file);

/* Prints the disk, and the way down to it. */
void rig_show_site(const Rig *rig);

/* Checks for other load, and asks on a terminal. From here on, a signal ends the run in good order. */
int rig_confirm(Rig *rig, const Invocation *invocation);

/* Ends all jobs and the loan, and waits until the daemon has set the disk again. The report is then the new one, or
 * NULL. */
void rig_give_back(Rig *rig);

/* The same after a failure. Returns the exit status. */
int rig_abandon(Rig *rig);

/* From now on, others' I/O spoils the run. */
void rig_watch_for_disturbance(Rig *rig, bool go_on_if_spoiled);

/* Takes the cause. Fails, unless the run is to go on. */
int rig_spoil(Rig *rig, char *cause);

/* Rooms and loads stay the rig's. */
int rig_open_room(Rig *rig, const RoomPlan *plan, Room **ret);
int rig_start(Rig *rig, const Room *room, Job job, Load **ret);
void rig_stop(Rig *rig, Load *load);
void rig_stop_all(Rig *rig);
double rig_bytes_written(const Rig *rig);

/* Follows the jobs for this long, counted from when all are under way. */
int rig_run(Rig *rig, double seconds);

/* The jobs that the measurements share. */
Job rig_hog(const Rig *rig, Pattern pattern);
Job rig_reader(double disk_iops);

/* If fio's thread held this hog back, and not the disk, later hogs get more. Returns whether to run it again. */
bool rig_add_threads(Rig *rig, const Load *hog);

/* For a disk that serves many requests at once. Returns false at the limit. Shortening takes a step back. */
bool rig_deepen_hogs(Rig *rig, Pattern pattern);
void rig_shorten_hogs(Rig *rig, Pattern pattern);

/* A hog that must not win by the length of its queue. It keeps enough to reach these IOPS at this latency. */
Job rig_modest_hog(const Rig *rig, Pattern pattern, double iops, double latency);

#define SMALL_RANDOM_READS ((Pattern){false, true, PAGE_BYTES})

/* In rig-control.c. */
int rig_borrow_disk(Rig *rig, double seconds);
int rig_check_loan(const Rig *rig);
int rig_set_iocost(Rig *rig, const CostModel *model, const CostQos *qos);
int rig_turn_control_off(Rig *rig);

/* Leaves IOCost on but throttles nothing, and takes all other throttles and merging away. */
int rig_clear_the_way(Rig *rig);

/* After rig_clear_the_way() and some reads. Both scale the model, which takes hold at once as a change of the QoS does
 * not. A ceiling acts like cost_qos_with_ceiling(). */
int rig_hold_vrate(Rig *rig, const CostModel *model, double vrate);
int rig_set_ceiling(Rig *rig, const CostModel *model, double vrate);
#define UNTHROTTLED 1000.0
