#include "control/saved-model.h"

#include "base/files.h"

#define LEARNED_DIR STATE_DIR "/learned"
#define FORMAT 1
#define GROUP "Learned"
/* Escaped, it still fits a file name. */
#define LONGEST_IDENTITY 80

static char *file_for(const Disk *disk) {
    bool stable;
    g_autoptr(Section) section = disk_own_section(disk, (Origin){0}, &stable);
    g_autofree char *name = strlen(section->name) > LONGEST_IDENTITY || *section->name == '.'
                                ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, section->name, -1)
                                : g_uri_escape_string(section->name, ":", false);
    return stable ? g_build_filename(LEARNED_DIR, name, NULL) : NULL;
}

bool saved_model_load(const Disk *disk, const CostModel *base, CostModel *ret) {
    g_autofree char *path = file_for(disk), *text = path ? attribute_read(path, NULL) : NULL;
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (!text || !g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_NONE, NULL) ||
        g_key_file_get_integer(file, GROUP, "Format", NULL) != FORMAT)
        return false;

    g_autofree char *wanted = cost_model_format(base), *found = g_key_file_get_string(file, GROUP, "Base", NULL);
    g_autofree char *capacity = g_key_file_get_string(file, GROUP, "Capacity", NULL);
    return streq(wanted, found) && capacity && cost_model_parse(capacity, ret, NULL) >= 0;
}

int saved_model_save(const Disk *disk, const CostModel *base, const CostModel *capacity) {
    g_autofree char *path = file_for(disk), *from = cost_model_format(base), *to = cost_model_format(capacity);
    g_autofree char *text = g_strdup_printf("[" GROUP "]\nFormat=%d\nBase=%s\nCapacity=%s\n", FORMAT, from, to);
    return path ? file_replace(path, text, DURABLE) : 0;
}
