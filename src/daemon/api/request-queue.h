#pragma once

/* The requests under way. Those that bear on each other take effect in the order of their calls, and all others pass
 * one another, so a request that waits for a dead mount or a stalled disk holds up as few as it can. */

#include "base/basics.h"
#include "daemon/api/request.h"
#include "daemon/api/subsystems.h"

typedef struct RequestQueue RequestQueue;

RequestQueue *request_queue_new(const Subsystems *all);
void request_queue_free(RequestQueue *queue);

/* Takes the request. */
void request_queue_add(RequestQueue *queue, Request *request);

/* Something that a request may wait for has happened. */
void request_queue_wake(RequestQueue *queue);

bool request_queue_is_empty(const RequestQueue *queue);
