#pragma once

/* The manager owns all state.
 *
 * Events write to no cgroup or disk. They mark a slice or a disk as due, and one work pass then observes, plans,
 * applies and reads back whatever is due, a few milliseconds at a time. Start-up, reloads, API calls, hotplug and drift
 * all end up there. */

#include <systemd/sd-device.h>

#include "config/merge.h"
#include "daemon/api/object.h"
#include "daemon/paths.h"
#include "loop/inotify.h"

/* A due time that means "someone is waiting for it". */
#define AT_ONCE 0

/* Events come in bursts, among them the echo of our own writes. */
#define SETTLE_DELAY (50 * USEC_PER_MSEC)

typedef struct Callers Callers;
typedef struct PressureWatches PressureWatches;

typedef struct Manager {
    sd_event *event;
    sd_bus *bus;
    BusObject object;
    Host host;
    bool ready;
    bool released;

    Config *config;
    Policy *policy;
    GHashTable *assignments;

    GPtrArray *config_findings; /* why the files are not what is in force */
    GPtrArray *policy_findings; /* NULL when they have to be found again */
    GPtrArray *disk_notes;      /* findings about the disks as a whole */
    GHashTable *logged;         /* the findings that the journal already has */

    GHashTable *slices; /* name -> ManagedSlice */
    GHashTable *disks;  /* name -> ManagedDisk */
    bool disks_changed; /* since the last work pass */
    Paths *paths;
    Inotify *watcher;
    WatchSet *cost_watches, *reboot_watch;
    sd_device_monitor *monitor;
    sd_event_source *io_pressure; /* wakes the tuning */

    enum {
        GENERATOR_CURRENT,
        GENERATOR_CHECK,
        GENERATOR_RERUN
    } generator;
    sd_bus_slot *daemon_reload; /* while systemd is at it */

    GPtrArray *changes; /* of Change, under way */
    Callers *callers;
    PressureWatches *pressure_watches;

    sd_event_source *work_timer, *expiry_timer, *tick_timer;
} Manager;

Manager *manager_new(sd_event *event, sd_bus *bus);
void manager_free(Manager *manager);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manager, manager_free)

/* Loads the policy and starts to apply it. The bus name and READY=1 follow once it is in force. */
int manager_start(Manager *manager);
void manager_announce(Manager *manager);

/* Takes the config, and marks what it changes as due. */
void manager_adopt(Manager *manager, Config *config);

/* Also takes its merged policy, and what policy_validate() has found in that. */
void manager_adopt_checked(Manager *manager, Config *config, Policy *policy, GPtrArray *findings);

/* Everything becomes due, with a clean slate for slices that were stopped and repairs that were slowed down. */
void manager_start_over(Manager *manager);

/* Percentages follow the amount of RAM. */
void manager_follow_memory(Manager *manager);

/* Asks for a work pass no later than this CLOCK_MONOTONIC time. */
void manager_schedule(Manager *manager, uint64_t when);

/* Nothing is under way that anyone should wait for. */
bool manager_is_settled(const Manager *manager);

/* What should be in force: nothing while released. */
static inline const Policy *manager_policy_in_force(const Manager *manager) {
    return manager->released ? NULL : manager->policy;
}
