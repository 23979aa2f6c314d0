#pragma once

/* Where the files of cgroup v1 differ from those of v2 in more than their names. */

#include "host/host.h"
#include "unit/facts.h"

static inline bool key_is_on_v1(const Host *host, KeyId key) {
    return host->homes[keys[key].controller] == HOME_V1;
}

/* The value of a key that is not per device, in the units of v2. */
uint64_t legacy_parse_number(KeyId key, const char *directory, const char *text);

/* Replaces the facts that a controller on v1 keeps in this directory. */
void legacy_observe(Controller controller, const char *directory, UnitFacts *facts);
