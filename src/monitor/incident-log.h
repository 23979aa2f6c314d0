#pragma once

/* The files that keep incidents. Each line is one state of one incident, and its last line counts. Lines are only ever
 * appended, and never synced: that would add to the very flood that is being recorded. */

#include "base/files.h"

#define INCIDENTS_MAX 1000
#define INCIDENT_LOG STATE_DIR "/incidents"
/* What the daemon had not stored yet when it stopped. */
#define INCIDENT_LEFTOVERS RUNTIME_DIR "/incidents"

/* With its line end. */
char *incident_log_line(GVariant *incident);

/* It may wait for the disk. A file that has grown too large is first merged into the older one. */
int incident_log_append(const char *path, const char *lines);

/* The newest incidents as dictionaries, the oldest first. One that was cut short ends when it was last seen. It passes
 * over what it cannot read. */
GPtrArray *incident_log_load(void);
