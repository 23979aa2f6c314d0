#pragma once

/* Incidents on the bus. Only root learns the names of processes and their users, which /proc may hide from others. */

#include "daemon/api/polkit.h"
#include "daemon/courier.h"
#include "daemon/feedback/recorder.h"

int incidents_serve_list(const Recorder *recorder, Callers *callers, sd_bus_message *call, uint64_t since);
int incidents_serve_counts(const Recorder *recorder, sd_bus_message *call);
void incidents_signal(sd_bus *bus, GVariant *incident, bool ended);

/* Answers once the commands of [Notify] have ended. */
int incidents_serve_notify(Courier *courier, sd_bus_message *call, sd_bus_error *error);
