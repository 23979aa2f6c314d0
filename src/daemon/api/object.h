#pragma once

/* A bus object whose properties are the entries of a report. */

#include "base/bus-util.h"

typedef struct BusObject {
    char *path;
    const char *interface;
    GVariant *report; /* NULL until the first one: then the object does not exist yet */
} BusObject;

BusObject bus_object_new(const char *prefix, const char *name, const char *interface);

/* Takes the report, and signals what is new in it. */
void bus_object_update(BusObject *object, sd_bus *bus, GVariant *report);

/* Signals its removal, which has to happen while it can still be found. */
void bus_object_withdraw(BusObject *object, sd_bus *bus);
void bus_object_clear(BusObject *object);

/* The getter of every property; its user data is the BusObject. */
int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property, sd_bus_message *reply,
                   void *data, sd_bus_error *error);

#define REPORT_PROPERTY(name, signature, offset)                                                                       \
    SD_BUS_PROPERTY(name, signature, bus_object_get, offset, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE)
