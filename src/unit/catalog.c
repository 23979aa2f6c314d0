#include "unit/catalog.h"

#include "base/text.h"
#include "config/names.h"
#include "config/section.h"
#include "config/target.h"
#include "loop/worker.h"
#include "unit/enablement.h"
#include "unit/unit-files.h"

static void service_file_free(void *data) {
    ServiceFile *file = data;

    g_free(file->name);
    g_free(file->path);
    g_free(file->slice);
    g_free(file->similar);
    g_free(file);
}

Catalog *catalog_new(void) {
    Catalog *catalog = g_new(Catalog, 1);

    *catalog = (Catalog){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, service_file_free), NULL, g_strdup(""),
                         g_strdup("")};
    return catalog;
}

void catalog_free(Catalog *catalog) {
    g_hash_table_unref(catalog->services);
    g_free(catalog->enablement);
    g_free(catalog->self_placed);
    g_free(catalog->masked_slices);
    g_free(catalog);
}

bool target_is_service(const char *target) {
    return target_kind(target) == TARGET_UNIT && unit_type_of(target) == UNIT_SERVICE && !target_is_glob(target);
}

void sections_list_services(const GPtrArray *sections, GHashTable *names) {
    FOREACH (const Section, section, sections)
        if (section->type == SECTION_TARGET && target_is_service(section->name))
            string_set_add(names, section->name);
    FOREACH (const Section, section, sections)
        FOREACH (const Setting, setting, section->settings)
            if (setting->key == KEY_UNITS && !setting->unset)
                string_set_add(names, setting->item);
}

void config_list_services(const Config *config, GHashTable *names) {
    for (Layer layer = 0; layer < N_LAYERS; layer++)
        sections_list_services(config->layers[layer], names);
}

static GVariant *pack_set(GHashTable *set) {
    g_autoptr(GPtrArray) names = set ? sorted_keys(set) : g_ptr_array_new();

    return g_variant_new_strv((const char *const *)names->pdata, names->len);
}

GVariant *catalog_order(GHashTable *names, GHashTable *typed) {
    return g_variant_new("(@as@as)", pack_set(names), pack_set(typed));
}

typedef struct Reading {
    GHashTable *present; /* every name in the unit directories, which spares looking for the others */
    GHashTable *done;
    GVariantBuilder files;
} Reading;

static void read_service(Reading *reading, const char *service, bool typed) {
    if (!string_set_add(reading->done, service))
        return;

    g_autofree char *template = service_template(service);
    bool present = g_hash_table_contains(reading->present, service) ||
                   (template && g_hash_table_contains(reading->present, template));
    g_autofree char *name = present ? service_canonical_name(service) : g_strdup(service);
    g_autofree char *path = present ? service_find_file(service) : NULL;
    g_autofree char *slice = path ? unit_file_slice(path) : NULL;
    g_autofree char *similar = typed && !path ? service_similar_name(service) : NULL;

    if (path || similar || !streq(name, service))
        g_variant_builder_add(&reading->files, "(s@*)", service, texts_pack((char *[]){name, path, slice, similar}, 4));
    read_service(reading, name, typed);
    if (template)
        read_service(reading, template, false);
}

/* A mask on the kernel's command line gets its link from a generator, which runs beside ours. */
static char *list_masked_slices(GHashTable *present) {
    static const char option[] = "systemd.mask=";
    g_autofree char *command_line = attribute_read("/proc", "cmdline");
    g_auto(GStrv) arguments = text_split(command_line, " \t\n");
    g_autoptr(GPtrArray) masked = g_ptr_array_new();

    FOREACH_VALUE (char, name, present)
        if (g_str_has_suffix(name, ".slice") && unit_is_masked(name))
            g_ptr_array_add(masked, name);
    FOREACH_STRING (argument, arguments)
        if (g_str_has_prefix(argument, option))
            g_ptr_array_add(masked, (char *)argument + strlen(option));
    return text_join(masked, "\n");
}

GVariant *catalog_run(GVariant *order) {
    g_autoptr(GHashTable) present = string_set_new(), done = string_set_new();
    Reading reading = {present, done, G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(samay)"))};
    g_autofree char *enablement = sliced_enablement(), *self_placed = attribute_read(SELF_PLACED_FILE, NULL);
    g_auto(GStrv) names = NULL, typed = NULL;

    FOREACH_STRING (directory, unit_directories) {
        g_autoptr(GPtrArray) entries = directory_list(directory);
        FOREACH (const char, entry, entries)
            string_set_add(present, entry);
    }

    g_autofree char *masked_slices = list_masked_slices(present);
    g_variant_get(order, "(^as^as)", &names, &typed);
    FOREACH_STRING (name, typed)
        read_service(&reading, name, true);
    FOREACH_STRING (name, names)
        read_service(&reading, name, false);
    return g_variant_new("(a(samay)@*)", &reading.files,
                         texts_pack((char *[]){enablement, self_placed ? self_placed : "", masked_slices}, 3));
}

void catalog_fill(Catalog *catalog, GVariant *result) {
    g_autoptr(GVariant) files = NULL, rest = NULL;

    g_variant_get(result, "(@*@*)", &files, &rest);
    replace_string(&catalog->enablement, texts_unpack(rest, 0));
    replace_string(&catalog->self_placed, texts_unpack(rest, 1));
    replace_string(&catalog->masked_slices, texts_unpack(rest, 2));

    g_hash_table_remove_all(catalog->services);
    for (size_t i = 0; i < g_variant_n_children(files); i++) {
        g_autoptr(GVariant) texts = NULL;
        char *service;

        g_variant_get_child(files, i, "(s@*)", &service, &texts);
        ServiceFile file = {texts_unpack(texts, 0), texts_unpack(texts, 1), texts_unpack(texts, 2),
                            texts_unpack(texts, 3)};
        g_hash_table_insert(catalog->services, service, g_memdup2(&file, sizeof file));
    }
}

Catalog *catalog_read(GHashTable *names) {
    g_autoptr(GVariant) order = g_variant_ref_sink(catalog_order(names, NULL));
    g_autoptr(GVariant) result = g_variant_ref_sink(catalog_run(order));
    Catalog *catalog = catalog_new();

    catalog_fill(catalog, result);
    return catalog;
}

const ServiceFile *catalog_find(const Catalog *catalog, const char *service) {
    static const ServiceFile missing = {0};
    const ServiceFile *file = g_hash_table_lookup(catalog->services, service);

    return file ? file : &missing;
}

const char *catalog_name(const Catalog *catalog, const char *service) {
    const char *name = catalog_find(catalog, service)->name;

    return name ? name : service;
}
