#pragma once

/* Whether sliced is meant to act: its service is enabled, and the host has not been released. */

#include "base/basics.h"

/* Whether some target wants sliced.service, and it is not masked. */
bool sliced_is_enabled(void);

/* A word that is new each time that it is enabled. NULL while it is not. */
char *sliced_enablement(void);

/* Enabling sliced anew ends a release too. */
bool released_flag_is_set(void);

/* The same for an enablement that has been read before. These two touch only /run. */
bool released_flag_holds(const char *enablement);
int released_flag_set(bool released, const char *enablement, char **error);
