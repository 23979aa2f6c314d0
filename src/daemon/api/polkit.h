#pragma once

/* Who calls, whether they may, and how much. */

#include "base/bus-util.h"

#define POLKIT_RUNTIME SLICED_BUS_NAME ".set-runtime"
#define POLKIT_PERSISTENT SLICED_BUS_NAME ".set-persistent"
#define POLKIT_DISK SLICED_BUS_NAME ".manage-disks"
#define POLKIT_RELOAD SLICED_BUS_NAME ".reload"
#define POLKIT_RELEASE SLICED_BUS_NAME ".release"

typedef struct Callers Callers;

Callers *callers_new(void);
void callers_free(Callers *callers);

/* As the bus vouches for it. */
int caller_uid(Callers *callers, sd_bus_message *call, uid_t *ret);

/* A bus filter that refuses an ordinary user's calls past their quota. Its user data is the Callers. */
int callers_ration(sd_bus_message *message, void *data, sd_bus_error *error);

typedef struct Handler {
    sd_bus_message_handler_t function;
    void *data;
} Handler;

/* Returns 1 if the caller may do all of the actions, the second of which may be NULL. Returns 0 if polkit is being
 * asked: the handler is then called again from the start, or the caller gets an error. */
int caller_authorize(Callers *callers, sd_bus_message *call, const char *action, const char *second_action,
                     Handler handler, sd_bus_error *error);
