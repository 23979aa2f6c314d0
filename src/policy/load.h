#pragma once

#include "config/merge.h"
#include "host/host.h"

/* Loads all layers as they apply at start-up: where the files are broken or contradict themselves, the last good copy
 * stands in, and the findings say why. Without a copy that can be read, the good lines of the files apply. */
Config *config_load_for_startup(const Host *host, GPtrArray *findings);

/* All checks of a policy, those that need unit files too. */
void policy_validate(const Policy *policy, const Host *host, const Resolver *resolver, GPtrArray *findings);

/* Adds the errors that a config would have, and the old one would not, once its runtime settings are gone. */
void config_check_lasting(const Config *config, const Config *old, const Host *host, const Resolver *resolver,
                          GPtrArray *findings);

/* Drops the temporary settings whose time is up, logs each, and saves the rest. */
void config_expire(Config *config);

/* Saves the copies that a later start-up falls back on. A failure is only logged. */
void config_keep_as_last_good(const Config *config);
