#include "system/record.h"
#include "system/unit-files.h"

#define RECORDS RUNTIME_DIR "/record"
#define SLICE_RECORDS RECORDS "/slices"
#define DISK_RECORDS RECORDS "/disks"
#define CEILING_RECORDS RECORDS "/ceilings"
#define CONTROLLER_RECORD "controllers"
#define RELEASED_FLAG RUNTIME_DIR "/released"
#define LOCK_FILE RUNTIME_DIR "/lock"

#define RECORD_FORMAT 1

static GKeyFile *load(const char *directory, const char *name) {
    GKeyFile *file = g_key_file_new();
    g_autofree char *text = attribute_read(directory, name);

    if (text)
        g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_NONE, NULL);
    return file;
}

static bool is_damaged(GKeyFile *file, const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return !g_key_file_has_key(file, "Record", "Format", NULL) && file_exists(path);
}

static int save(GKeyFile *file, bool empty, const char *directory, const char *name, char **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL), *old = NULL;
    g_key_file_set_integer(file, "Record", "Format", RECORD_FORMAT);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);

    if (!empty && file_read(path, &old, NULL) >= 0 && streq(old, text))
        return 0;
    int r = empty ? file_remove(path) : file_replace(path, text, VOLATILE);
    return r < 0 ? fail(error, r, "cannot write %s: %s", path, g_strerror(-r)) : 0;
}

static bool put_string(GKeyFile *file, const char *group, const char *key, const char *value) {
    if (value)
        g_key_file_set_string(file, group, key, value);
    return value != NULL;
}

void slice_record_clear(SliceRecord *record) {
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        replace_string(&record->value[key], NULL);
        replace_string(&record->previous[key], NULL);
    }
}

void slice_record_load(const char *slice, SliceRecord *ret) {
    g_autoptr(GKeyFile) file = load(SLICE_RECORDS, slice);

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        ret->value[key] = g_key_file_get_string(file, "Value", keys[key].name, NULL);
        ret->previous[key] = g_key_file_get_string(file, "Previous", keys[key].name, NULL);
    }
    ret->damaged = is_damaged(file, SLICE_RECORDS, slice);
    ret->anchored = ret->damaged || g_key_file_get_boolean(file, "Record", "Anchored", NULL);
}

int slice_record_save(const char *slice, const SliceRecord *record, char **error) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    bool any = record->anchored;

    g_key_file_set_boolean(file, "Record", "Anchored", record->anchored);
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++) {
        any |= put_string(file, "Value", keys[key].name, record->value[key]);
        any |= put_string(file, "Previous", keys[key].name, record->previous[key]);
    }
    return save(file, !any, SLICE_RECORDS, slice, error);
}

GPtrArray *slice_records_list(void) {
    return directory_list(SLICE_RECORDS);
}

/* Names such as cciss/c0d0 have a slash, which sysfs spells "!". */
static char *disk_file_name(const char *name) {
    return g_strdelimit(g_strdup(name), "/", '!');
}

/* Returns whether the file is damaged. */
static bool load_knobs(const char *directory, const Disk *disk, Knobs *ret) {
    g_autofree char *name = disk_file_name(disk->name);
    g_autoptr(GKeyFile) file = load(directory, name);
    bool same = g_key_file_get_uint64(file, "Record", "Instance", NULL) == disk->instance;

    for (Knob knob = 0; knob < N_KNOBS; knob++)
        replace_string(&ret->values[knob], same ? g_key_file_get_string(file, "Before", knob_names[knob], NULL) : NULL);
    /* The first release recorded that word too. */
    g_auto(GStrv) halves = ret->values[KNOB_MODEL] ? g_strsplit(ret->values[KNOB_MODEL], " model=linear", 2) : NULL;
    if (halves)
        replace_string(&ret->values[KNOB_MODEL], g_strjoinv("", halves));
    return is_damaged(file, directory, name);
}

static int save_knobs(const char *directory, const Disk *disk, const Knobs *before, char **error) {
    g_autofree char *name = disk_file_name(disk->name);
    g_autoptr(GKeyFile) file = g_key_file_new();

    g_key_file_set_uint64(file, "Record", "Instance", disk->instance);
    g_key_file_set_boolean(file, "Record", "KeepsWBT", true);
    for (Knob knob = 0; knob < N_KNOBS; knob++)
        put_string(file, "Before", knob_names[knob], before->values[knob]);
    return save(file, knobs_empty(before), directory, name, error);
}

void disk_record_load(const Disk *disk, Knobs *ret) {
    if (!load_knobs(DISK_RECORDS, disk, ret))
        return;
    /* Otherwise our own values would count as what was found. */
    ret->values[KNOB_MODEL] = knob_format_model(NULL);
    ret->values[KNOB_QOS] = knob_format_qos(false, NULL);
}

int disk_record_save(const Disk *disk, const Knobs *before, char **error) {
    return save_knobs(DISK_RECORDS, disk, before, error);
}

bool disk_record_predates_wbt(const Disk *disk) {
    g_autofree char *name = disk_file_name(disk->name);
    g_autoptr(GKeyFile) file = load(DISK_RECORDS, name);
    return g_key_file_has_group(file, "Before") && !g_key_file_has_key(file, "Record", "KeepsWBT", NULL);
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
    g_autoptr(GPtrArray) names = directory_list(CEILING_RECORDS);
    return names->len > 0;
}

GHashTable *controller_record_load(void) {
    GHashTable *enabled = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GKeyFile) file = load(RECORDS, CONTROLLER_RECORD);
    g_auto(GStrv) slices = g_key_file_get_keys(file, "Enabled", NULL, NULL);

    FOREACH_STRING (slice, slices)
        g_hash_table_insert(enabled, g_strdup(slice), g_key_file_get_value(file, "Enabled", slice, NULL));
    return enabled;
}

int controller_record_save(GHashTable *enabled, char **error) {
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GPtrArray) slices = sorted_keys(enabled);

    FOREACH (const char, slice, slices)
        put_string(file, "Enabled", slice, g_hash_table_lookup(enabled, slice));
    return save(file, slices->len == 0, RECORDS, CONTROLLER_RECORD, error);
}

bool records_exist(void) {
    g_autoptr(GPtrArray) slices = slice_records_list(), disks = directory_list(DISK_RECORDS);
    return slices->len + disks->len > 0;
}

bool released_flag_is_set(void) {
    g_autofree char *then = attribute_read(RELEASED_FLAG, NULL), *now = isempty(then) ? NULL : sliced_enablement();
    return then && (!now || streq(then, now));
}

/* A NULL text removes it. */
static int set_flag(const char *path, const char *text, char **error) {
    int r = text ? file_replace(path, text, VOLATILE) : file_remove(path);
    return r < 0 ? fail(error, r, "Cannot change %s: %s", path, g_strerror(-r)) : 0;
}

int released_flag_set(bool released, char **error) {
    g_autofree char *enablement = sliced_enablement();
    return set_flag(RELEASED_FLAG, !released ? NULL : enablement ? enablement : "disabled", error);
}

int reboot_flag_set(bool pending, char **error) {
    return set_flag(REBOOT_FLAG, pending ? "" : NULL, error);
}

void reboot_flag_check(GPtrArray *findings) {
    if (file_exists(REBOOT_FLAG))
        findings_add(findings, SEVERITY_WARNING, "reboot-pending", NULL,
                     "A reboot is pending: \"slicectl migrate\" has changed the kernel command line.");
}

int records_lock(uint64_t patience_usec) {
    return file_lock(LOCK_FILE, patience_usec);
}
