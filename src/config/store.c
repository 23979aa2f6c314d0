#include "config/store.h"

#include "base/finding.h"
#include "config/section.h"
#include "defaults-text.h"

#define MAIN_FILE "/etc/sliced/sliced.conf"
#define WRITTEN_BY_API "written by \"slicectl set\" and the bus API."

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

/* sliced.conf, then the drop-ins in the order in which they apply. */
static GPtrArray *config_list_files(void) {
    g_autoptr(GHashTable) by_name = string_table_new();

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

/* Each file is a path, a negative errno or 0, and the content. */
#define FILES_TYPE ((const GVariantType *)"a(ayiay)")

static void add_file(GVariantBuilder *files, const char *path, int result, const char *bytes, size_t size) {
    g_variant_builder_add(files, "(^ayi@ay)", path, result,
                          g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, bytes, size, 1));
}

static void read_file(GVariantBuilder *files, const char *path) {
    g_autofree char *bytes = NULL, *real = rooted(path);
    size_t size = 0;
    int r = file_read(path, &bytes, &size);

    if (r != -ENOENT || g_file_test(real, G_FILE_TEST_IS_SYMLINK))
        add_file(files, path, r, bytes, size);
}

static void read_config_files(GVariantBuilder *files) {
    g_autoptr(GPtrArray) paths = config_list_files();

    /* To an unprivileged "slicectl check" a closed directory would otherwise look empty. */
    FOREACH_STRING (directory, drop_in_directories) {
        g_autofree char *real = rooted(directory);
        if (access(real, R_OK | X_OK) < 0 && errno == EACCES)
            add_file(files, directory, -EACCES, NULL, 0);
    }
    FOREACH (const char, path, paths)
        read_file(files, path);
}

GVariant *config_read_layer(Layer layer) {
    GVariantBuilder files = G_VARIANT_BUILDER_INIT(FILES_TYPE);

    if (layer == LAYER_FILE)
        read_config_files(&files);
    else
        read_file(&files, layer == LAYER_RUNTIME ? RUNTIME_FILE : PERSISTENT_FILE);
    return g_variant_ref_sink(g_variant_builder_end(&files));
}

static bool parse_files(GPtrArray *sections, GVariant *files, Layer layer, GPtrArray *findings) {
    bool good = true;

    for (size_t i = 0; i < g_variant_n_children(files); i++) {
        g_autoptr(GVariant) content = NULL;
        g_autofree char *path = NULL;
        size_t size;
        int r;

        g_variant_get_child(files, i, "(^ayi@ay)", &path, &r, &content);
        const char *bytes = g_variant_get_fixed_array(content, &size, 1);
        if (r < 0)
            findings_add(findings, REASON_CONFIG_INVALID, path, "%s: cannot be read: %s", path,
                         r == -EBADFD ? _("not a regular file") : g_strerror(-r));
        good = r >= 0 && sections_parse(sections, bytes ? bytes : "", size, path, layer, findings) && good;
    }
    return good;
}

bool config_parse_layer(Config *config, Layer layer, GVariant *files, GPtrArray *findings) {
    g_autoptr(GPtrArray) sections = sections_new();

    if (!parse_files(sections, files, layer, findings))
        return false;
    config_set_layer(config, layer, g_steal_pointer(&sections));
    return true;
}

bool config_load_layer(Config *config, Layer layer, GPtrArray *findings) {
    g_autoptr(GVariant) files = config_read_layer(layer);

    return config_parse_layer(config, layer, files, findings);
}

void config_salvage_layer(Config *config, Layer layer) {
    g_autoptr(GVariant) files = config_read_layer(layer);
    g_autoptr(GPtrArray) findings = findings_new();
    GPtrArray *sections = sections_new();

    parse_files(sections, files, layer, findings);
    config_set_layer(config, layer, sections);
}

static char *print_layer(const Config *config, Layer layer, const char *purpose) {
    g_autofree char *body = sections_print(config->layers[layer], WITH_EXPIRY);

    return g_strdup_printf("# sliced, format 1: %s\n\n%s", purpose, body);
}

char *config_print_persistent(const Config *config) {
    return print_layer(config, LAYER_PERSISTENT, WRITTEN_BY_API);
}

int config_save_runtime(const Config *config, char **error) {
    if (config->layers[LAYER_RUNTIME]->len == 0 && !file_exists(RUNTIME_FILE))
        return 0;

    g_autofree char *text = print_layer(config, LAYER_RUNTIME, WRITTEN_BY_API);
    int r = file_update(RUNTIME_FILE, text);
    return r < 0 ? fail(error, r, "Cannot write %s: %s", RUNTIME_FILE, g_strerror(-r)) : 0;
}

const char *config_last_good_file(Layer layer) {
    return layer == LAYER_FILE ? STATE_DIR "/last-good-files.conf" : STATE_DIR "/last-good-persistent.conf";
}

char *config_print_last_good(const Config *config, Layer layer) {
    return print_layer(config, layer, "a copy, used if the original is broken at start-up.");
}

bool config_load_last_good(Config *config, Layer layer) {
    GVariantBuilder builder = G_VARIANT_BUILDER_INIT(FILES_TYPE);
    g_autoptr(GPtrArray) findings = findings_new();

    read_file(&builder, config_last_good_file(layer));
    g_autoptr(GVariant) files = g_variant_ref_sink(g_variant_builder_end(&builder));
    return g_variant_n_children(files) > 0 && config_parse_layer(config, layer, files, findings);
}
