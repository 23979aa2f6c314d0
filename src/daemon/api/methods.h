#pragma once

/* The members of org.sliced.Sliced1.Manager. */

#include "daemon/api/background.h"
#include "daemon/api/in-place.h"
#include "daemon/api/object.h"
#include "daemon/api/polkit.h"
#include "daemon/api/pressure-watch.h"
#include "daemon/api/request-queue.h"

/* The vtable's user data. */
typedef struct Methods {
    const Subsystems *all;
    Callers *callers;
    RequestQueue *requests;
    PressureWatches *pressure;
    BackgroundCalls *background;
    InPlace *in_place;
    BusObject manager;
    ObjectTable *slices, *disks;
} Methods;

extern const sd_bus_vtable manager_vtable[];
