#pragma once

/* The service's names on the bus, and the bridge between sd-bus messages and dictionaries. */

#include <systemd/sd-bus.h>

#include "base/basics.h"

#define SLICED_BUS_NAME "org.sliced.Sliced1"
#define SLICED_PATH "/org/sliced/Sliced1"
#define SLICED_MANAGER SLICED_BUS_NAME ".Manager"
#define SLICED_SLICE SLICED_BUS_NAME ".Slice"
#define SLICED_DISK SLICED_BUS_NAME ".Disk"
#define SLICED_ERROR(name) SLICED_BUS_NAME ".Error." name

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_bus, sd_bus_flush_close_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_bus_message, sd_bus_message_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_bus_creds, sd_bus_creds_unref)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sd_bus_error, sd_bus_error_free)

/* Appends a value with the same signature. */
int bus_append_value(sd_bus_message *message, GVariant *value);
/* Into a container that the caller has opened. */
int bus_append_children(sd_bus_message *message, GVariant *value);

/* Reads the next complete value. Returns 0 at the end of a container or message, otherwise 1. */
int bus_read_value(sd_bus_message *message, GVariant **ret);

/* The same for what anyone may have sent. Returns -E2BIG for far more values than any call needs. */
int bus_read_argument(sd_bus_message *call, GVariant **ret);

/* Takes the arguments: a floating tuple, or NULL. */
int bus_new_call(sd_bus *bus, const char *destination, const char *path, const char *interface, const char *method,
                 GVariant *arguments, sd_bus_message **ret);

int bus_reply_value(sd_bus_message *call, GVariant *value);
int bus_reply_dicts(sd_bus_message *call, const GPtrArray *dicts);

/* Text that came from users or disks cannot make the message invalid. */
int bus_fail(sd_bus_error *error, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The broker checks the sender in a match only for broadcasts. Anyone can address a signal to us. */
static inline bool bus_signal_is_broadcast(sd_bus_message *signal) {
    return sd_bus_message_get_destination(signal) == NULL;
}

const char *bus_error_text(const sd_bus_error *error, int r);
bool bus_name_has_owner(sd_bus *bus, const char *name);
