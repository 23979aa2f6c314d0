#include "monitor/incident-log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "monitor/incident-line.h"

#define LARGEST_FILE (2 << 20)
/* Far more than an incident needs. */
#define LONGEST_LINE ((size_t)64 << 10)
#define BLOCK_SIZE 4096
/* The names of processes are not for everyone. */
#define MODE 0600

typedef struct Reader {
    int fd;
    GArray *parts; /* of LinePart */
    GString *line; /* so far */
    bool damaged;
    int error;
} Reader;

static void end_line(Reader *reader, uint64_t end) {
    if (!incident_line_split(reader->line->str, end - reader->line->len, reader->parts))
        reader->damaged = true;
    g_string_truncate(reader->line, 0);
}

/* A crash can leave NULs in the place of any bytes, so they end a line too. */
static void scan_block(Reader *reader, const char *block, size_t size, uint64_t offset) {
    for (size_t at = 0; at < size; at++) {
        size_t length = block[at] ? strcspn(block + at, "\n") : 0;

        if (length > 0)
            g_string_append_len(reader->line, block + at, (gssize)length);
        at += length;
        if (at < size && reader->line->len > 0)
            end_line(reader, offset + at);
        if (at < size && block[at] == '\0')
            reader->damaged = true;
    }
    /* An incident may still follow at the end of all this. */
    if (reader->line->len > 2 * LONGEST_LINE) {
        g_string_erase(reader->line, 0, (gssize)LONGEST_LINE);
        reader->damaged = true;
    }
}

/* It goes on after a bad block, and jumps over holes, which can be of any size. */
static void scan_file(Reader *reader, off_t size) {
    char block[BLOCK_SIZE + 1];
    off_t offset = 0;

    while (offset < size) {
        ssize_t count = pread(reader->fd, block, BLOCK_SIZE, offset);
        if (count == 0)
            break;
        if (count < 0) {
            reader->error = negative_errno();
            end_line(reader, (uint64_t)offset);
            offset += BLOCK_SIZE;
            continue;
        }
        block[count] = '\0';
        scan_block(reader, block, (size_t)count, (uint64_t)offset);
        offset += count;
        if (block[count - 1] == '\0') {
            off_t data = lseek(reader->fd, offset, SEEK_DATA);
            offset = data >= 0 ? data : errno == ENXIO ? size : offset;
        }
    }
    end_line(reader, (uint64_t)offset);
}

/* Backwards, so that only the line that counts is parsed. A number is given out again if its file could not be read,
 * so an incident is known by its start too. */
static void parse_parts(Reader *reader, GHashTable *seen, GPtrArray *incidents) {
    for (unsigned i = reader->parts->len; i-- > 0 && incidents->len < INCIDENTS_MAX;) {
        const LinePart *part = &g_array_index(reader->parts, LinePart, i);
        g_autofree char *key = g_strdup_printf("%" PRIu64 " %" PRIu64, part->id, part->start);
        if (g_hash_table_contains(seen, key))
            continue;

        g_autofree char *text = g_malloc0(part->length + 1);
        if (pread(reader->fd, text, part->length, (off_t)part->offset) < 0)
            reader->error = negative_errno();

        GVariant *incident = incident_line_parse(text);
        if (incident) {
            string_set_add(seen, key);
            g_ptr_array_add(incidents, incident);
        } else
            reader->damaged = true;
    }
}

static void load_file(const char *path, GHashTable *seen, GPtrArray *incidents, GPtrArray *findings) {
    g_autofree char *real = rooted(path);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(LinePart));
    g_autoptr(GString) line = g_string_new(NULL);
    auto_close int fd = open(real, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    Reader reader = {fd, parts, line};
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        reader.error = errno == ENOENT ? 0 : negative_errno();
    else if (S_ISREG(status.st_mode))
        scan_file(&reader, status.st_size);
    else if (!S_ISCHR(status.st_mode)) /* a link to /dev/null keeps nothing on purpose */
        reader.error = S_ISDIR(status.st_mode) ? -EISDIR : -EBADFD;
    parse_parts(&reader, seen, incidents);

    if (reader.error < 0)
        findings_add(findings, REASON_INCIDENTS_UNREADABLE, path,
                     "Cannot read %s, so incidents may be missing: %s. Repair or remove it, and restart sliced.", path,
                     g_strerror(-reader.error));
    else if (reader.damaged)
        findings_add(findings, REASON_INCIDENTS_DAMAGED, path,
                     "Parts of %s were damaged, so incidents may be missing. sliced keeps all that is intact.", path);
}

static int compare_ids(const void *a, const void *b) {
    uint64_t x = dict_number(*(GVariant *const *)a, "id"), y = dict_number(*(GVariant *const *)b, "id");

    return (x > y) - (x < y);
}

GPtrArray *incident_log_load(const char *const *paths, GPtrArray *findings) {
    g_autoptr(GHashTable) seen = string_set_new();
    GPtrArray *incidents = dict_list_new();

    FOREACH_STRING (path, paths)
        load_file(path, seen, incidents, findings);
    g_ptr_array_sort(incidents, compare_ids);
    return incidents;
}

/* Only the lines that count go into the older file, so one incident that changes all the time pushes out no other. */
int incident_log_condense(const char *path) {
    g_autofree char *older = g_strconcat(path, OLDER_SUFFIX, NULL), *real = rooted(older);
    g_autoptr(GPtrArray) findings = findings_new(), incidents = incident_log_load(STRINGS(path, older), findings);
    g_autoptr(GString) text = g_string_new(NULL);

    /* What cannot be read now may be valid. */
    FOREACH (const Finding, finding, findings)
        if (finding->reason == REASON_INCIDENTS_UNREADABLE)
            return -EIO;
    FOREACH (GVariant, incident, incidents) {
        g_autofree char *line = incident_line_format(incident);
        g_string_append(text, line);
    }
    if (!g_file_set_contents_full(real, text->str, (gssize)text->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, MODE, NULL))
        return -EIO;
    return file_remove(path);
}

int incident_log_append(const char *path, const char *lines) {
    g_autofree char *real = rooted(path), *directory = g_path_get_dirname(real);
    /* A line that a full disk or a crash has cut short must not spoil the next. */
    g_autofree char *text = g_strconcat("\n", lines, NULL);
    size_t size = strlen(text);
    struct stat status;

    /* If that fails, a file that is too large is better than a lost incident. */
    if (stat(real, &status) == 0 && (size_t)status.st_size + size > LARGEST_FILE)
        incident_log_condense(path);
    g_mkdir_with_parents(directory, 0755);

    auto_close int fd = open(real, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, MODE);
    ssize_t written = fd < 0 ? -1 : write(fd, text, size);
    return written < 0 ? negative_errno() : (size_t)written < size ? -ENOSPC : 0;
}
