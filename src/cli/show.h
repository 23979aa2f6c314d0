#pragma once

/* Reports, for people. */

#include "cli/table.h"

/* Tables of settings or members, gathered over several slices or disks, and the remarks on them. */
typedef struct Listing {
    Table *settings, *members;
    GString *remarks;
} Listing;

Listing listing_new(const char *subject_heading);
void listing_add_settings(Listing *listing, const char *subject, const GPtrArray *settings);
void listing_add_members(Listing *listing, const char *slice, const GPtrArray *members);
void listing_print(const Listing *listing);
void listing_clear(Listing *listing);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

/* A key's value from a report, which gives sizes in bytes. */
char *with_round_sizes(const char *key_name, const char *text);

/* Appends a line with the way from a setting's path down to its disks, if it has one. */
void describe_chain(GString *text, const char *slice, GVariant *setting);

/* A paragraph, unless it is empty. */
void show_text(const GString *text);

/* A row a disk. Empty devices are left out unless all is set. */
void show_disks(const GPtrArray *disks, bool all);

/* As they would be, and after they have been made. */
void show_changes(const GPtrArray *changes);
void show_past_changes(const GPtrArray *changes);

/* The last line of a verb that changes the policy. */
void show_whether_changed(bool changed);

/* From the bus, to stdout. */
void show_findings(const GPtrArray *dicts);

/* Asks on the terminal whether to go on. */
bool user_agrees(void);

/* Our own, to stderr. */
void complain_of(const GPtrArray *findings);

/* A line for each disk on which the daemon is holding a flood back, or has given that up. */
void show_activity(const GPtrArray *disks);
