#include "host/mount-points.h"

#include "base/files.h"
#include "base/text.h"
#include "config/syntax.h"

/* A line for each path: the path, a tab and its mount point. */
#define RECORD RUNTIME_DIR "/record/mount-points"
#define ADMINISTRATORS_UNITS "/etc/systemd/system"

static GHashTable *load_record(void) {
    GHashTable *record = string_table_new();
    g_autofree char *text = attribute_read(RECORD, NULL);
    g_auto(GStrv) lines = text_split(text, "\n");

    FOREACH_STRING (line, lines) {
        const char *tab = strchr(line, '\t');
        if (tab)
            g_hash_table_insert(record, g_strndup(line, (size_t)(tab - line)), g_strdup(tab + 1));
    }
    return record;
}

static void save_record(GHashTable *record) {
    g_autoptr(GPtrArray) paths = sorted_keys(record);
    g_autoptr(GString) text = g_string_new(NULL);

    FOREACH (const char, path, paths)
        g_string_append_printf(text, "%s\t%s\n", path, (const char *)g_hash_table_lookup(record, path));
    if (text->len > 0)
        file_replace(RECORD, text->str);
    else
        file_remove(RECORD);
}

void mount_point_record(const char *path, const char *mount_point) {
    g_autoptr(GHashTable) record = load_record();

    if (streq(g_hash_table_lookup(record, path), mount_point))
        return;
    g_hash_table_insert(record, g_strdup(path), g_strdup(mount_point));
    save_record(record);
}

static gboolean is_not_among(void *path, void *mount_point, void *paths) {
    return !g_hash_table_contains(paths, path);
}

void mount_points_keep_only(GHashTable *paths) {
    g_autoptr(GHashTable) record = load_record();

    if (g_hash_table_foreach_remove(record, is_not_among, paths) > 0)
        save_record(record);
}

static GPtrArray *list_known(const char *path) {
    GPtrArray *known = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) record = load_record();
    g_autoptr(MountTable) fstab = mounts_load_from("/etc/fstab");
    g_autoptr(GPtrArray) units = directory_list(ADMINISTRATORS_UNITS);

    if (g_hash_table_contains(record, path))
        g_ptr_array_add(known, g_strdup(g_hash_table_lookup(record, path)));
    FOREACH (const Mount, mount, fstab->mounts)
        g_ptr_array_add(known, g_strdup(mount->target));
    FOREACH (const char, unit, units) {
        g_autofree char *file = g_build_filename(ADMINISTRATORS_UNITS, unit, NULL);
        g_autoptr(GPtrArray) lines = g_str_has_suffix(unit, ".mount") ? unit_file_read(file, "Mount") : NULL;
        FOREACH (const Line, line, lines)
            if (streq(line->name, "Where"))
                g_ptr_array_add(known, g_strdup(line->value));
    }
    return known;
}

char *mount_point_awaited(MountTable *table, const char *path) {
    g_autoptr(GPtrArray) known = list_known(path);
    g_autofree char *canonical = NULL;
    const char *place = path_canonical(path, &canonical) < 0 ? path : canonical;
    const Mount *holder = mounts_find(table, place);

    /* The candidates are not looked at, since any of them may be a dead mount. */
    FOREACH (const char, candidate, holder ? known : NULL) {
        g_autofree char *point = *candidate == '/' ? g_canonicalize_filename(candidate, "/") : NULL;
        if (point && path_is_within(place, point) && !path_is_within(holder->target, point))
            return g_steal_pointer(&point);
    }
    return NULL;
}
