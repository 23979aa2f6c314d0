#pragma once

/* Records who hurt whom, and what was full. It is handed the frames of the disks, of memory and of the CPUs, and
 * watches for kills. */

#include "daemon/feedback/fullness-store.h"
#include "daemon/feedback/incident-store.h"
#include "daemon/feedback/ranks.h"
#include "disk/location.h"
#include "loop/worker.h"
#include "monitor/sighting.h"

typedef struct Recorder Recorder;

typedef struct RecorderCallbacks {
    /* An incident has begun or ended. */
    void (*changed)(void *data, GVariant *incident, bool ended);
    /* An open incident, in which one unit hurts another, has been seen again. */
    void (*sighted)(void *data, const Sighting *sighting);
} RecorderCallbacks;

/* It reads the earlier incidents, and so comes before the loop. */
Recorder *recorder_new(sd_event *event, const Host *host, Workers *readers, const Bindings *bindings, Ranks *ranks,
                       RecorderCallbacks callbacks, void *data);

/* Ends the open incidents. */
void recorder_free(Recorder *recorder);

/* For a change of the mode. What follows a trial still tells how much sliced helps, but not the other way round. */
void recorder_follow_mode(Recorder *recorder);

/* With the share of the frame in which the device was full. For a layer, that counts for the disks beneath it. */
void recorder_note_disk(Recorder *recorder, const Frame *frame, const Roles *roles, double fullness,
                        const Location *beneath);
void recorder_note_memory(Recorder *recorder, const Frame *frame, const Roles *roles);
void recorder_note_cpus(Recorder *recorder, const Frame *frame);
/* For what sliced does to a culprit, which no frame shows. */
void recorder_note_response(Recorder *recorder, const Sighting *sighting);
/* Memory is short. The grower's name may be "", and the cgroup at which the OOM killer is pointed may be NULL. */
void recorder_expect_kill(Recorder *recorder, Party grower, const char *raised, const char *spared);
void recorder_note_oomd_kill(Recorder *recorder, const char *cgroup);

/* A unit is about to leave the roster. It may have been killed. */
void recorder_note_departure(Recorder *recorder, const Resident *resident);

/* For the slow tick. */
void recorder_catch_up(Recorder *recorder);

const IncidentStore *recorder_store(const Recorder *recorder);
FullnessStore *recorder_fullness(const Recorder *recorder);

/* Dictionaries with resource, cause, and how many incidents have ended since the daemon's start. */
GPtrArray *recorder_list_counts(const Recorder *recorder);
