
#include "unit/unit-files.h"

#include "base/files.h"
#include "base/text.h"
#include "config/names.h"
#include "config/syntax.h"

#define ALIAS_DEPTH_MAX 8

const char *const unit_directories[] = {
    (GENERATOR_DIR ".early"),
    "/etc/systemd/system",
    "/etc/systemd/system.attached",
    "/run/systemd/system",
    GENERATOR_DIR,
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
    (GENERATOR_DIR ".late"),
    NULL,
};

char *unit_file_slice(const char *path) {
    g_autoptr(GPtrArray) lines = unit_file_read(path, "Service");
    return g_strdup(lines_find(lines, "Slice"));
}

char *unit_file_find(const char *name, char **ret_link) {
    FOREACH_STRING (directory, unit_directories) {
        g_autofree char *path = g_build_filename(directory, name, NULL), *real = rooted(path);
        *ret_link = g_file_read_link(real, NULL);
        if (*ret_link || file_exists(path))
            return g_steal_pointer(&path);
    }
    return NULL;
}

bool unit_is_masked(const char *unit) {
    g_autofree char *link = NULL, *path = unit_file_find(unit, &link), *bytes = NULL;
    size_t size;

    return streq(link, "/dev/null") || (path && file_read(path, &bytes, &size) >= 0 && size == 0);
}

static char *follow_aliases(const char *service) {
    char *name = g_strdup(service);

    for (unsigned depth = 0; depth < ALIAS_DEPTH_MAX; depth++) {
        g_autofree char *link = NULL, *path = unit_file_find(name, &link), *target = NULL;
        /* An instance that links to its template is no alias of it. */
        if (!link || !g_str_has_suffix(link, ".service") || service_name_parse(path_name(link), &target, NULL) < 0 ||
            streq(target, name) || service_is_template(target) != service_is_template(name))
            break;
        replace_string(&name, g_steal_pointer(&target));
    }
    return name;
}

char *service_canonical_name(const char *service) {
    g_autofree char *name = follow_aliases(service), *template = service_template(name);
    if (!template)
        return g_steal_pointer(&name);

    g_autofree char *canonical = follow_aliases(template);
    return g_strdup_printf("%.*s%s", (int)strcspn(canonical, "@"), canonical, strchr(name, '@'));
}

char *service_find_file(const char *service) {
    g_autofree char *link = NULL, *template = service_template(service);
    char *path = unit_file_find(service, &link);
    return path || !template ? path : service_find_file(template);
}

char *service_similar_name(const char *service) {
    g_autoptr(GPtrArray) stems = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *stem = g_strndup(service, strlen(service) - strlen(".service"));

    FOREACH_STRING (directory, unit_directories) {
        g_autoptr(GPtrArray) names = directory_list(directory);
        FOREACH (const char, name, names)
            if (g_str_has_suffix(name, ".service"))
                g_ptr_array_add(stems, g_strndup(name, strlen(name) - strlen(".service")));
    }

    /* It is masked, then. */
    const char *nearest = strings_contain(stems, stem) ? NULL : text_nearest(stem, stems);
    return nearest ? g_strconcat(nearest, ".service", NULL) : NULL;
}

bool unit_file_is_provided(const char *path) {
    return text_matches_any(path, STRINGS("/usr/lib/*", "/lib/*", GENERATOR_DIR "*"));
}

char *unit_file_advise(const char *path, const char *unit, const char *key) {
    if (path_is_within(path, "/sys"))
        return g_strdup_printf(_("clear that file, or start %s without that value"), unit);
    if (path_is_within(path, TRANSIENT_DIR))
        return g_strdup_printf(_("start %s without that value"), unit);
    if (unit_file_is_provided(path))
        return g_strdup_printf(_("set %s= with \"systemctl edit %s\""), key, unit);
    return g_strdup_printf(_("remove %s= from %s, and run \"systemctl daemon-reload\""), key, path);
}

static bool has_cgroup_settings(const char *name) {
    return string_in(strrchr(name, '.'),
                     STRINGS(".service", ".slice", ".scope", ".socket", ".mount", ".swap", ".conf"));
}

static void add_unit_files(GPtrArray *files, const char *directory, GHashTable *seen) {
    g_autofree char *canonical = NULL;
    /* /lib is often /usr/lib. */
    if (path_canonical(directory, &canonical) < 0 || !g_hash_table_add(seen, g_strdup(canonical)))
        return;

    g_autoptr(GPtrArray) names = directory_list(directory);
    FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(directory, name, NULL), *target = NULL;
        if (g_str_has_suffix(name, ".d"))
            add_unit_files(files, path, seen);
        else if (has_cgroup_settings(name) && path_canonical(path, &target) >= 0 &&
                 g_hash_table_add(seen, g_strdup(target)))
            g_ptr_array_add(files, g_steal_pointer(&target));
    }
}

GPtrArray *unit_files_list(void) {
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = string_set_new();

    FOREACH_STRING (directory, unit_directories)
        add_unit_files(files, directory, seen);
    FOREACH_STRING (directory, STRINGS(PERSISTENT_CONTROL_DIR, RUNTIME_CONTROL_DIR, TRANSIENT_DIR))
        add_unit_files(files, directory, seen);
    return files;
}

char *unit_file_owner(const char *path) {
    g_autofree char *directory = g_path_get_dirname(path);
    return g_str_has_suffix(directory, ".d")
               ? g_strndup(path_name(directory), strlen(path_name(directory)) - strlen(".d"))
               : g_strdup(path_name(path));
}
