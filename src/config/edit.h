#pragma once

/* What API calls do to the persistent and runtime layers. */

#include "config/section.h"
#include "config/store.h"

/* Stores the section's settings. A persistent one also removes the runtime one that would hide it. A
 * temporary one leaves those that outlast it, which then return. */
void config_put(Config *config, Layer layer, const Section *section);

/* Removes keys, given as a mask of 1 << KeyId, from a section of this layer and of those above. */
void config_reset(Config *config, Layer layer, SectionType type, const char *name, uint64_t key_mask);

/* The same for only the settings that would expire. */
void config_reset_temporary(Config *config, SectionType type, const char *name, uint64_t key_mask);

/* Removes the services for which the test holds from every slice, in this layer and in those above. */
void config_unassign(Config *config, Layer layer, bool (*test)(const char *service, const void *data),
                     const void *data);

/* Times are CLOCK_BOOTTIME. Returns whether anything had expired. */
bool config_drop_expired(Config *config, uint64_t now);
uint64_t config_next_expiry(const Config *config);
