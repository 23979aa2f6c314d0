#include "host/cgroup-tree.h"

#include <dirent.h>
#include <math.h>

#include "base/files.h"
#include "base/text.h"
#include "config/names.h"
#include "config/target.h"

GPtrArray *cgroup_children(const char *directory) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *real = rooted(directory);
    DIR *listing = opendir(real);
    if (!listing)
        return names;

    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_type == DT_DIR && entry->d_name[0] != '.')
            g_ptr_array_add(names, g_strdup(entry->d_name));
    closedir(listing);
    g_ptr_array_sort(names, compare_strings);
    return names;
}

static void add_children(GPtrArray *cgroups, const char *root, const char *parent) {
    g_autofree char *directory = g_strconcat(root, parent, NULL);
    g_autoptr(GPtrArray) names = cgroup_children(directory);

    FOREACH (const char, name, names)
        g_ptr_array_add(cgroups, g_strconcat(parent, "/", name, NULL));
}

GPtrArray *cgroup_list(const char *root) {
    GPtrArray *cgroups = g_ptr_array_new_with_free_func(g_free);

    if (root)
        add_children(cgroups, root, "");
    /* The list grows while it is walked. */
    FOREACH (const char, cgroup, cgroups)
        add_children(cgroups, root, cgroup);
    return cgroups;
}

GPtrArray *cgroup_lineage(const char *cgroup) {
    GPtrArray *lineage = g_ptr_array_new_with_free_func(g_free);

    for (size_t length = 2; length <= strlen(cgroup); length++)
        if (cgroup[length] == '/' || cgroup[length] == '\0')
            g_ptr_array_add(lineage, g_strndup(cgroup, length));
    return lineage;
}

bool cgroup_is_populated(const char *directory) {
    g_autofree char *events = attribute_read(directory, "cgroup.events");
    uint64_t populated;
    if (text_find_number(events, "populated", &populated))
        return populated != 0;

    /* v1 has no such summary. */
    g_autofree char *processes = attribute_read(directory, "cgroup.procs");
    g_autoptr(GPtrArray) children = cgroup_children(directory);
    FOREACH (const char, child, children) {
        g_autofree char *below = g_build_filename(directory, child, NULL);
        if (cgroup_is_populated(below))
            return true;
    }
    return !isempty(processes);
}

static bool visit_listed(const char *directory, const char *file, bool (*visit)(pid_t id, void *data), void *data) {
    g_autofree char *list = attribute_read(directory, file);
    g_auto(GStrv) threads = text_split(list, "\n");

    FOREACH_STRING (thread, threads) {
        /* A thread of another PID namespace is listed as 0, which would mean ourselves. */
        pid_t id = (pid_t)strtol(thread, NULL, 10);
        if (id > 0 && !visit(id, data))
            return false;
    }

    g_autoptr(GPtrArray) children = cgroup_children(directory);
    FOREACH (const char, child, children) {
        g_autofree char *below = g_build_filename(directory, child, NULL);
        if (!visit_listed(below, file, visit, data))
            return false;
    }
    return true;
}

bool cgroup_visit_threads(const char *directory, bool (*visit)(pid_t thread, void *data), void *data) {
    return visit_listed(directory, "cgroup.threads", visit, data);
}

bool cgroup_visit_processes(const char *directory, bool (*visit)(pid_t process, void *data), void *data) {
    return visit_listed(directory, "cgroup.procs", visit, data);
}

static bool add_run_delay(pid_t thread, void *sum) {
    g_autofree char *path = g_strdup_printf("/proc/%d/schedstat", thread), *text = attribute_read(path, NULL);
    const char *second = text ? strchr(text, ' ') : NULL;

    *(uint64_t *)sum += second ? g_ascii_strtoull(second, NULL, 10) / 1000 : 0;
    return true;
}

uint64_t cgroup_run_delay(const char *directory) {
    uint64_t sum = 0;

    cgroup_visit_threads(directory, add_run_delay, &sum);
    return sum;
}

static bool read_age(pid_t process, void *age) {
    /* Counted from the field after the name, which may hold anything. */
    const unsigned start_field = 19;
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", process), *text = attribute_read(path, NULL);
    g_auto(GStrv) fields = text_split(text ? strrchr(text, ')') : NULL, ") ");

    if (g_strv_length(fields) <= start_field)
        return true;
    *(double *)age = (double)now_boottime() / USEC_PER_SEC -
                     g_ascii_strtod(fields[start_field], NULL) / (double)sysconf(_SC_CLK_TCK);
    return false;
}

double cgroup_age(const char *directory) {
    double age = INFINITY;

    cgroup_visit_processes(directory, read_age, &age);
    return age;
}

