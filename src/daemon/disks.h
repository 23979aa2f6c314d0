#pragma once

/* Every disk that udev knows. This follows udev and decides when each disk runs; daemon/managed-disk.h has what a run
 * does. Disks are addressed by their kernel names. */

#include "daemon/managed-disk.h"

typedef struct Disks Disks;

Disks *disks_new(sd_event *event, const Host *host, Inotify *inotify, DiskCallbacks callbacks, void *data);
void disks_free(Disks *disks);

/* Starts to follow udev, and then takes in the disks that are there. */
int disks_start(Disks *disks);

void disks_set_policy(Disks *disks, const Policy *policy, bool released, bool afresh);

/* Looks for what no event reports: changes to a queue's settings, and events that udev's monitor has dropped. */
void disks_rescan(Disks *disks);

/* After a reload: reads all that udev and the hardware database say of each disk again. */
void disks_reread(Disks *disks);

/* For a caller who waits: the disk starts over. */
void disks_refresh(Disks *disks, const char *name);

/* NULL if there is no such disk. The second also takes a node or a link. */
const ManagedDisk *disks_get(const Disks *disks, const char *name);
const ManagedDisk *disks_find(const Disks *disks, const char *name);

/* The ManagedDisks that lie on a disk, at any height. */
GPtrArray *disks_list_layers_on(const Disks *disks, dev_t device);

bool disks_are_settled(const Disks *disks);
/* The names of those that are not, which stay the disks'. */
GPtrArray *disks_list_busy(const Disks *disks);
/* Sets what the host knows of weights. */
void disks_note_weights(const Disks *disks, Host *host);
void disks_list_findings(const Disks *disks, GPtrArray *findings);
/* Adds a note if some disks have only the profile of their class, so that "enforced" is not taken for "isolated". */
void disks_check_profiles(const Disks *disks, GPtrArray *findings);

void disks_lend(Disks *disks, const char *name, Borrower borrower);

/* For the controller: it has a new override for this disk, and a worker should be kept ready for the next. */
void disks_steer(Disks *disks, const char *name);
void disks_keep_worker(Disks *disks, bool keep);
