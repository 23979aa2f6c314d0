#pragma once

/* The files that keep incidents. Each line is one state of one incident, and its last line counts. Lines are only ever
 * appended, and never synced: that would add to the very flood that is being recorded. */

#include "base/files.h"
#include "base/finding.h"

#define INCIDENTS_MAX 1000
#define OLDER_SUFFIX ".old"
#define INCIDENT_LOG STATE_DIR "/incidents"
/* What the daemon had not stored yet when it stopped. */
#define INCIDENT_LEFTOVERS RUNTIME_DIR "/incidents"
#define INCIDENT_FILES STRINGS(INCIDENT_LEFTOVERS, INCIDENT_LOG, INCIDENT_LOG OLDER_SUFFIX)

/* It may wait for the disk. A file that has grown too large is first condensed. */
int incident_log_append(const char *path, const char *lines);

/* Merges a file into the older one, which keeps only the lines that count. That leaves any damage behind. */
int incident_log_condense(const char *path);

/* Takes the newest file first, and returns the newest incidents as dictionaries, by ID. Files may have any size,
 * and damage costs only the lines that it has hit. It adds a finding for each file that it cannot read whole. */
GPtrArray *incident_log_load(const char *const *paths, GPtrArray *findings);
