#include "monitor/incident-log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/dict.h"
#include "base/text.h"
#include "monitor/incident.h"

#define OLDER ".old"
#define LARGEST_FILE (2 << 20)
/* The names of processes are not for everyone. */
#define MODE 0600

char *incident_log_line(GVariant *incident) {
    g_autofree char *text = g_variant_print(incident, false);

    return g_strdup_printf("%" PRIu64 " %s\n", dict_number(incident, "id"), text);
}

static void fill_in(GVariant **incident, const char *key, GVariant *value) {
    g_autoptr(GVariant) without = *incident;

    *incident = incident_with(without, key, value);
}

static GVariant *parse_line(const char *text) {
    g_autoptr(GVariant) incident =
        *text && text_is_printable(text) ? g_variant_parse(G_VARIANT_TYPE_VARDICT, text, NULL, NULL, NULL) : NULL;

    if (!incident || dict_number(incident, "start") == 0)
        return NULL;
    if (dict_number(incident, "end") == 0)
        fill_in(&incident, "end",
                g_variant_new_uint64(dict_number(incident, "start") + dict_number(incident, "duration-usec")));
    /* In a line without an outcome, the figures of a kill are those of the action before it. */
    if (!g_variant_lookup(incident, "outcome", "&s", NULL))
        fill_in(&incident, "outcome",
                g_variant_new_string(streq(dict_string(incident, "action"), "killed") ? "unclear"
                                                                                      : incident_outcome(incident)));
    return g_steal_pointer(&incident);
}

/* Backwards, so that only the line that counts is parsed. */
static void load_file(const char *path, GHashTable *seen, GPtrArray *incidents) {
    g_autofree char *bytes = NULL;
    size_t size = 0;

    if (file_read(path, &bytes, &size) < 0)
        return;
    for (size_t end = size; end > 0 && incidents->len < INCIDENTS_MAX;) {
        const char *before = memrchr(bytes, '\n', end);
        size_t start = before ? (size_t)(before - bytes) + 1 : 0;
        g_autofree char *line = g_strndup(bytes + start, end - start), *id = g_strndup(line, strcspn(line, " "));

        GVariant *incident = g_hash_table_contains(seen, id) ? NULL : parse_line(line + strlen(id));
        if (incident) {
            string_set_add(seen, id);
            g_ptr_array_add(incidents, incident);
        }
        end = start - (start > 0);
    }
}

static int compare_ids(const void *a, const void *b) {
    uint64_t x = dict_number(*(GVariant *const *)a, "id"), y = dict_number(*(GVariant *const *)b, "id");

    return (x > y) - (x < y);
}

static GPtrArray *load_files(const char *const *paths) {
    g_autoptr(GHashTable) seen = string_set_new();
    GPtrArray *incidents = dict_list_new();

    FOREACH_STRING (path, paths)
        load_file(path, seen, incidents);
    g_ptr_array_sort(incidents, compare_ids);
    return incidents;
}

GPtrArray *incident_log_load(void) {
    return load_files(STRINGS(INCIDENT_LEFTOVERS, INCIDENT_LOG, INCIDENT_LOG OLDER));
}

/* Only the lines that count go into the older file, so one incident that changes all the time pushes out no other. */
static int condense(const char *path) {
    g_autofree char *older = g_strconcat(path, OLDER, NULL), *real = rooted(older);
    g_autoptr(GPtrArray) incidents = load_files(STRINGS(path, older));
    g_autoptr(GString) text = g_string_new(NULL);

    FOREACH (GVariant, incident, incidents) {
        g_autofree char *line = incident_log_line(incident);
        g_string_append(text, line);
    }
    if (!g_file_set_contents_full(real, text->str, (gssize)text->len, G_FILE_SET_CONTENTS_CONSISTENT, MODE, NULL))
        return -EIO;
    return file_remove(path);
}

int incident_log_append(const char *path, const char *lines) {
    g_autofree char *real = rooted(path), *directory = g_path_get_dirname(real);
    /* A line that a full disk or a crash has cut short must not spoil the next. */
    g_autofree char *text = g_strconcat("\n", lines, NULL);
    size_t size = strlen(text);
    struct stat status;

    int r = stat(real, &status) == 0 && (size_t)status.st_size + size > LARGEST_FILE ? condense(path) : 0;
    if (r < 0)
        return r;
    g_mkdir_with_parents(directory, 0755);

    auto_close int fd = open(real, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, MODE);
    ssize_t written = fd < 0 ? -1 : write(fd, text, size);
    return written < 0 ? negative_errno() : (size_t)written < size ? -ENOSPC : 0;
}
