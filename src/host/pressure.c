#include "host/pressure.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/text.h"
#include "config/names.h"
#include "host/cgroup-tree.h"

const char *const pressure_resources[] = {"cpu", "memory", "io", NULL};

char *pressure_file(const Host *host, const char *slice, const char *resource) {
    g_autofree char *directory = NULL;

    if (!slice || streq(slice, ROOT_SLICE))
        return g_strconcat("/proc/pressure/", resource, NULL);
    if (!host->cgroup_root || !cgroup_find(host->cgroup_root, slice, &directory))
        return NULL;
    return g_strconcat(directory, "/", resource, ".pressure", NULL);
}

int pressure_read(const char *file, GVariant **ret) {
    g_autofree char *text = NULL;
    int r = file_read(file, &text, NULL);
    if (r < 0)
        return r;
    if (!g_str_has_prefix(text, "some "))
        return -EBADMSG;

    g_auto(GStrv) words = text_split(text, " \n");
    Dict figures = DICT_INIT;
    const char *kind = "";
    FOREACH_STRING (word, words) {
        const char *equals = strchr(word, '=');
        if (!equals) {
            kind = word;
            continue;
        }
        g_autofree char *name = g_strdup_printf("%s-%.*s", kind, (int)(equals - word), word);
        if (g_str_has_prefix(word, "total="))
            dict_put_number(&figures, name, g_ascii_strtoull(equals + 1, NULL, 10));
        else if (g_str_has_prefix(word, "avg"))
            dict_put(&figures, name, g_variant_new_double(g_ascii_strtod(equals + 1, NULL)));
    }
    *ret = dict_end(&figures);
    return 0;
}

int pressure_open_trigger(const char *file, const char *kind, uint64_t threshold_usec, uint64_t window_usec) {
    g_autofree char *real = rooted(file);
    g_autofree char *trigger = g_strdup_printf("%s %" PRIu64 " %" PRIu64, kind, threshold_usec, window_usec);
    auto_close int fd = open(real, O_RDWR | O_NONBLOCK | O_CLOEXEC);

    /* With the NUL: the files in /proc overwrite the last byte, which would be a digit of the window. */
    if (fd < 0 || write(fd, trigger, strlen(trigger) + 1) < 0)
        return negative_errno();
    return steal_fd(&fd);
}
