#include "config/store.h"

#include "base/finding.h"
#include "config/section.h"
#include "defaults-text.h"

#define MAIN_FILE "/etc/sliced/sliced.conf"

Config *config_new(void) {
    Config *config = g_new(Config, 1);
    for (Layer layer = 0; layer < N_LAYERS; layer++)
        config->layers[layer] = sections_new();

    g_autoptr(GPtrArray) findings = findings_new();
    if (!sections_parse(config->layers[LAYER_DEFAULT], defaults_text, strlen(defaults_text), "defaults", LAYER_DEFAULT,
                        findings))
        g_error("%s", findings_first_error(findings)->message);
    return config;
}

Config *config_copy(const Config *config) {
    Config *copy = g_new(Config, 1);
    for (Layer layer = 0; layer < N_LAYERS; layer++)
        copy->layers[layer] = g_ptr_array_ref(config->layers[layer]);
    return copy;
}

void config_free(Config *config) {
    for (Layer layer = 0; config && layer < N_LAYERS; layer++)
        g_ptr_array_unref(config->layers[layer]);
    g_free(config);
}

void config_set_layer(Config *config, Layer layer, GPtrArray *sections) {
    g_ptr_array_unref(config->layers[layer]);
    config->layers[layer] = sections;
}

static const char *const drop_in_directories[] = {"/usr/lib/sliced/sliced.conf.d", "/run/sliced/sliced.conf.d",
                                                  "/etc/sliced/sliced.conf.d", NULL};

GPtrArray *config_list_files(void) {
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);

    /* A later directory takes over a name; an empty file or a link to /dev/null thereby masks it. */
    FOREACH_STRING (directory, drop_in_directories) {
        g_autoptr(GPtrArray) names = directory_list(directory);
        FOREACH (const char, name, names)
            if (g_str_has_suffix(name, ".conf"))
                g_hash_table_insert(by_name, g_strdup(name), g_build_filename(directory, name, NULL));
    }

    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = sorted_keys(by_name);
    g_ptr_array_add(files, g_strdup(MAIN_FILE));
    FOREACH (const char, name, names)
        g_ptr_array_add(files, g_strdup(g_hash_table_lookup(by_name, name)));
    return files;
}

static bool parse_file(GPtrArray *sections, const char *path, Layer layer, GPtrArray *findings) {
    g_autofree char *bytes = NULL, *real = rooted(path);
    size_t size;

    int r = file_read(path, &bytes, &size);
    if (r == -ENOENT && !g_file_test(real, G_FILE_TEST_IS_SYMLINK))
        return true;
    if (r < 0) {
        findings_add(findings, SEVERITY_ERROR, "config-invalid", path, "%s: cannot be read: %s", path,
                     r == -EBADFD ? _("not a regular file") : g_strerror(-r));
        return false;
    }
    return sections_parse(sections, bytes, size, path, layer, findings);
}

/* To an unprivileged "slicectl check" a closed directory would otherwise look empty. */
static bool drop_ins_are_listable(GPtrArray *findings) {
    FOREACH_STRING (directory, drop_in_directories) {
        g_autofree char *real = rooted(directory);
        if (access(real, R_OK | X_OK) < 0 && errno == EACCES) {
            findings_add(findings, SEVERITY_ERROR, "config-invalid", directory, "%s: cannot be read: %s", directory,
                         g_strerror(EACCES));
            return false;
        }
    }
    return true;
}

static const char *api_file(Layer layer) {
    return layer == LAYER_RUNTIME ? RUNTIME_FILE : PERSISTENT_FILE;
}

static bool parse_layer(GPtrArray *sections, Layer layer, GPtrArray *findings) {
    if (layer != LAYER_FILE)
        return parse_file(sections, api_file(layer), layer, findings);

    g_autoptr(GPtrArray) files = config_list_files();
    bool good = drop_ins_are_listable(findings);
    FOREACH (const char, file, files)
        good = parse_file(sections, file, layer, findings) && good;
    return good;
}

bool config_load_layer(Config *config, Layer layer, GPtrArray *findings) {
    g_autoptr(GPtrArray) sections = sections_new();

    if (!parse_layer(sections, layer, findings))
        return false;
    config_set_layer(config, layer, g_steal_pointer(&sections));
    return true;
}

void config_salvage_layer(Config *config, Layer layer) {
    g_autoptr(GPtrArray) findings = findings_new();
    GPtrArray *sections = sections_new();

    parse_layer(sections, layer, findings);
    config_set_layer(config, layer, sections);
}

static int save_sections(const GPtrArray *sections, const char *path, const char *purpose, Durability durability) {
    g_autofree char *body = sections_print(sections, WITH_EXPIRY), *old = NULL;
    g_autofree char *text = g_strdup_printf("# sliced, format 1: %s\n\n%s", purpose, body);

    if (strlen(text) > FILE_SIZE_MAX)
        return -EFBIG;
    return file_read(path, &old, NULL) >= 0 && streq(old, text) ? 0 : file_replace(path, text, durability);
}

int config_save_layer(const Config *config, Layer layer, char **error) {
    if (config->layers[layer]->len == 0 && !file_exists(api_file(layer)))
        return 0;

    int r = save_sections(config->layers[layer], api_file(layer), "written by \"slicectl set\" and the bus API.",
                          layer == LAYER_RUNTIME ? VOLATILE : DURABLE);
    return r < 0 ? fail(error, r, "Cannot write %s: %s", api_file(layer), g_strerror(-r)) : 0;
}

static const char *last_good_file(Layer layer) {
    return layer == LAYER_FILE ? STATE_DIR "/last-good-files.conf" : STATE_DIR "/last-good-persistent.conf";
}

int config_save_last_good(const Config *config, Layer layer) {
    return save_sections(config->layers[layer], last_good_file(layer),
                         "a copy, used if the original is broken at start-up.", DURABLE);
}

bool config_load_last_good(Config *config, Layer layer) {
    g_autoptr(GPtrArray) findings = findings_new(), sections = sections_new();

    if (!file_exists(last_good_file(layer)) || !parse_file(sections, last_good_file(layer), layer, findings))
        return false;
    config_set_layer(config, layer, g_steal_pointer(&sections));
    return true;
}