uint64_t cgroup_memory_use(const char *directory) {
    return attribute_number(directory, "memory.current", 0) + attribute_number(directory, "memory.swap.current", 0);
}

char *cgroup_follow_memory(const char *root, const char *cgroup) {
    g_autofree char *directory = g_strconcat(root, cgroup, NULL);
    g_autoptr(GPtrArray) names = cgroup_children(directory);
    uint64_t half = names->len > 0 ? cgroup_memory_use(directory) / 2 : 0;

    FOREACH (const char, name, names) {
        g_autofree char *child = g_strconcat(cgroup, "/", name, NULL), *below = g_strconcat(root, child, NULL);
        if (cgroup_memory_use(below) > half)
            return cgroup_follow_memory(root, child);
    }
    return g_strdup(cgroup);
}

const char *cgroup_unit(const char *cgroup) {
    const char *name = path_name(cgroup);

    return unit_is_lxc(cgroup) ? cgroup : name + (*name == '_');
}

bool cgroup_holds_units(const char *cgroup) {
    return !*cgroup || g_str_has_suffix(cgroup, ".slice") || unit_is_lxc_parent(cgroup);
}

bool cgroup_is_system_unit(const char *cgroup) {
    g_auto(GStrv) names = text_split(cgroup, "/");

    for (size_t i = 0; names[i]; i++)
        if (!g_str_has_suffix(names[i], ".slice"))
            return !names[i + 1] && strchr(names[i], '.') && !unit_is_lxc(cgroup);
    return true;
}

char *cgroup_of_process(const char *pid) {
    g_autofree char *directory = g_build_filename("/proc", pid, NULL), *text = attribute_read(directory, "cgroup");
    g_auto(GStrv) lines = text_split(text, "\n");

    /* A legacy host lists "0::/" too, once anything has mounted v2. */
    FOREACH_STRING (marker, STRINGS(":name=systemd:", "::"))
        FOREACH_STRING (line, lines) {
            const char *rest = line + strspn(line, G_CSET_DIGITS);
            if (g_str_has_prefix(rest, marker))
                return g_strdup(rest + strlen(marker));
        }
    return NULL;
}

char *place_parent(const char *place) {
    if (*place != '/')
        return target_is_slice(place) ? slice_parent(place) : g_strdup(ROOT_SLICE);

    g_autofree char *above = g_path_get_dirname(place);
    return g_strdup(streq(above, "/") ? ROOT_SLICE : cgroup_unit(above));
}

static bool find_slice(const char *root, const char *slice, char **ret_directory) {
    g_autofree char *parent = slice_parent(slice), *above = NULL;
    if (!parent) {
        *ret_directory = g_strdup(root);
        return true;
    }

    bool exists = find_slice(root, parent, &above);
    *ret_directory = g_strconcat(above, "/", slice, NULL);
    if (!exists || file_exists(*ret_directory))
        return exists;

    /* systemd escapes names that could be a kernel's file, such as io.slice. */
    g_autofree char *escaped = g_strconcat(above, "/_", slice, NULL);
    if (!file_exists(escaped))
        return false;
    replace_string(ret_directory, g_steal_pointer(&escaped));
    return true;
}

bool cgroup_find(const char *root, const char *place, char **ret_directory) {
    if (*place != '/' && target_is_slice(place))
        return find_slice(root, place, ret_directory);
    *ret_directory = g_build_filename(root, place, NULL);
    return *place == '/' && file_exists(*ret_directory);
}

uint64_t cgroup_parse_limit(const char *text) {
    uint64_t number = g_ascii_strtoull(text, NULL, 10);
    return g_str_has_prefix(text, "max") || number > INT64_MAX / 2 ? UNLIMITED : number;
}

uint64_t cgroup_read_limit(const char *directory, const char *file, uint64_t otherwise) {
    g_autofree char *text = attribute_read(directory, file);
    return text ? cgroup_parse_limit(text) : otherwise;
}

uint64_t cgroup_read_pinned_memory(const char *directory, const char *file, const char *prefix) {
    g_autofree char *stat = attribute_read(directory, "memory.stat");
    uint64_t use = cgroup_read_limit(directory, file, 0), cached = 0, dirty = 0;

    FOREACH_STRING (name, STRINGS("active_file", "inactive_file", "slab_reclaimable", "file_dirty", "file_writeback",
                                  "dirty", "writeback")) {
        g_autofree char *counter = g_strconcat(prefix, name, NULL);
        uint64_t bytes = 0;
        text_find_number(stat, counter, &bytes);
        *(strstr(name, "dirty") || strstr(name, "writeback") ? &dirty : &cached) += bytes;
    }
    return use - MIN(use, cached - MIN(cached, dirty));
}
