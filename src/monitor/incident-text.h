#pragma once

#include "base/basics.h"

/* An incident's dictionary in plain words, on one line and without its times. */
char *incident_describe(GVariant *incident);

/* What sliced has done or would have done, as a sentence without its full stop. NULL for any other action. */
const char *incident_deed(const char *cause, const char *action, bool is_intent);

/* A copy with that as its message. Without privilege, it names no process or user. */
GVariant *incident_for_reader(GVariant *incident, bool privileged);
/* The same without the message. */
GVariant *incident_as_seen(GVariant *incident, bool privileged);
