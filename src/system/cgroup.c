#include "system/cgroup.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"
#include "config/names.h"

bool cgroup_find(const Host *host, const char *slice, char **ret_directory) {
    g_autofree char *parent = slice_parent(slice), *above = NULL;
    if (!parent) {
        *ret_directory = g_strdup(host->cgroup_root);
        return true;
    }

    bool exists = cgroup_find(host, parent, &above);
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

const char *parse_device_number(const char *line, dev_t *ret) {
    char *end;

    if (!g_ascii_isdigit(*line))
        return NULL;
    unsigned major = (unsigned)g_ascii_strtoull(line, &end, 10);
    if (*end != ':' || !g_ascii_isdigit(end[1]))
        return NULL;
    *ret = makedev(major, (unsigned)g_ascii_strtoull(end + 1, &end, 10));
    return end + strspn(end, " ");
}

static uint64_t parse_limit(const char *text) {
    return g_str_has_prefix(text, "max") ? UNLIMITED : g_ascii_strtoull(text, NULL, 10);
}

static void parse_device_lines(const Key *key, const char *text, Target *target) {
    g_auto(GStrv) lines = text_split(text, "\n");
    g_autofree char *field = g_strconcat(key->kernel_field ? key->kernel_field : "", "=", NULL);

    FOREACH_STRING (line, lines) {
        dev_t device;
        const char *value = parse_device_number(line, &device);
        if (value && key->kernel_field && (value = strstr(value, field)))
            value += strlen(field);
        if (value && parse_limit(value) != UNLIMITED)
            target_add_device(target, device, NULL, parse_limit(value));
    }
}

static uint64_t parse_number(KeyId key, const char *directory, const char *text) {
    uint64_t number = 0;

    if (key == KEY_IO_WEIGHT) {
        text_find_number(text, "default", &number);
        return number;
    }
    if (key == KEY_CPU_WEIGHT) {
        g_autofree char *idle = attribute_read(directory, "cpu.idle");
        if (streq(idle, "1"))
            return CPU_WEIGHT_IDLE;
    }

    number = parse_limit(text);
    if (key == KEY_CPU_QUOTA && number != UNLIMITED) {
        uint64_t period = parse_limit(text + strcspn(text, " "));
        return period > 0 ? number * HUNDRED_PERCENT / period : UNLIMITED;
    }
    return number;
}

static void observe_key(KeyId key, const char *directory, const char *controllers, KeyFacts *fact) {
    target_clear(&fact->kernel);
    fact->kernel = target_neutral(key);
    fact->presence = KERNEL_ABSENT;
    if (!text_has_word(controllers, controller_name(keys[key].controller)))
        return;

    g_autofree char *text = attribute_read(directory, keys[key].kernel_file);
    if (!text) {
        /* The cgroup may have gone in this very moment. */
        fact->presence = file_exists(directory) ? KERNEL_LACKS : KERNEL_ABSENT;
        return;
    }

    fact->presence = KERNEL_PRESENT;
    if (keys[key].per_device)
        parse_device_lines(&keys[key], text, &fact->kernel);
    else
        fact->kernel.number = parse_number(key, directory, text);
}

static uint64_t read_limit(const char *directory, const char *file, uint64_t otherwise) {
    g_autofree char *text = attribute_read(directory, file);
    return text ? parse_limit(text) : otherwise;
}

static GArray *read_memory_levels(const char *slice, const char *start) {
    GArray *levels = memory_levels_new();
    g_autofree char *directory = g_strdup(start);
    char *name = g_strdup(slice);

    for (; !streq(name, ROOT_SLICE); name = slice_parent(name)) {
        MemoryLevel level = {name, read_limit(directory, "memory.min", 0), read_limit(directory, "memory.low", 0),
                             read_limit(directory, "memory.max", UNLIMITED)};
        g_array_append_val(levels, level);
        replace_string(&directory, g_path_get_dirname(directory));
    }
    g_free(name);
    return levels;
}

static void observe_directory(const char *slice, const char *directory, SliceFacts *facts) {
    g_autofree char *events = attribute_read(directory, "cgroup.events");
    g_autofree char *below = attribute_read(directory, "cgroup.subtree_control");
    g_autofree char *bfq = attribute_read(directory, "io.bfq.weight");
    uint64_t populated = streq(slice, ROOT_SLICE);

    text_find_number(events, "populated", &populated);
    text_find_number(bfq, "default", &facts->bfq_weight);
    facts->populated = populated != 0;
    facts->io_below = text_has_word(below, "io");
    facts->memory_current = read_limit(directory, "memory.current", 0);
    facts->memory_levels = read_memory_levels(slice, directory);
}

void cgroup_observe(const Host *host, const char *slice, SliceFacts *facts) {
    g_autofree char *directory = NULL, *controllers = NULL;

    replace_string(&facts->cgroup, NULL);
    g_clear_pointer(&facts->memory_levels, g_array_unref);
    facts->populated = facts->io_below = false;
    facts->memory_current = facts->bfq_weight = 0;

    if (host->cgroup_root && cgroup_find(host, slice, &directory)) {
        const char *below_root = directory + strlen(host->cgroup_root);
        facts->cgroup = g_strdup(*below_root ? below_root : "/");
        controllers = attribute_read(directory, "cgroup.controllers");
        observe_directory(slice, directory, facts);
    }
    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (keys[key].kernel_file)
            observe_key(key, directory, controllers, &facts->keys[key]);
}

bool cgroup_kernel_lacks(const Host *host, KeyId key) {
    g_autofree char *directory = NULL;
    if (!keys[key].kernel_file || !host->cgroup_root || !cgroup_find(host, INIT_SCOPE, &directory))
        return false;

    g_autofree char *controllers = attribute_read(directory, "cgroup.controllers");
    KeyFacts fact = {0};
    observe_key(key, directory, controllers, &fact);
    target_clear(&fact.kernel);
    return fact.presence == KERNEL_LACKS;
}

int cgroup_write_device(const Host *host, const char *slice, KeyId key, dev_t device, uint64_t number) {
    const char *field = keys[key].kernel_field;
    g_autofree char *directory = NULL;
    g_autofree char *value =
        number != UNLIMITED ? g_strdup_printf("%" PRIu64, number) : g_strdup(field ? "max" : "default");
    g_autofree char *line =
        g_strdup_printf("%u:%u %s%s%s\n", major(device), minor(device), field ? field : "", field ? "=" : "", value);

    if (!host->cgroup_root || !cgroup_find(host, slice, &directory))
        return -ENOENT;
    return attribute_write(directory, keys[key].kernel_file, line);
}

uint64_t cgroup_disk_vrate(const Host *host, const char *device_number) {
    static const char field[] = "cost.vrate=";
    g_autofree char *text = host->iocost ? attribute_read(host->cgroup_root, "io.stat") : NULL;
    g_auto(GStrv) lines = text_split(text, "\n");

    FOREACH_STRING (line, lines)
        if (text_has_word(line, device_number) && strstr(line, field))
            return (uint64_t)(g_ascii_strtod(strstr(line, field) + strlen(field), NULL) * ONE_PERCENT);
    return 0;
}
