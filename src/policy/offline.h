#pragma once

/* The daemon's steps, for whoever holds the records' lock while it does not run. Failures are logged. */

#include <systemd/sd-bus.h>

#include "base/bus-util.h"
#include "config/merge.h"
#include "disk/disk.h"
#include "host/host.h"
#include "policy/binding.h"

/* A NULL policy takes everything back. A unit without a record has been released, and stays so. */
bool offline_apply_recorded_units(sd_bus *bus, const Policy *policy, const Host *host);
bool offline_apply_disk(Disk *disk, const Policy *policy, const Host *host);

/* Has systemd run the generator, and waits for that. */
bool offline_reload_systemd(sd_bus *bus, const Host *host, bool released);

/* Gives every slice and disk what it had before. The generator must have nothing to write by then. */
bool offline_release(sd_bus *bus, const Host *host);
