#pragma once

/* A name that stands for nothing on this host is most likely a slip, and storing it would look like a success. Slices
 * are made on demand, so they always pass, as does a name that cannot be parsed. */

#include "base/basics.h"

/* Tells the user if there is no such target, and which one they may have meant. */
bool complain_of_absence(const char *name, bool offers_force);

/* For taking something back, which may be repeated after the target has gone. It complains only if the policy does not
 * have the name either, and has one that is much like it. */
bool complain_of_stray_reset(const char *name);
