#include "disk/record.h"

#include "host/undo.h"

#define CEILING_RECORDS RECORDS "/ceilings"

/* Names such as cciss/c0d0 have a slash, which sysfs spells "!". */
static char *disk_file_name(const char *name) {
    return g_strdelimit(g_strdup(name), "/", '!');
}

static RecordCondition load_knobs(const char *directory, const Disk *disk, Knobs *ret) {
    g_autofree char *name = disk_file_name(disk->name);
    g_autoptr(GKeyFile) file = record_load(directory, name);
    bool same = g_key_file_get_uint64(file, "Record", "Instance", NULL) == disk->instance;

    for (Knob knob = 0; knob < N_KNOBS; knob++)
        replace_string(&ret->values[knob], same ? g_key_file_get_string(file, "Before", knob_names[knob], NULL) : NULL);

    if (record_is_damaged(file, directory, name))
        return RECORD_DAMAGED;
    return g_key_file_has_group(file, "Before") && !g_key_file_has_key(file, "Record", "KeepsWBT", NULL)
               ? RECORD_WITHOUT_WBT
               : RECORD_GOOD;
}

static int save_knobs(const char *directory, const Disk *disk, const Knobs *before, char **error) {
    g_autofree char *name = disk_file_name(disk->name);
    g_autoptr(GKeyFile) file = g_key_file_new();

    g_key_file_set_uint64(file, "Record", "Instance", disk->instance);
    g_key_file_set_boolean(file, "Record", "KeepsWBT", true);
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        record_put(file, "Before", knob_names[knob], before->values[knob]);
    return record_save(file, knobs_empty(before), directory, name, error);
}

RecordCondition disk_record_load(const Disk *disk, Knobs *ret) {
    RecordCondition condition = load_knobs(DISK_RECORDS, disk, ret);

    /* Without these, our own values would be recorded as the ones from before. */
    if (condition == RECORD_DAMAGED) {
        ret->values[KNOB_MODEL] = knob_format_model(NULL);
        ret->values[KNOB_QOS] = knob_format_qos(false, NULL);
    }
    return condition;
}

int disk_record_save(const Disk *disk, const Knobs *before, char **error) {
    return save_knobs(DISK_RECORDS, disk, before, error);
}

void disk_record_remove(const char *name) {
    FOREACH_STRING (directory, STRINGS(DISK_RECORDS, CEILING_RECORDS)) {
        g_autofree char *file = disk_file_name(name), *path = g_build_filename(directory, file, NULL);
        file_remove(path);
    }
}

void ceiling_record_load(const Disk *disk, Knobs *ret) {
    load_knobs(CEILING_RECORDS, disk, ret);
}

int ceiling_record_save(const Disk *disk, const Knobs *untuned, char **error) {
    return save_knobs(CEILING_RECORDS, disk, untuned, error);
}

bool ceiling_records_exist(void) {
    g_autoptr(GPtrArray) names = records_list(CEILING_RECORDS);
    return names->len > 0;
}
