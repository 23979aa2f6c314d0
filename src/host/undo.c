#include "host/undo.h"

#include "base/finding.h"

#define LOCK_FILE RUNTIME_DIR "/lock"

#define RECORD_FORMAT 1

GKeyFile *record_load(const char *directory, const char *name) {
    GKeyFile *file = g_key_file_new();
    g_autofree char *text = attribute_read(directory, name);

    if (text)
        g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_NONE, NULL);
    return file;
}

bool record_is_damaged(GKeyFile *file, const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    return !g_key_file_has_key(file, "Record", "Format", NULL) && file_exists(path);
}

int record_save(GKeyFile *file, bool empty, const char *directory, const char *name, char **error) {
    g_autofree char *path = g_build_filename(directory, name, NULL), *old = NULL;
    g_key_file_set_integer(file, "Record", "Format", RECORD_FORMAT);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);

    if (!empty && file_read(path, &old, NULL) >= 0 && streq(old, text))
        return 0;
    int r = empty ? file_remove(path) : file_replace(path, text);
    return r < 0 ? fail(error, r, "cannot write %s: %s", path, g_strerror(-r)) : 0;
}

bool record_put(GKeyFile *file, const char *group, const char *key, const char *value) {
    if (value)
        g_key_file_set_string(file, group, key, value);
    return value != NULL;
}

GPtrArray *records_list(const char *directory) {
    GPtrArray *names = directory_list(directory);

    for (unsigned i = names->len; i-- > 0;) {
        const char *ending = strrchr(names->pdata[i], '.');
        if (ending && strlen(ending) == strlen(".XXXXXX"))
            g_ptr_array_remove_index(names, i);
    }
    return names;
}

bool records_exist(void) {
    g_autoptr(GPtrArray) slices = records_list(SLICE_RECORDS), disks = records_list(DISK_RECORDS);
    return slices->len + disks->len > 0;
}

int flag_set(const char *path, const char *text, char **error) {
    int r = text ? file_replace(path, text) : file_remove(path);
    return r < 0 ? fail(error, r, "Cannot change %s: %s", path, g_strerror(-r)) : 0;
}

int reboot_flag_set(bool pending, char **error) {
    return flag_set(REBOOT_FLAG, pending ? "" : NULL, error);
}

void reboot_flag_check(GPtrArray *findings) {
    if (file_exists(REBOOT_FLAG))
        findings_add(findings, REASON_REBOOT_PENDING, NULL,
                     "A reboot is pending: \"slicectl migrate\" has changed the kernel command line.");
}

int records_lock(uint64_t patience_usec) {
    return file_lock(LOCK_FILE, patience_usec);
}
