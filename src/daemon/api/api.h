#pragma once

/* The public interfaces. data/org.sliced.Sliced1.xml describes them; members may be added and never changed. */

#include "daemon/manager.h"

int bus_api_register(Manager *manager);

/* In bus-manager.c. */
extern const sd_bus_vtable manager_vtable[];
