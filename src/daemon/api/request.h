#pragma once

/* A request that changes the policy. It waits for its paths, is checked and stored in one step, and is answered once
 * the result has been read back. */

#include "config/section.h"
#include "daemon/manager.h"

typedef enum ChangeKind {
    CHANGE_SET,
    CHANGE_RESET,
    CHANGE_UNASSIGN, /* its subject is the root slice, and its section lists the services */
    CHANGE_RELOAD,
    CHANGE_RELEASE,
    CHANGE_STARTUP,
} ChangeKind;

typedef struct Change {
    ChangeKind kind;
    sd_bus_message *call; /* NULL for start-up and SIGHUP */

    /* To set or reset. */
    char *subject;     /* a slice, or a disk's kernel name */
    Section *section;  /* its name in the config, and what is set */
    uint64_t key_mask; /* 1 << KeyId */
    Layer layer;
    bool dry_run, force;
    bool only_temporary; /* for a reset */
    uint64_t duration;   /* of what is set; 0 if it does not expire */

    GHashTable *paths; /* those that were resolved afresh for it, as a set */
    bool stored;
    uint64_t deadline;
    GPtrArray *findings; /* for the reply */
    GPtrArray *differences;
} Change;

Change *change_new(ChangeKind kind, sd_bus_message *call);
void change_free(Change *change);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Change, change_free)

/* Takes the change. */
void change_submit(Manager *manager, Change *change);

/* The two ends of a work pass. */
void changes_prepare(Manager *manager);
void changes_answer(Manager *manager);

typedef enum Progress {
    PROGRESS_WAITING, /* for paths */
    PROGRESS_STORED,
    PROGRESS_ANSWERED,
} Progress;

/* In change-edit.c, for setting and resetting. Returns a Progress or an error. */
int edit_prepare(Manager *manager, Change *change, sd_bus_error *error);
bool edit_is_settled(const Manager *manager, const Change *change);
void edit_answer(const Manager *manager, const Change *change);

/* In change-refusal.c. Fails if this predicted setting or member must not be stored. */
int edit_refuse(const Change *change, GVariant *entry, sd_bus_error *error);

/* Has the paths resolved afresh, once. Returns whether all are. */
bool change_await_paths(Manager *manager, Change *change, GHashTable *paths);
