#include "disk/disk.h"

#include <fnmatch.h>

#include "base/text.h"

static void solution_free(void *solution) {
    g_free(((Solution *)solution)->name);
    g_free(solution);
}

Disk *disk_new(void) {
    Disk *disk = g_new0(Disk, 1);
    disk->models = g_ptr_array_new_with_free_func(g_free);
    disk->hwdb_names = g_ptr_array_new_with_free_func(g_free);
    disk->links = g_ptr_array_new_with_free_func(g_free);
    disk->solutions = g_ptr_array_new_with_free_func(solution_free);
    return disk;
}

void disk_free(Disk *disk) {
    if (!disk)
        return;

    char *strings[] = {disk->name,   disk->node, disk->sysfs,    disk->class,          disk->firmware,
                       disk->serial, disk->wwid, disk->bus_path, disk->target_solution};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
    g_ptr_array_unref(disk->models);
    g_ptr_array_unref(disk->hwdb_names);
    g_ptr_array_unref(disk->links);
    g_ptr_array_unref(disk->solutions);
    g_free(disk);
}

const char *disk_model(const Disk *disk) {
    return disk->models->len > 0 ? disk->models->pdata[0] : "";
}

static bool same_strings(const GPtrArray *a, const GPtrArray *b) {
    FOREACH (const char, text, a)
        if (!strings_contain(b, text))
            return false;
    return a->len == b->len;
}

bool disk_equal(const Disk *a, const Disk *b) {
    return a->instance == b->instance && a->size == b->size && a->kind == b->kind && a->opted_out == b->opted_out &&
           streq(a->class, b->class) && streq(a->firmware, b->firmware) && streq(a->serial, b->serial) &&
           streq(a->wwid, b->wwid) && streq(a->bus_path, b->bus_path) && same_strings(a->models, b->models) &&
           same_strings(a->links, b->links);
}

/* udev turns blanks into underscores for some buses and pads for others. */
static char *even_out(const char *text) {
    g_auto(GStrv) words = text_split(text, " _");
    return g_strjoinv(" ", words);
}

static bool label_matches(const char *pattern, const char *label) {
    g_autofree char *even_pattern = even_out(pattern), *even_label = even_out(label);
    return fnmatch(even_pattern, even_label, FNM_NOESCAPE | FNM_CASEFOLD) == 0;
}

static bool path_matches(const char *pattern, const Disk *disk) {
    FOREACH (const char, link, disk->links)
        if (fnmatch(pattern, link, FNM_NOESCAPE) == 0)
            return true;
    FOREACH_STRING (name, STRINGS(disk->bus_path, disk->node, disk->name))
        if (fnmatch(pattern, name, FNM_NOESCAPE) == 0)
            return true;
    return false;
}

static bool setting_matches(const Setting *setting, const Disk *disk) {
    switch (setting->key) {
    case KEY_MATCH_MODEL:
        FOREACH (const char, model, disk->models)
            if (label_matches(setting->text, model))
                return true;
        return streq(setting->text, "*");
    case KEY_MATCH_FIRMWARE:
        return label_matches(setting->text, disk->firmware);
    case KEY_MATCH_SERIAL:
        return label_matches(setting->text, disk->serial);
    case KEY_MATCH_WWID:
        return label_matches(setting->text, disk->wwid);
    case KEY_MATCH_PATH:
        return path_matches(setting->text, disk);
    case KEY_MATCH_CLASS:
        return label_matches(setting->text, disk->class);
    default:
        return true;
    }
}

bool disk_matches(const Disk *disk, const Section *section) {
    FOREACH (const Setting, setting, section->settings)
        if (!setting_matches(setting, disk))
            return false;
    return true;
}

bool section_names_disk(const Section *section) {
    FOREACH (const Setting, setting, section->settings)
        if (key_is_match(setting->key) && setting->key != KEY_MATCH_CLASS && !streq(setting->text, "*"))
            return true;
    return false;
}

bool disk_is_called(const Disk *disk, const char *name) {
    return streq(name, disk->name) || streq(name, disk->node) || strings_contain(disk->links, name);
}

char *glob_escape(const char *text) {
    GString *pattern = g_string_new(NULL);
    for (; *text; text++)
        g_string_append_printf(pattern, strchr("*?[", *text) ? "[%c]" : "%c", *text);
    return g_string_free(pattern, false);
}

static void add_literal_match(Section *section, KeyId key, const char *text) {
    Setting *setting = setting_new(key, section->origin);
    setting->text = glob_escape(text);
    g_ptr_array_add(section->settings, setting);
}

/* Some clouds give every volume its model for a serial. The kernel makes a WWID of that and the volume's slot. */
static bool identity_is_generic(const Disk *disk) {
    return *disk->serial && label_matches(disk->serial, disk_model(disk)) && g_str_has_prefix(disk->wwid, "nvme.");
}

Section *disk_own_section(const Disk *disk, Origin origin, bool *ret_stable) {
    KeyId key = *disk->wwid ? KEY_MATCH_WWID : *disk->serial ? KEY_MATCH_SERIAL : KEY_MATCH_PATH;
    const char *identity = *disk->wwid       ? disk->wwid
                           : *disk->serial   ? disk->serial
                           : *disk->bus_path ? disk->bus_path
                                             : disk->node;
    /* A serial number is unique only within a model. */
    bool with_model = key == KEY_MATCH_SERIAL && *disk_model(disk);
    g_autofree char *name = g_strconcat(with_model ? disk_model(disk) : "", with_model ? " " : "", identity, NULL);

    Section *section = section_new(SECTION_DISK, name, origin);
    if (with_model)
        add_literal_match(section, KEY_MATCH_MODEL, disk_model(disk));
    add_literal_match(section, key, identity);
    if (ret_stable)
        *ret_stable = identity != disk->node && !identity_is_generic(disk);
    return section;
}

Section *disk_model_section(const Disk *disk, Origin origin) {
    g_autofree char *name = g_strconcat(disk_model(disk), *disk->firmware ? " " : "", disk->firmware, NULL);
    Section *section = section_new(SECTION_DISK, name, origin);

    add_literal_match(section, KEY_MATCH_MODEL, disk_model(disk));
    if (*disk->firmware)
        add_literal_match(section, KEY_MATCH_FIRMWARE, disk->firmware);
    return section;
}

int compare_disk_names(const void *a, const void *b) {
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    size_t x_letters = strspn(x, G_CSET_a_2_z), y_letters = strspn(y, G_CSET_a_2_z);

    if (strncmp(x, y, 2) == 0 && x_letters != y_letters)
        return x_letters < y_letters ? -1 : 1;
    return strverscmp(x, y);
}
