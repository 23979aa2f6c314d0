#pragma once

/* The host, its policy and its disks as they are now, read without the daemon and without root. */

#include "base/state.h"
#include "config/merge.h"
#include "host/host.h"
#include "monitor/sample.h"
#include "policy/binding.h"

typedef struct Inventory {
    Host host;
    Policy *policy; /* the one that a start would put in force */
    Bindings *bindings;
    GPtrArray *config_findings; /* why that is not what the files say */
    GPtrArray *disks;           /* of Disk */
    GPtrArray *reports;         /* one for each disk */
    GPtrArray *states;          /* of DiskState, likewise */
} Inventory;

void inventory_take(Inventory *ret);
void inventory_clear(Inventory *inventory);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inventory, inventory_clear)

/* Samples the host and these disks; see sample_take(). */
Sample *inventory_sample(const Inventory *inventory, const Sample *earlier);

/* What people call a cgroup's unit; see roster_title(). */
const char *inventory_title(const Inventory *inventory, const char *cgroup);

/* The name of the container or pod that has this cgroup, without the prefix, or NULL. */
const char *inventory_container(const Inventory *inventory, const char *cgroup);

bool inventory_has_hung_disk(const Inventory *inventory);

/* Whether the kernel has the model and QoS that the policy wants for this disk. */
bool report_is_in_force(GVariant *report);

/* For a disk on which nothing enforces weights: the first reason, as a public token and for people. */
Verdict explain_missing_weights(GVariant *report);
