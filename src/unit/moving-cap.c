#include "unit/moving-cap.h"

#include <sys/sysmacros.h>

#include "base/quantity.h"
#include "base/text.h"
#include "host/cgroup-tree.h"
#include "host/undo.h"

/* A record has a line such as "wiops=800 /system.slice/backup.service" for each cap. */
#define CAP_RECORDS RECORDS "/caps"
#define FIELD_LENGTH (sizeof "wiops=" - 1)

static char *record_path(dev_t device) {
    return g_strdup_printf(CAP_RECORDS "/%u:%u", major(device), minor(device));
}

static char **read_record(dev_t device) {
    g_autofree char *path = record_path(device), *text = attribute_read(path, NULL);

    return text_split(text, "\n");
}

void moving_caps_append(GString *list, const char *cgroup, Direction direction, uint64_t requests) {
    g_string_append_printf(list, "%ciops=%" PRIu64 " %s\n", direction == READS ? 'r' : 'w', requests, cgroup);
}

static const char *cgroup_in(const char *entry) {
    return entry + strcspn(entry, "/");
}

static uint64_t requests_in(const char *entry) {
    return cgroup_parse_limit(entry + MIN(strlen(entry), FIELD_LENGTH));
}

static bool has_same_place(const char *entry, const char *const *others, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (*others[i] == *entry && streq(cgroup_in(others[i]), cgroup_in(entry)))
            return true;
    return false;
}

/* What the kernel has in an entry's place: UNLIMITED for no cap, and 0 if there can be none. */
static uint64_t read_cap(const Host *host, dev_t device, const char *entry) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, cgroup_in(entry), NULL);
    g_autofree char *text = attribute_read(directory, "io.max"), *field = g_strndup(entry, FIELD_LENGTH);
    g_auto(GStrv) lines = text_split(text, "\n");

    FOREACH_STRING (line, lines) {
        dev_t own;
        if (parse_device_number(line, &own) && own == device && strstr(line, field))
            return requests_in(strstr(line, field));
    }
    return text ? UNLIMITED : 0;
}

static int write_cap(const Host *host, dev_t device, const char *entry, bool lifts) {
    g_autofree char *directory = g_strconcat(host->cgroup_root, cgroup_in(entry), NULL);
    g_autofree char *line =
        g_strdup_printf("%u:%u %.*s%s\n", major(device), minor(device),
                        (int)(lifts ? FIELD_LENGTH : strcspn(entry, " ")), entry, lifts ? "max" : "");
    int r = attribute_write(directory, "io.max", line);

    /* A cap goes with its cgroup or its device. */
    return r == -ENOENT || r == -ENODEV ? 0 : r;
}

int moving_caps_set(const Host *host, dev_t device, const char *list) {
    g_auto(GStrv) recorded = read_record(device), wanted = text_split(list, "\n");
    g_autoptr(GPtrArray) ours = g_ptr_array_new(), added = g_ptr_array_new();

    FOREACH_STRING (entry, recorded)
        if (read_cap(host, device, entry) == requests_in(entry))
            g_ptr_array_add(ours, (char *)entry);
    FOREACH_STRING (entry, wanted)
        if (!strings_contain(ours, entry) && (has_same_place(entry, (const char **)ours->pdata, ours->len) ||
                                              read_cap(host, device, entry) == UNLIMITED))
            g_ptr_array_add(added, (char *)entry);

    g_autofree char *path = record_path(device), *old = text_join(ours, "\n"), *new = text_join(added, "\n");
    g_autofree char *text = g_strconcat(old, "\n", new, NULL);
    int result = added->len > 0 ? file_update(path, text) : 0;

    FOREACH (const char, entry, result == 0 ? added : NULL) {
        int r = write_cap(host, device, entry, false);
        result = MIN(result, r);
    }
    FOREACH (const char, entry, ours) {
        int r = has_same_place(entry, (const char **)wanted, g_strv_length(wanted))
                    ? 0
                    : write_cap(host, device, entry, true);
        result = MIN(result, r);
    }
    return result;
}

void moving_caps_forget(dev_t device) {
    g_autofree char *path = record_path(device);

    file_remove(path);
}

GArray *moving_caps_list_devices(void) {
    g_autoptr(GPtrArray) names = records_list(CAP_RECORDS);
    GArray *devices = g_array_new(false, false, sizeof(dev_t));
    dev_t device;

    FOREACH (const char, name, names)
        if (parse_device_number(name, &device))
            g_array_append_val(devices, device);
    return devices;
}

int moving_caps_lift(const Host *host, dev_t device) {
    int r = moving_caps_set(host, device, "");

    if (r == 0)
        moving_caps_forget(device);
    return r;
}

bool moving_cap_is_in(const Host *host, const char *directory, dev_t device, Direction direction, uint64_t requests) {
    g_auto(GStrv) recorded = read_record(device);
    g_autoptr(GString) entry = g_string_new(NULL);

    if (!*recorded || !host->cgroup_root || !path_is_within(directory, host->cgroup_root))
        return false;
    moving_caps_append(entry, directory + strlen(host->cgroup_root), direction, requests);
    return g_strv_contains((const char *const *)recorded, g_string_truncate(entry, entry->len - 1)->str);
}
