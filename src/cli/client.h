#pragma once

/* Talking to the daemon. All but client_try() tell the user what went wrong. */

#include "base/basics.h"
#include "base/bus-util.h"

/* Whether polkit may ask for a password on the terminal. */
void client_allow_prompts(bool allowed);

int client_connect(sd_bus **ret);

/* Calls a method of the manager. Takes a floating tuple, or NULL; ret may be NULL too. */
int client_try(sd_bus *bus, const char *method, GVariant *arguments, GVariant **ret, sd_bus_error *error);
int client_call(sd_bus *bus, const char *method, GVariant *arguments, GVariant **ret);
void client_complain(const sd_bus_error *error, int r);

/* The manager's properties. */
int client_manager(sd_bus *bus, GVariant **ret);

/* The properties of all objects. */
typedef struct Snapshot {
    GVariant *manager;
    GPtrArray *slices, *disks; /* of dictionaries, in order */
} Snapshot;

int client_snapshot(sd_bus *bus, Snapshot *ret);
void snapshot_clear(Snapshot *snapshot);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Snapshot, snapshot_clear)

bool snapshot_observes(const Snapshot *snapshot);
bool snapshot_may_shelter(const Snapshot *snapshot);

/* The report with this Name, or NULL. */
GVariant *reports_find(const GPtrArray *reports, const char *name);

/* Turns any link or relative path to a device into its node, which the daemon knows. */
char *disk_argument(const char *text);

/* The bus carries only UTF-8. */
bool arguments_are_text(char *const *arguments);

dev_t disk_report_device(GVariant *report);
bool disk_report_has_bfq(GVariant *report);
bool disk_report_is_tuned(GVariant *report);
/* Whether weights do little there, for want of both a model and tuning. */
bool disk_report_has_only_profile(GVariant *report);
/* Whether a ceiling there would be made of moving caps. */
bool disk_report_may_get_caps(GVariant *report);
bool disk_report_has_activity(GVariant *report, const char *activity);
