#include "unit/record.h"

#include "host/undo.h"

#define CONTROLLER_RECORD "controllers"

void unit_record_clear(UnitRecord *record) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        replace_string(&record->value[key], NULL);
        replace_string(&record->previous[key], NULL);
    }
}

/* The name of an LXC container holds slashes, and none holds a percent sign. */
static char *file_name_of(const char *unit) {
    return g_strdelimit(g_strdup(unit), "/", '%');
}

void unit_record_load(const char *unit, UnitRecord *ret) {
    g_autofree char *name = file_name_of(unit);
    g_autoptr(GKeyFile) file = record_load(SLICE_RECORDS, name);

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        ret->value[key] = g_key_file_get_string(file, "Value", keys[key].name, NULL);
        ret->previous[key] = g_key_file_get_string(file, "Previous", keys[key].name, NULL);
    }
    ret->damaged = record_is_damaged(file, SLICE_RECORDS, name);
    ret->anchored = ret->damaged || g_key_file_get_boolean(file, "Record", "Anchored", NULL);
}

int unit_record_save(const char *unit, const UnitRecord *record, char **error) {
    g_autofree char *name = file_name_of(unit);
    g_autoptr(GKeyFile) file = g_key_file_new();
    bool any = record->anchored;

    g_key_file_set_boolean(file, "Record", "Anchored", record->anchored);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        any |= record_put(file, "Value", keys[key].name, record->value[key]);
        any |= record_put(file, "Previous", keys[key].name, record->previous[key]);
    }
    return record_save(file, !any, SLICE_RECORDS, name, error);
}

GPtrArray *unit_records_list(void) {
    GPtrArray *units = records_list(SLICE_RECORDS);

    FOREACH (char, unit, units)
        g_strdelimit(unit, "%", '/');
    return units;
}

GHashTable *controller_record_load(void) {
    GHashTable *enabled = string_table_new();
    g_autoptr(GKeyFile) file = record_load(RECORDS, CONTROLLER_RECORD);
    g_auto(GStrv) slices = g_key_file_get_keys(file, "Enabled", NULL, NULL);

    FOREACH_STRING (slice, slices)
        g_hash_table_insert(enabled, g_strdup(slice), g_key_file_get_value(file, "Enabled", slice, NULL));
    return enabled;
}

int controller_record_save(GHashTable *enabled, char **error) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GPtrArray) slices = sorted_keys(enabled);

    FOREACH (const char, slice, slices)
        record_put(file, "Enabled", slice, g_hash_table_lookup(enabled, slice));
    return record_save(file, slices->len == 0, RECORDS, CONTROLLER_RECORD, error);
}
