#pragma once

/* The undo record of a unit. */

#include "config/keys.h"

typedef struct UnitRecord {
    /* The fingerprints that make one of systemd's drop-ins ours. While a change is under way there are two. */
    char *value[N_PROPERTY_KEYS];
    char *previous[N_PROPERTY_KEYS];
    bool anchored;
    bool damaged; /* the file is there, and is no record */
} UnitRecord;

void unit_record_clear(UnitRecord *record);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UnitRecord, unit_record_clear)

/* A missing record is empty. Saving an empty one removes the file. */
void unit_record_load(const char *unit, UnitRecord *ret);

int unit_record_save(const char *unit, const UnitRecord *record, char **error);

GPtrArray *unit_records_list(void);

/* On a hybrid host: a table from slice to the controllers that we have enabled below it. */
GHashTable *controller_record_load(void);

int controller_record_save(GHashTable *enabled, char **error);
