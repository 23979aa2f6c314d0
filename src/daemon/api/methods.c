/* The methods of org.sliced.Sliced1.Manager. */

#include "config/names.h"
#include "daemon/api/api.h"
#include "daemon/api/arguments.h"
#include "daemon/api/polkit.h"
#include "daemon/api/pressure-watch.h"
#include "daemon/disks.h"
#include "daemon/units.h"

#define LONGEST_LOAN (USEC_PER_MINUTE * 60 * 24)

static int read_disk(const Manager *manager, sd_bus_message *call, ManagedDisk **ret, sd_bus_error *error) {
    const char *name;
    int r = sd_bus_message_read(call, "s", &name);
    if (r < 0)
        return r;

    *ret = disks_find(manager, name);
    if (*ret)
        return 0;
    bus_fail(error, SLICED_ERROR("NoSuchDisk"), "There is no whole disk \"%.200s\"; \"slicectl disks\" lists them.",
             name);
    return -ENODEV;
}

static int read_slice_name(sd_bus_message *call, char **ret, sd_bus_error *error) {
    g_autofree char *cause = NULL;
    const char *name;

    int r = sd_bus_message_read(call, "s", &name);
    if (r >= 0 && (r = slice_name_parse(name, ret, &cause)) < 0)
        bus_fail(error, SLICED_ERROR("InvalidName"), "%s", cause);
    return r;
}

static int read_arguments(sd_bus_message *call, Change *change, sd_bus_error *error) {
    g_autoptr(GVariant) what = NULL, options = NULL;

    int r = bus_read_argument(call, &what);
    if (r > 0)
        r = bus_read_argument(call, &options);
    if (r == -E2BIG)
        return refuse_too_many_values(error);
    if (r <= 0)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "A value has a type that no key or option takes.");

    if (change->kind == CHANGE_UNASSIGN)
        return change_read_services(change, what, options, error);
    return change->kind == CHANGE_SET ? change_read_settings(change, what, options, error)
                                      : change_read_keys(change, what, options, error);
}

static int read_edit(const Manager *manager, sd_bus_message *call, Change *change, bool of_disk, sd_bus_error *error) {
    ManagedDisk *disk = NULL;
    bool stable = true;

    int r = of_disk ? read_disk(manager, call, &disk, error) : read_slice_name(call, &change->subject, error);
    if (r < 0)
        return r;
    if (disk)
        change->subject = g_strdup(disk->disk->name);
    change->section = disk ? disk_own_section(disk->disk, (Origin){LAYER_RUNTIME}, &stable)
                           : section_new(SECTION_SLICE, change->subject, (Origin){LAYER_RUNTIME});

    r = read_arguments(call, change, error);
    if (r >= 0 && !stable && change->kind == CHANGE_SET && change->layer == LAYER_PERSISTENT)
        return bus_fail(
            error, SLICED_ERROR("NoStableIdentity"),
            "%s has no WWID, serial or bus path of its own to know it by after a reboot. Set it for this boot only, or "
            "write a [Disk] section.",
            change->subject);
    return r;
}

static int method_edit(sd_bus_message *call, void *data, sd_bus_error *error) {
    Manager *manager = data;
    const char *member = sd_bus_message_get_member(call);
    bool of_disk = strstr(member, "Disk") != NULL;
    g_autoptr(Change) change = change_new(g_str_has_prefix(member, "Set") ? CHANGE_SET : CHANGE_RESET, call);

    int r = read_edit(manager, call, change, of_disk, error);
    if (r < 0)
        return r;

    bool persistent = change->layer == LAYER_PERSISTENT;
    const char *action = of_disk ? POLKIT_DISK : persistent ? POLKIT_PERSISTENT : POLKIT_RUNTIME;
    r = caller_authorize(manager, call, action, of_disk && persistent ? POLKIT_PERSISTENT : NULL, method_edit, error);
    if (r > 0)
        change_submit(manager, g_steal_pointer(&change));
    return r < 0 ? r : 1;
}

static int method_unassign(sd_bus_message *call, void *manager, sd_bus_error *error) {
    g_autoptr(Change) change = change_new(CHANGE_UNASSIGN, call);

    change->subject = g_strdup(ROOT_SLICE);
    change->section = section_new(SECTION_SLICE, ROOT_SLICE, (Origin){LAYER_RUNTIME});
    int r = read_arguments(call, change, error);
    if (r < 0)
        return r;

    r = caller_authorize(manager, call, change->layer == LAYER_PERSISTENT ? POLKIT_PERSISTENT : POLKIT_RUNTIME, NULL,
                         method_unassign, error);
    if (r > 0)
        change_submit(manager, g_steal_pointer(&change));
    return r < 0 ? r : 1;
}

static int method_reload_or_release(sd_bus_message *call, void *manager, sd_bus_error *error) {
    bool reload = streq(sd_bus_message_get_member(call), "Reload");

    int r =
        caller_authorize(manager, call, reload ? POLKIT_RELOAD : POLKIT_RELEASE, NULL, method_reload_or_release, error);
    if (r > 0)
        change_submit(manager, change_new(reload ? CHANGE_RELOAD : CHANGE_RELEASE, call));
    return r < 0 ? r : 1;
}

