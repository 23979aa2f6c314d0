#include "host/pressure.h"

#include <fcntl.h>

#include "base/files.h"
#include "config/names.h"
#include "host/cgroup-tree.h"

const char *const pressure_resources[] = {"cpu", "memory", "io", NULL};

char *pressure_file(const Host *host, const char *place, const char *resource) {
    g_autofree char *directory = NULL;

    if (!place || streq(place, ROOT_SLICE))
        return g_strconcat("/proc/pressure/", resource, NULL);
    if (!host->cgroup_root || !cgroup_find(host->cgroup_root, place, &directory))
        return NULL;
    return g_strconcat(directory, "/", resource, ".pressure", NULL);
}

static const char *const average_names[N_PRESSURE_AVERAGES] = {"avg10", "avg60", "avg300"};

static const char *find_figure(const char *line, const char *name) {
    g_autofree char *label = g_strconcat(" ", name, "=", NULL);
    const char *found = strstr(line, label);

    return found ? found + strlen(label) : "0";
}

/* The line may be NULL. */
static Stall parse_stall(const char *line) {
    Stall stall = {0};

    if (!line)
        return stall;
    stall.known = true;
    for (size_t i = 0; i < N_PRESSURE_AVERAGES; i++)
        stall.averages[i] = g_ascii_strtod(find_figure(line, average_names[i]), NULL);
    stall.total = g_ascii_strtoull(find_figure(line, "total"), NULL, 10);
    return stall;
}

int pressure_read(const char *file, Pressure *ret) {
    g_autofree char *text = NULL;
    int r = file_read(file, &text, NULL);
    if (r < 0)
        return r;
    if (!g_str_has_prefix(text, "some "))
        return -EBADMSG;

    *ret = (Pressure){parse_stall(text), parse_stall(strstr(text, "\nfull "))};
    return 0;
}

static void put_stall(Dict *dict, const char *kind, const Stall *stall) {
    g_autofree char *total = g_strconcat(kind, "-total", NULL);

    if (!stall->known)
        return;
    for (size_t i = 0; i < N_PRESSURE_AVERAGES; i++) {
        g_autofree char *name = g_strconcat(kind, "-", average_names[i], NULL);
        dict_put(dict, name, g_variant_new_double(stall->averages[i]));
    }
    dict_put_number(dict, total, stall->total);
}

void dict_put_pressure(Dict *dict, const Pressure *pressure) {
    put_stall(dict, "some", &pressure->some);
    put_stall(dict, "full", &pressure->full);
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
