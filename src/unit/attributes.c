#include "unit/attributes.h"

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/quantity.h"
#include "base/text.h"
#include "config/names.h"
#include "host/cgroup-tree.h"
#include "unit/legacy.h"
#include "unit/moving-cap.h"
#include "unit/plan.h"
#include "unit/protection.h"

/* The kernel's default, and systemd's. */
#define CPU_PERIOD_USEC 100000

/* Without a field's name, the value follows the device. */
static void parse_device_lines(const char *name, const char *text, UnitValue *target) {
    g_auto(GStrv) lines = text_split(text, "\n");
    g_autofree char *field = g_strconcat(name ? name : "", "=", NULL);

    FOREACH_STRING (line, lines) {
        dev_t device;
        const char *value = parse_device_number(line, &device);
        if (value && name && (value = strstr(value, field)))
            value += strlen(field);
        if (value && cgroup_parse_limit(value) != UNLIMITED)
            unit_value_add_device(target, device, NULL, cgroup_parse_limit(value));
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

    number = cgroup_parse_limit(text);
    if (key == KEY_CPU_QUOTA && number != UNLIMITED) {
        uint64_t period = cgroup_parse_limit(text + strcspn(text, " "));
        return period > 0 ? number * HUNDRED_PERCENT / period : UNLIMITED;
    }
    return number;
}

const char *cgroup_key_root(const Host *host, KeyId key) {
    return key_is_on_v1(host, key) ? host->v1_roots[keys[key].controller] : host->cgroup_root;
}

const char *cgroup_key_file(const Host *host, KeyId key) {
    return key_is_on_v1(host, key) ? keys[key].v1_file : keys[key].kernel_file;
}

char *cgroup_key_path(const Host *host, const char *place, KeyId key) {
    g_autofree char *directory = NULL;
    if (!cgroup_key_root(host, key) || !cgroup_key_file(host, key))
        return NULL;

    cgroup_find(cgroup_key_root(host, key), place, &directory);
    return g_build_filename(directory, cgroup_key_file(host, key), NULL);
}

/* They are nobody's setting, so they are neither reported, nor kept, nor repaired. */
static void drop_moving_caps(const Host *host, const char *directory, KeyId key, UnitValue *value) {
    for (unsigned i = value->devices ? value->devices->len : 0; i-- > 0;) {
        const DeviceValue *cap = value->devices->pdata[i];
        if (moving_cap_is_in(host, directory, cap->device, key == KEY_IO_READ_IOPS_MAX ? READS : WRITES, cap->number))
            g_ptr_array_remove_index(value->devices, i);
    }
}

bool cgroup_read_key(const Host *host, const char *directory, KeyId key, UnitValue *ret) {
    const char *file = cgroup_key_file(host, key);
    g_autofree char *text = file ? attribute_read(directory, file) : NULL;

    *ret = unit_value_neutral(key);
    if (!text)
        return false;
    if (keys[key].per_device)
        parse_device_lines(key_is_on_v1(host, key) ? NULL : keys[key].kernel_field, text, ret);
    else
        ret->number =
            key_is_on_v1(host, key) ? legacy_parse_number(key, directory, text) : parse_number(key, directory, text);
    if (keys[key].kind == VALUE_IOPS)
        drop_moving_caps(host, directory, key, ret);
    return true;
}

/* The directory is NULL unless the cgroup exists and has the key's controller. */
static void observe_key(const Host *host, KeyId key, const char *directory, KeyFacts *fact) {
    unit_value_clear(&fact->kernel);
    fact->kernel = unit_value_neutral(key);
    if (directory && cgroup_read_key(host, directory, key, &fact->kernel))
        fact->presence = KERNEL_PRESENT;
    else /* The cgroup may have gone in this very moment. */
        fact->presence = directory && file_exists(directory) ? KERNEL_LACKS : KERNEL_ABSENT;
}

/* Its directory if it has the controller, or NULL. */
static char *find_controlled(const Host *host, const char *place, Controller controller) {
    const char *root = host->homes[controller] == HOME_V1 ? host->v1_roots[controller] : host->cgroup_root;
    g_autofree char *directory = NULL;
    if (!root || !cgroup_find(root, place, &directory))
        return NULL;

    g_autofree char *controllers = attribute_read(directory, "cgroup.controllers");
    if (host->homes[controller] != HOME_V1 && !text_has_word(controllers, controller_name(controller)))
        return NULL;
    return g_steal_pointer(&directory);
}

GArray *cgroup_memory_levels(const Host *host, const char *cgroup) {
    GArray *levels = memory_levels_new();
    g_autoptr(GPtrArray) lineage = cgroup_lineage(cgroup);

    FOREACH (const char, ancestor, lineage) {
        g_autofree char *directory = g_strconcat(host->unit_root, ancestor, NULL);
        MemoryLevel level = {g_strdup(cgroup_unit(ancestor)), cgroup_read_limit(directory, "memory.min", 0),
                             cgroup_read_limit(directory, "memory.low", 0),
                             cgroup_read_limit(directory, "memory.max", UNLIMITED)};
        g_array_prepend_val(levels, level);
    }
    return levels;
}

/* A slice that does not exist yet would be born frozen. */
static bool is_frozen(const Host *host, const char *place) {
    g_autofree char *directory = NULL, *parent = place_parent(place);
    uint64_t frozen = 0;

    if (!cgroup_find(host->unit_root, place, &directory))
        return is_frozen(host, parent);
    g_autofree char *events = attribute_read(directory, "cgroup.events");
    text_find_number(events, "frozen", &frozen);
    return frozen != 0;
}

static void observe_directory(const char *place, const char *directory, UnitFacts *facts) {
    g_autofree char *below = attribute_read(directory, "cgroup.subtree_control");
    g_autofree char *bfq = attribute_read(directory, BFQ_WEIGHT_FILE);

    text_find_number(bfq, "default", &facts->bfq_weight);
    facts->populated = streq(place, ROOT_SLICE) || cgroup_is_populated(directory);
    facts->io_below = text_has_word(below, "io");
    facts->memory_pinned = cgroup_read_pinned_memory(directory, "memory.current", "");
}

static void observe_controller(const Host *host, const char *place, Controller controller, UnitFacts *facts) {
    g_autofree char *directory = find_controlled(host, place, controller);

    for (KeyId key = 0; key < N_PROPERTY_KEYS; key++)
        if (keys[key].controller == controller)
            observe_key(host, key, directory, &facts->keys[key]);
    if (directory && host->homes[controller] == HOME_V1)
        legacy_observe(controller, directory, facts);
}

void cgroup_observe(const Host *host, const char *place, UnitFacts *facts) {
    g_autofree char *directory = NULL;

    replace_string(&facts->cgroup, NULL);
    g_clear_pointer(&facts->memory_levels, g_array_unref);
    facts->populated = facts->io_below = false;
    facts->memory_pinned = facts->bfq_weight = 0;
    facts->frozen = host->unit_root && is_frozen(host, place);

    if (host->unit_root && cgroup_find(host->unit_root, place, &directory)) {
        const char *below_root = directory + strlen(host->unit_root);
        facts->cgroup = g_strdup(*below_root ? below_root : "/");
        facts->memory_levels = cgroup_memory_levels(host, facts->cgroup);
        observe_directory(place, directory, facts);
    }
    for (Controller controller = CONTROLLER_IO; controller < N_CONTROLLERS; controller++)
        observe_controller(host, place, controller, facts);
}

bool cgroup_kernel_lacks(const Host *host, KeyId key) {
    g_autofree char *directory = keys[key].kernel_file ? find_controlled(host, INIT_SCOPE, keys[key].controller) : NULL;
    KeyFacts fact = {0};

    observe_key(host, key, directory, &fact);
    unit_value_clear(&fact.kernel);
    return fact.presence == KERNEL_LACKS;
}

static int write_key(const Host *host, const char *place, KeyId key, const char *line) {
    g_autofree char *directory = find_controlled(host, place, keys[key].controller);
    return directory && cgroup_key_file(host, key) ? attribute_write(directory, cgroup_key_file(host, key), line)
                                                   : -ENOENT;
}

int cgroup_write_device(const Host *host, const char *place, KeyId key, dev_t device, uint64_t number) {
    const char *field = key_is_on_v1(host, key) ? NULL : keys[key].kernel_field;
    const char *none = key_is_on_v1(host, key) ? "0" : field ? "max" : "default";
    g_autofree char *value = number != UNLIMITED ? g_strdup_printf("%" PRIu64, number) : g_strdup(none);
    g_autofree char *line =
        g_strdup_printf("%u:%u %s%s%s\n", major(device), minor(device), field ? field : "", field ? "=" : "", value);

    return write_key(host, place, key, line);
}

static int write_weight(const Host *host, const char *place, uint64_t weight) {
    g_autofree char *line = g_strdup_printf("default %" PRIu64 "\n", weight);
    g_autofree char *bfq_line = g_strdup_printf("%" PRIu64 "\n", bfq_weight(weight));
    g_autofree char *directory = find_controlled(host, place, CONTROLLER_IO);

    /* The file is there only while BFQ is loaded. */
    if (directory)
        attribute_write(directory, BFQ_WEIGHT_FILE, bfq_line);
    return write_key(host, place, KEY_IO_WEIGHT, line);
}

static int write_cpu_weight(const Host *host, const char *place, uint64_t weight) {
    g_autofree char *line = g_strdup_printf("%" PRIu64 "\n", weight);
    g_autofree char *directory = find_controlled(host, place, CONTROLLER_CPU);
    int r = directory ? attribute_write(directory, "cpu.idle", weight == CPU_WEIGHT_IDLE ? "1\n" : "0\n") : -ENOENT;

    return weight == CPU_WEIGHT_IDLE ? r : write_key(host, place, KEY_CPU_WEIGHT, line);
}

int cgroup_write_number(const Host *host, const char *place, KeyId key, uint64_t number) {
    if (key == KEY_IO_WEIGHT || key == KEY_CPU_WEIGHT)
        return (key == KEY_IO_WEIGHT ? write_weight : write_cpu_weight)(host, place,
                                                                        number == UNLIMITED ? DEFAULT_WEIGHT : number);

    g_autofree char *line =
        number == UNLIMITED ? g_strdup("max\n")
        : key == KEY_CPU_QUOTA
            ? g_strdup_printf("%" PRIu64 " %d\n", number * CPU_PERIOD_USEC / HUNDRED_PERCENT, CPU_PERIOD_USEC)
            : g_strdup_printf("%" PRIu64 "\n", number);
    return write_key(host, place, key, line);
}

int cgroup_write_value(const Host *host, const char *place, KeyId key, const UnitValue *old, const UnitValue *value) {
    if (!keys[key].per_device)
        return cgroup_write_number(host, place, key, value->number);

    FOREACH (const DeviceValue, device, old->devices)
        if (!unit_value_find_device(value, device->device))
            cgroup_write_device(host, place, key, device->device, UNLIMITED);

    int result = 0;
    FOREACH (const DeviceValue, device, value->devices) {
        int r = cgroup_write_device(host, place, key, device->device, device->number);
        result = MIN(result, r);
    }
    return result;
}