static int reply_list(sd_bus_message *call, GHashTable *table, GCompareFunc order) {
    g_autoptr(GPtrArray) names = sorted_keys(table);
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(so)"));

    g_ptr_array_sort(names, order);
    FOREACH (const char, name, names) {
        const BusObject *object = g_hash_table_lookup(table, name);
        if (object->report)
            g_variant_builder_add(&list, "(so)", name, object->path);
    }
    g_autoptr(GVariant) value = g_variant_ref_sink(g_variant_builder_end(&list));
    return bus_reply_value(call, value);
}

static int method_list_slices(sd_bus_message *call, void *data, sd_bus_error *error) {
    return reply_list(call, ((Manager *)data)->slices, compare_slice_names);
}

static int method_list_disks(sd_bus_message *call, void *data, sd_bus_error *error) {
    return reply_list(call, ((Manager *)data)->disks, compare_disk_names);
}

static int method_get_slice(sd_bus_message *call, void *data, sd_bus_error *error) {
    g_autofree char *name = NULL;
    int r = read_slice_name(call, &name, error);
    if (r < 0)
        return r;

    const ManagedSlice *slice = g_hash_table_lookup(((Manager *)data)->slices, name);
    if (!slice || !slice->object.report)
        return bus_fail(error, SLICED_ERROR("NoSuchSlice"), "The policy does not name %s.", name);
    return sd_bus_reply_method_return(call, "o", slice->object.path);
}

static int method_get_disk(sd_bus_message *call, void *manager, sd_bus_error *error) {
    ManagedDisk *disk;
    int r = read_disk(manager, call, &disk, error);
    return r < 0 ? r : sd_bus_reply_method_return(call, "o", disk->object.path);
}

static int method_acquire_disk(sd_bus_message *call, void *manager, sd_bus_error *error) {
    ManagedDisk *disk;
    uint64_t usec;

    int r = read_disk(manager, call, &disk, error);
    if (r < 0 || (r = sd_bus_message_read(call, "t", &usec)) < 0)
        return r;
    if (usec == 0 || usec > LONGEST_LOAN)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "A loan must be longer than 0 and at most 24 hours.");
    r = caller_authorize(manager, call, POLKIT_DISK, NULL, method_acquire_disk, error);
    if (r <= 0)
        return r < 0 ? r : 1;

    auto_close int fd = disk_lend(disk, usec, error);
    return fd < 0 ? fd : sd_bus_reply_method_return(call, "h", fd);
}

/* The handlers decide who may do what. */
#define ANYONE SD_BUS_VTABLE_UNPRIVILEGED
#define PROPERTY(name, signature) REPORT_PROPERTY(name, signature, offsetof(Manager, object))

const sd_bus_vtable manager_vtable[] = {
    SD_BUS_VTABLE_START(0),
    PROPERTY("Version", "s"),
    PROPERTY("State", "s"),
    PROPERTY("Reasons", "as"),
    PROPERTY("Findings", "aa{sv}"),
    PROPERTY("CgroupMode", "s"),
    PROPERTY("IOController", "s"),
    PROPERTY("MemoryController", "s"),
    PROPERTY("PressureAvailable", "b"),
    SD_BUS_METHOD_WITH_ARGS("SetSlicePolicy", SD_BUS_ARGS("s", slice, "a{sv}", settings, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_edit, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ResetSlicePolicy", SD_BUS_ARGS("s", slice, "as", keys, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_edit, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("SetDiskPolicy", SD_BUS_ARGS("s", disk, "a{sv}", settings, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_edit, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ResetDiskPolicy", SD_BUS_ARGS("s", disk, "as", keys, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_edit, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("UnassignUnits", SD_BUS_ARGS("as", units, "a{sv}", options), SD_BUS_RESULT("a{sv}", result),
                            method_unassign, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ListSlices", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(so)", slices), method_list_slices, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ListDisks", SD_BUS_NO_ARGS, SD_BUS_RESULT("a(so)", disks), method_list_disks, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("GetSlice", SD_BUS_ARGS("s", slice), SD_BUS_RESULT("o", path), method_get_slice, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("GetDisk", SD_BUS_ARGS("s", disk), SD_BUS_RESULT("o", path), method_get_disk, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("AcquireDisk", SD_BUS_ARGS("s", disk, "t", usec), SD_BUS_RESULT("h", loan),
                            method_acquire_disk, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("GetPressure", SD_BUS_ARGS("s", slice, "s", resource), SD_BUS_RESULT("a{sv}", figures),
                            method_get_pressure, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("WatchPressure",
                            SD_BUS_ARGS("s", slice, "s", resource, "s", kind, "t", threshold_usec, "t", window_usec),
                            SD_BUS_RESULT("u", id), method_watch_pressure, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("UnwatchPressure", SD_BUS_ARGS("u", id), SD_BUS_NO_RESULT, method_unwatch_pressure, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Reload", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_reload_or_release, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Release", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_reload_or_release, ANYONE),
    SD_BUS_SIGNAL_WITH_ARGS("PressureChanged",
                            SD_BUS_ARGS("u", id, "s", slice, "s", resource, "b", above, "a{sv}", figures), 0),
    SD_BUS_VTABLE_END,
};
