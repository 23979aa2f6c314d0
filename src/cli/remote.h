#pragma once

/* For --host. Most verbs read the kernel's files besides the bus, so the whole command runs over there. */

#include "cli/verbs.h"

/* Becomes ssh, and returns only after a failure. */
int run_remotely(const Verb *verb, const Invocation *invocation);
