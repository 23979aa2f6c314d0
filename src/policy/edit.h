#pragma once

/* What API calls do to the persistent and runtime layers. */

#include "config/store.h"

/* Stores the section's settings. A persistent one also removes the runtime one that would hide it. */
void config_put(Config *config, Layer layer, const Section *section);

/* Removes keys, given as a mask of 1 << KeyId, from a section of this layer and of those above. */
void config_reset(Config *config, Layer layer, SectionType type, const char *name, uint64_t key_mask);

/* Times are CLOCK_BOOTTIME. Returns whether anything had expired. */
bool config_drop_expired(Config *config, uint64_t now);
uint64_t config_next_expiry(const Config *config);
