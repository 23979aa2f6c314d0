#pragma once

/* What API calls do to the persistent and runtime layers. */

#include "config/section.h"
#include "config/store.h"

typedef enum EditKind {
    EDIT_SET,
    EDIT_RESET,
    EDIT_RESET_TEMPORARY, /* only the settings that would expire */
    EDIT_UNASSIGN,        /* removes the section's services from every slice */
} EditKind;

typedef struct Edit {
    EditKind kind;
    Layer layer;
    Section *section;  /* its type and name say what is edited, and its settings what is set */
    uint64_t key_mask; /* the keys that it sets or resets */
} Edit;

/* The persistent edit that leads to this mode. It stores nothing where the files have that mode, so they count again.
 */
Edit edit_for_mode(const Config *config, Mode mode);

/* A copy that leaves out all other keys. */
Edit edit_for_keys(const Edit *edit, uint64_t key_mask);
void edit_clear(Edit *edit);

/* Returns an edited copy. A layer that stays the same is shared with the original. */
Config *config_edited(const Config *original, const Edit *edit);

Config *config_with_mode(const Config *original, Mode mode);

/* Stores the section's settings. A persistent one also removes the runtime one that would hide it. A
 * temporary one leaves those that outlast it, which then return. */
void config_put(Config *config, Layer layer, const Section *section);

/* Removes keys, given as a mask, from a section of this layer and of those above. */
void config_reset(Config *config, Layer layer, SectionType type, const char *name, uint64_t key_mask);

/* Times are CLOCK_BOOTTIME. Returns whether anything had expired. */
bool config_drop_expired(Config *config, uint64_t now);
uint64_t config_next_expiry(const Config *config);
