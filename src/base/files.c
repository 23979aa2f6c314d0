#include "base/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

const char *root_directory(void) {
    const char *root = secure_getenv("SLICED_ROOT");
    return root ? root : "";
}

char *rooted(const char *path) {
    return g_strconcat(root_directory(), path, NULL);
}

bool file_exists(const char *path) {
    g_autofree char *real = rooted(path);
    return access(real, F_OK) == 0;
}

int fd_read_all(int fd, char **ret, size_t *ret_size) {
    g_autoptr(GString) text = g_string_new(NULL);

    for (;;) {
        char buffer[4096];
        ssize_t n = read(fd, buffer, sizeof buffer);
        if (n < 0 && errno == EINTR)
            continue;
        if (n < 0)
            return negative_errno();
        if (n == 0)
            break;
        g_string_append_len(text, buffer, n);
        if (text->len > FILE_SIZE_MAX)
            return -EFBIG;
    }

    if (ret_size)
        *ret_size = text->len;
    *ret = g_string_free(g_steal_pointer(&text), false);
    return 0;
}

int file_read(const char *path, char **ret, size_t *ret_size) {
    g_autofree char *real = rooted(path);
    auto_close int fd = open(real, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    struct stat status;

    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    if (S_ISDIR(status.st_mode))
        return -EISDIR;
    if (!S_ISREG(status.st_mode) && !(S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3)))
        return -EBADFD;
    return fd_read_all(fd, ret, ret_size);
}

char *attribute_read(const char *directory, const char *name) {
    g_autofree char *path = g_build_filename(directory, name, NULL);
    char *text = NULL;
    return file_read(path, &text, NULL) < 0 ? NULL : g_strstrip(text);
}

uint64_t attribute_number(const char *directory, const char *name, uint64_t otherwise) {
    g_autofree char *text = attribute_read(directory, name);
    return text && g_ascii_isdigit(*text) ? g_ascii_strtoull(text, NULL, 10) : otherwise;
}

int attribute_write(const char *directory, const char *name, const char *text) {
    g_autofree char *real = g_strconcat(root_directory(), directory, "/", name, NULL);
    auto_close int fd = open(real, O_WRONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        return negative_errno();
    return 0;
}

/* Anyone may read what sliced stores, whatever the umask of the one who runs slicectl. */
#define STORE_UMASK 0022

static int make_directory(const char *real) {
    mode_t old = umask(STORE_UMASK);
    int r = g_mkdir_with_parents(real, 0755) < 0 ? negative_errno() : 0;

    umask(old);
    return r;
}

/* Takes the path. Unlike realpath(), it also follows a link whose target does not exist yet. */
static char *follow_links(char *real) {
    for (unsigned depth = 0; depth < MAXSYMLINKS; depth++) {
        g_autofree char *target = g_file_read_link(real, NULL), *directory = g_path_get_dirname(real);
        if (!target)
            break;
        replace_string(&real, *target == '/' ? rooted(target) : g_build_filename(directory, target, NULL));
    }
    return real;
}

static int errno_of(const GError *error) {
    for (int code = 1; error->code != G_FILE_ERROR_FAILED && code <= EHWPOISON; code++)
        if ((int)g_file_error_from_errno(code) == error->code)
            return -code;
    return -EIO;
}

int file_replace(const char *path, const char *text) {
    g_autofree char *real = follow_links(rooted(path)), *directory = g_path_get_dirname(real);
    g_autoptr(GError) error = NULL;
    struct stat status;

    /* A special file must never be replaced, such as the /dev/null that a masked file links to. */
    if (lstat(real, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? -EISDIR : -EBADFD;

    int r = make_directory(directory);
    if (r < 0)
        return r;

    mode_t old = umask(STORE_UMASK);
    g_file_set_contents_full(real, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0644,
                             &error);
    umask(old);
    return error ? errno_of(error) : 0;
}

int file_remove(const char *path) {
    g_autofree char *real = rooted(path);
    return unlink(real) < 0 && errno != ENOENT ? negative_errno() : 0;
}

int file_update(const char *path, const char *text) {
    g_autofree char *old = NULL;

    if (strlen(text) > FILE_SIZE_MAX)
        return -EFBIG;
    return file_read(path, &old, NULL) >= 0 && streq(old, text) ? 0 : file_replace(path, text);
}

void directory_remove_if_empty(const char *path) {
    g_autofree char *real = rooted(path);
    rmdir(real);
}

int file_lock(const char *path, uint64_t patience_usec) {
    g_autofree char *real = rooted(path), *directory = g_path_get_dirname(real);
    make_directory(directory);

    /* Not readable by others, who could otherwise hold it. */
    auto_close int fd = open(real, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return negative_errno();

    for (uint64_t deadline = now_monotonic() + patience_usec; flock(fd, LOCK_EX | LOCK_NB) < 0;) {
        if (errno != EWOULDBLOCK)
            return negative_errno();
        if (now_monotonic() >= deadline)
            return -EBUSY;
        g_usleep(50 * USEC_PER_MSEC);
    }
    return steal_fd(&fd);
}

GPtrArray *directory_list(const char *path) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *real = rooted(path);
    g_autoptr(GDir) directory = g_dir_open(real, 0, NULL);

    for (const char *name; directory && (name = g_dir_read_name(directory));)
        if (name[0] != '.')
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, compare_strings);
    return names;
}

int path_canonical(const char *path, char **ret) {
    g_autofree char *real = rooted(path);
    g_autofree char *canonical = realpath(real, NULL);
    if (!canonical)
        return negative_errno();

    const char *inside = canonical;
    if (path_is_within(canonical, root_directory()))
        inside += strlen(root_directory());
    *ret = g_strdup(*inside ? inside : "/");
    return 0;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_within(const char *path, const char *directory) {
    size_t length = streq(directory, "/") ? 0 : strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || path[length] == '\0');
}
