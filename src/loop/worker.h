#pragma once

/* Runs what may hang in a process of its own, which holds none of the daemon's descriptors. */

#include <systemd/sd-event.h>

#include "base/basics.h"

typedef struct Child Child;

/* Runs in the child, and returns a dictionary. */
typedef GVariant *(*ChildWork)(const void *input);

/* The result is NULL if the child died. The Child is freed after this returns. */
typedef void (*ChildDone)(void *data, GVariant *result);

int child_start(sd_event *event, ChildWork work, const void *input, ChildDone done, void *data, Child **ret);

/* It is done once it has died, which the kernel may put off for good. */
void child_kill(Child *child);

/* Nobody wants the result any more. Accepts NULL. */
void child_abandon(Child *child);
