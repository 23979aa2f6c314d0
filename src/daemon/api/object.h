#pragma once

/* A bus object whose properties are the entries of a report. */

#include "base/basics.h"
#include "base/bus-util.h"

typedef struct BusObject {
    char *path;
    const char *interface;
    GVariant *report; /* NULL until the first one: then the object does not exist yet */
} BusObject;

/* Takes the report, and signals what is new in it. */
void bus_object_update(BusObject *object, sd_bus *bus, GVariant *report);

void bus_object_clear(BusObject *object);

/* The getter of every property; its user data is the BusObject. */
int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property, sd_bus_message *reply,
                   void *data, sd_bus_error *error);

#define REPORT_PROPERTY(name, signature, offset)                                                                       \
    SD_BUS_PROPERTY(name, signature, bus_object_get, offset, SD_BUS_VTABLE_PROPERTY_EMITS_CHANGE)

/* The objects of one interface, each below a common path. */
typedef struct ObjectTable ObjectTable;

ObjectTable *object_table_new(sd_bus *bus, const char *prefix, const char *interface);
void object_table_free(ObjectTable *table);
int object_table_register(ObjectTable *table, const sd_bus_vtable *vtable);

/* Takes the properties, and signals what is new in them. NULL removes the object. */
void object_table_update(ObjectTable *table, const char *name, GVariant *properties);

/* NULL if there is no such object. */
const char *object_table_path(const ObjectTable *table, const char *name);

/* Answers with the name and the path of each, as an a(so). */
int object_table_reply_list(const ObjectTable *table, sd_bus_message *call, GCompareFunc order);
