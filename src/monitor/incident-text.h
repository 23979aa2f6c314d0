#pragma once

#include "base/basics.h"

/* An incident's dictionary in plain words, on one line and without its times. */
char *incident_describe(GVariant *fields);

/* A copy with that as its message. Without privilege, it names no process or user. */
GVariant *incident_for_reader(GVariant *incident, bool privileged);
