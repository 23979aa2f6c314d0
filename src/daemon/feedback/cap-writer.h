#pragma once

/* The one place in the daemon that writes moving caps. Workers do it, since a device's first cap waits for its queue to
 * drain. */

#include <systemd/sd-event.h>

#include "control/caps.h"
#include "host/host.h"

typedef struct CapWriter CapWriter;

/* It lifts what an earlier daemon has left. */
CapWriter *cap_writer_new(sd_event *event, const Host *host);
void cap_writer_free(CapWriter *writer);

/* NULL lifts all of the device's. Caps that are as they were are checked again, since systemd wipes them when it writes
 * another one for that device, and a unit that restarts loses them. */
void cap_writer_set(CapWriter *writer, dev_t device, const Caps *caps);

/* Whether the kernel has yet to take the last change. */
bool cap_writer_is_behind(const CapWriter *writer, dev_t device);
