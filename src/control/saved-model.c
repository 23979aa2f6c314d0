#include "control/saved-model.h"

#include "base/files.h"

#define LEARNED_DIR STATE_DIR "/learned"
#define FORMAT 1
#define GROUP "Learned"
/* Escaped, it still fits a file name. */
#define LONGEST_IDENTITY 80

char *saved_model_file(const Disk *disk) {
    bool stable;
    g_autoptr(Section) section = disk_own_section(disk, (Origin){0}, &stable);
    g_autofree char *name = strlen(section->name) > LONGEST_IDENTITY || *section->name == '.'
                                ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, section->name, -1)
                                : g_uri_escape_string(section->name, ":", false);
    return stable ? g_build_filename(LEARNED_DIR, name, NULL) : NULL;
}

GVariant *saved_models_read(GVariant *unused) {
    GVariantBuilder files = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayay)"));
    g_autoptr(GPtrArray) names = directory_list(LEARNED_DIR);

    FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(LEARNED_DIR, name, NULL), *text = attribute_read(path, NULL);
        if (text)
            g_variant_builder_add(&files, "(^ay^ay)", path, text);
    }
    return g_variant_builder_end(&files);
}

GHashTable *saved_models_new(GVariant *files) {
    GHashTable *models = string_table_new();

    for (size_t i = 0; i < g_variant_n_children(files); i++) {
        char *path, *text;
        g_variant_get_child(files, i, "(^ay^ay)", &path, &text);
        g_hash_table_insert(models, path, text);
    }
    return models;
}

bool saved_models_find(GHashTable *models, const Disk *disk, const CostModel *base, CostModel *ret) {
    g_autofree char *path = saved_model_file(disk);
    const char *text = path ? g_hash_table_lookup(models, path) : NULL;
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (!text || !g_key_file_load_from_data(file, text, strlen(text), G_KEY_FILE_NONE, NULL) ||
        g_key_file_get_integer(file, GROUP, "Format", NULL) != FORMAT)
        return false;

    g_autofree char *wanted = cost_model_format(base), *found = g_key_file_get_string(file, GROUP, "Base", NULL);
    g_autofree char *capacity = g_key_file_get_string(file, GROUP, "Capacity", NULL);
    return streq(wanted, found) && capacity && cost_model_parse(capacity, ret, NULL) >= 0;
}

const char *saved_models_put(GHashTable *models, const char *path, const CostModel *base, const CostModel *capacity) {
    g_autofree char *from = cost_model_format(base), *to = cost_model_format(capacity);
    char *text = g_strdup_printf("[" GROUP "]\nFormat=%d\nBase=%s\nCapacity=%s\n", FORMAT, from, to);

    g_hash_table_insert(models, g_strdup(path), text);
    return text;
}
