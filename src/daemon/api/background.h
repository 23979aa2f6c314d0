#pragma once

/* EnterBackground, with which a user who may not ask systemd moves the calling process into a scope that yields. */

#include "daemon/api/polkit.h"
#include "daemon/api/subsystems.h"

typedef struct BackgroundCalls BackgroundCalls;

BackgroundCalls *background_calls_new(const Subsystems *all, Callers *callers);
void background_calls_free(BackgroundCalls *calls);

int background_serve(BackgroundCalls *calls, sd_bus_message *message, sd_bus_error *error);
