#pragma once

/* Owns the config, and is the only one to change it. After each change it publishes a policy with the next generation
 * number. */

#include "config/edit.h"
#include "daemon/storage.h"
#include "disk/disk.h"
#include "policy/load.h"

typedef struct PolicyStore PolicyStore;

typedef struct PolicyStoreCallbacks {
    /* With "afresh", after a start, a reload, a release or a change of the mode, everything has to be looked at,
     * changed or not. */
    void (*published)(void *data, const Policy *policy, bool released, bool afresh);
    /* The findings may have changed, or a write has ended. */
    void (*changed)(void *data);
} PolicyStoreCallbacks;

/* What the input points to may change, and policy_store_recheck() says when it has. */
PolicyStore *policy_store_new(sd_event *event, Storage *storage, CheckInput input, PolicyStoreCallbacks callbacks,
                              void *data);
void policy_store_free(PolicyStore *store);

/* Reads the files and publishes the first policy. It waits for the disk, so it comes before the loop. */
void policy_store_load(PolicyStore *store);

const Config *policy_store_config(const PolicyStore *store);
const Policy *policy_store_policy(const PolicyStore *store);
bool policy_store_is_released(const PolicyStore *store);

/* Why the files are not what is in force, and what the checks find in the published policy. */
const GPtrArray *policy_store_config_findings(const PolicyStore *store);
const GPtrArray *policy_store_findings(PolicyStore *store);
/* The same for the config without any relief, which is what a proposal is to be compared with. */
const GPtrArray *policy_store_known_faults(PolicyStore *store);
void policy_store_recheck(PolicyStore *store);

/* These count the changes of the config, and of PERSISTENT_FILE. A request uses them to tell that what it has worked
 * out, or read, still holds. */
uint64_t policy_store_revision(const PolicyStore *store);
uint64_t policy_store_file_revision(const PolicyStore *store);

bool policy_store_is_writing(const PolicyStore *store);
/* Whether the last good copies are being written, and have not yet taken so long that nobody should wait for them. */
bool policy_store_is_copying(const PolicyStore *store);

/* What an edit or a reload would lead to. */
typedef struct Proposal {
    uint64_t revision; /* that it was made from */
    Config *before;    /* that revision, with the layers that were read anew */
    Edit edit;         /* without a section for a reload */
    Config *after;
    Policy *policy;
    GPtrArray *findings; /* of policy_validate(); NULL before the checks */
    bool edits;          /* it changes what is stored */
} Proposal;

void proposal_clear(Proposal *proposal);

/* Stores and publishes an edit, whole or not at all, and takes over the proposal. A persistent one has to wait until
 * the store is not writing. A runtime one is done, and its callback called, before this returns. */
void policy_store_commit(PolicyStore *store, Proposal *proposal, StorageDone done, void *data);

/* Puts an edit in force without storing it, until it is withdrawn. This is for lifting a limit, which may be what
 * stalls the file system that the edit has to be stored on. The edit stays the caller's, who calls this again if it
 * changes. */
void policy_store_add_relief(PolicyStore *store, const Edit *edit);
void policy_store_withdraw_relief(PolicyStore *store, const Edit *edit);

/* A reload takes over the proposal, and ends a release. Both fail only if /run cannot be written. */
int policy_store_reload(PolicyStore *store, Proposal *proposal, char **error);
int policy_store_release(PolicyStore *store, const char *enablement, char **error);
/* Keeps the errors of a refused reload as findings. */
void policy_store_note_refusal(PolicyStore *store, const GPtrArray *findings);

/* Calls know a disk without a stable identity by its node, which the next disk would inherit. */
void policy_store_forget_disk(PolicyStore *store, const Disk *disk);
