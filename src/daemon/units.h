#pragma once

/* The slices that the policy names, and those that still hold values of an earlier one. */

#include "base/backoff.h"
#include "daemon/manager.h"

#define SLICE_OBJECTS SLICED_PATH "/slice"

typedef struct ManagedSlice {
    BusObject object;
    Manager *manager;
    char *name;
    uint64_t due, members_due;
    bool awaits_thaw;
    bool started; /* by us; if it is inactive now, someone wants it so */
    Backoff backoff;
    char *error;
    Lookup lookup; /* the paths that its last plan needed */
    WatchSet *watches, *member_watches;
    GVariant *values; /* its report without the members */
    GPtrArray *members;
    GPtrArray *findings;
} ManagedSlice;

void slice_free(ManagedSlice *slice);

/* Adds the policy's new slices, and marks those whose settings differ from the old policy's. */
void slices_follow_policy(Manager *manager, const Policy *old);

/* Those that left the policy while the daemon was down. */
void slices_add_recorded(Manager *manager);

void slice_mark(ManagedSlice *slice, uint64_t when);
void slice_mark_members(ManagedSlice *slice, uint64_t when);
void slice_start_over(ManagedSlice *slice);
void slices_mark_all(Manager *manager, uint64_t when);
void slices_mark_with_key(Manager *manager, KeyId key);
void slices_mark_users_of(Manager *manager, const char *path);
void slices_mark_unwatched(Manager *manager);

void slices_prune_paths(Manager *manager);

void slices_reconcile(Manager *manager);
bool slice_busy(const ManagedSlice *slice);
bool slices_busy(const Manager *manager);

/* In slice-watches.c: follow everything that the slice's values, or its members' places, depend on. */
void slice_watch_values(ManagedSlice *slice, const GPtrArray *settings);
void slice_watch_members(ManagedSlice *slice);
