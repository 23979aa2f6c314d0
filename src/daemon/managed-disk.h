#pragma once

/* The state machine of one disk. Workers do all that touches its queue, so a hung disk holds up nothing else:
 *
 *     a worker reads the queue --> plan --> record --> a worker writes, and reads the queue back --> plan again
 *
 * It rests when a plan has nothing to write. A controller's step begins at the plan. */

#include "base/backoff.h"
#include "daemon/disk-loan.h"
#include "disk/apply.h"
#include "disk/status.h"
#include "loop/inotify.h"
#include "loop/worker.h"

/* What a controller puts in place of the policy's model and QoS. The plan takes it as the wanted value, and the
 * values that lift it are recorded before it is written, for "sliced --lift-ceilings". */
typedef struct Override {
    Knobs knobs; /* empty for none */
    TuningStatus tuning;
} Override;

typedef struct DiskCallbacks {
    /* Shows a controller the plan, and lets it change the override. */
    void (*steer)(void *data, const Disk *disk, const DiskPlan *plan, Override *override);
    /* The kernel now holds new settings. */
    void (*configured)(void *data, const Disk *disk);
    void (*reported)(void *data, const DiskStatus *status);
    /* IOCost or BFQ has come or gone on some disk. */
    void (*weights_changed)(void *data);
    void (*gone)(void *data, const Disk *disk);
    /* Any block device has changed, partitions included. */
    void (*devices_changed)(void *data);
} DiskCallbacks;

/* What all disks share. */
typedef struct DiskContext {
    sd_event *event;
    const Host *host;
    Inotify *inotify;
    Workers *workers;
    DiskCallbacks callbacks;
    void *data;

    Policy *policy;
    bool released;

    sd_event_source *timer; /* runs the disks that are due */
    bool table_is_stale;    /* io.cost.* have to be read again */
} DiskContext;

/* Gets the borrower's descriptor, which stays the caller's, or a negative errno and a message. */
typedef void (*LoanAnswer)(void *data, const Disk *disk, int fd, const char *error);

typedef struct Borrower {
    uint64_t usec;
    LoanAnswer answer;
    void *data;
} Borrower;

typedef struct ManagedDisk {
    DiskContext *context;
    Disk *disk;

    uint64_t due;
    bool must_read, must_search;
    Work *search; /* of the hardware database, which lies on another disk that can hang too */
    Work *work;
    bool writing; /* that work does more than read */
    Knobs queue;
    bool queue_known;
    WatchSet *watch; /* of iostats, without which a flood goes unseen */

    Override override;
    DiskState state;
    DiskPlan plan;
    DiskStatus status; /* without settings until the first run */
    GPtrArray *findings;
    uint64_t generation; /* of the last policy that has been applied and read back */

    Knobs attempted; /* what the last write was to reach */
    bool reached;
    bool has_ceiling; /* the last settings that were reached had one */
    Backoff backoff;
    char *error;

    Borrower borrower; /* who waits for the queue to be read */
    Loan *loan;
} ManagedDisk;

/* Both take the facts, and make the disk due. */
ManagedDisk *managed_disk_new(DiskContext *context, Disk *facts);
void managed_disk_update(ManagedDisk *disk, Disk *facts);
void managed_disk_free(ManagedDisk *disk);

void managed_disk_mark(ManagedDisk *disk, uint64_t when);
/* Makes it due at once, and forgets that its repairs were slowed down. */
void managed_disk_start_over(ManagedDisk *disk);
/* The controller wants to be asked again. */
void managed_disk_steer(ManagedDisk *disk);

/* Takes the next step. */
void managed_disk_run(ManagedDisk *disk, const CostTable *table);

/* Whether a step is under way that is worth waiting for. A stuck one is not. */
bool managed_disk_is_busy(const ManagedDisk *disk);

/* The answer may come before this returns. The disk's settings return when the loan ends. */
void managed_disk_lend(ManagedDisk *disk, Borrower borrower);
/* This also turns down a borrower who is still waiting. */
void managed_disk_end_loan(ManagedDisk *disk);
