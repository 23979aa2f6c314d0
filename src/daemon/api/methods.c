#include "daemon/api/methods.h"

#include "config/names.h"
#include "config/target.h"
#include "config/value.h"
#include "daemon/api/arguments.h"
#include "daemon/api/freezing.h"
#include "daemon/api/incidents.h"

#define LONGEST_LOAN (USEC_PER_DAY)

static int read_disk(const Methods *methods, sd_bus_message *call, const Disk **ret, sd_bus_error *error) {
    const char *name;
    int r = sd_bus_message_read(call, "s", &name);
    if (r < 0)
        return r;

    const ManagedDisk *found = disks_find(methods->all->disks, name);
    if (found && object_table_path(methods->disks, found->disk->name)) {
        *ret = found->disk;
        return 0;
    }
    bus_fail(error, SLICED_ERROR("NoSuchDisk"), "There is no whole disk \"%.200s\"; \"slicectl disks\" lists them.",
             name);
    return -ENODEV;
}

static int read_target(sd_bus_message *call, char **ret, sd_bus_error *error) {
    g_autofree char *cause = NULL;
    const char *name;
    int r = sd_bus_message_read(call, "s", &name);

    if (r >= 0 && (r = target_parse(name, ret, &cause)) < 0)
        bus_fail(error, SLICED_ERROR("InvalidName"), "%s", cause);
    return r;
}

static int read_arguments(Request *request, EditKind kind, sd_bus_error *error) {
    g_autoptr(GVariant) what = NULL, options = NULL;
    int r = bus_read_argument(request->call, &what);

    if (r > 0)
        r = bus_read_argument(request->call, &options);
    if (r == -E2BIG)
        return refuse_too_many_values(error);
    if (r <= 0)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "A value has a type that no key or option takes.");

    request->edit.kind = kind;
    if (kind == EDIT_UNASSIGN)
        return request_read_services(request, what, options, error);
    return kind == EDIT_SET ? request_read_settings(request, what, options, error)
                            : request_read_keys(request, what, options, error);
}

/* Takes the request. If polkit has to be asked, the call is handled again from the start once it has agreed. */
static int submit(Methods *methods, Request *taken, const char *action, const char *second_action, Handler handler,
                  sd_bus_error *error) {
    g_autoptr(Request) request = taken;
    int r = caller_authorize(methods->callers, request->call, action, second_action, handler, error);

    if (r > 0) {
        caller_uid(methods->callers, request->call, &request->uid);
        request_queue_add(methods->requests, g_steal_pointer(&request));
    }
    return r < 0 ? r : 1;
}

static int edit_slice(Methods *methods, sd_bus_message *call, EditKind kind, sd_bus_message_handler_t handler,
                      sd_bus_error *error) {
    g_autoptr(Request) request = request_new(REQUEST_EDIT, call);
    int r = 0;

    if (kind == EDIT_UNASSIGN)
        request->subject = g_strdup(ROOT_SLICE);
    else if ((r = read_target(call, &request->subject, error)) < 0)
        return r;
    request->edit.section = section_new(SECTION_TARGET, request->subject, (Origin){LAYER_RUNTIME});
    r = read_arguments(request, kind, error);
    if (r < 0)
        return r;

    const char *action = request->edit.layer == LAYER_PERSISTENT ? POLKIT_PERSISTENT : POLKIT_RUNTIME;
    return submit(methods, g_steal_pointer(&request), action, NULL, (Handler){handler, methods}, error);
}

static int edit_disk(Methods *methods, sd_bus_message *call, EditKind kind, sd_bus_message_handler_t handler,
                     sd_bus_error *error) {
    g_autoptr(Request) request = request_new(REQUEST_EDIT, call);
    const Disk *disk;
    bool stable;
    int r = read_disk(methods, call, &disk, error);
    if (r < 0)
        return r;

    request->subject = g_strdup(disk->name);
    request->edit.section = disk_own_section(disk, (Origin){LAYER_RUNTIME}, &stable);
    r = read_arguments(request, kind, error);
    if (r < 0)
        return r;

    bool persistent = request->edit.layer == LAYER_PERSISTENT;
    if (persistent && !stable && kind == EDIT_SET)
        return bus_fail(
            error, SLICED_ERROR("NoStableIdentity"),
            "%s has no WWID, serial or bus path of its own to know it by after a reboot. Set it for this boot only, or "
            "write a [Disk] section.",
            disk->name);
    return submit(methods, g_steal_pointer(&request), POLKIT_DISK, persistent ? POLKIT_PERSISTENT : NULL,
                  (Handler){handler, methods}, error);
}

static int method_set_slice_policy(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return edit_slice(methods, call, EDIT_SET, method_set_slice_policy, error);
}

static int method_reset_slice_policy(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return edit_slice(methods, call, EDIT_RESET, method_reset_slice_policy, error);
}

static int method_set_disk_policy(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return edit_disk(methods, call, EDIT_SET, method_set_disk_policy, error);
}

static int method_reset_disk_policy(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return edit_disk(methods, call, EDIT_RESET, method_reset_disk_policy, error);
}

static int method_unassign(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return edit_slice(methods, call, EDIT_UNASSIGN, method_unassign, error);
}

static int method_reload(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return submit(methods, request_new(REQUEST_RELOAD, call), POLKIT_RELOAD, NULL, (Handler){method_reload, methods},
                  error);
}

static int method_release(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return submit(methods, request_new(REQUEST_RELEASE, call), POLKIT_RELEASE, NULL, (Handler){method_release, methods},
                  error);
}

static int method_set_mode(sd_bus_message *call, void *methods, sd_bus_error *error) {
    g_autoptr(Request) request = request_new(REQUEST_MODE, call);
    g_autofree char *cause = NULL;
    const char *name;

    int r = sd_bus_message_read(call, "s", &name);
    if (r < 0)
        return r;
    if (value_parse_mode(name, &request->mode, &cause) < 0)
        return bus_fail(error, SLICED_ERROR("InvalidSetting"), "%s", cause);
    request->edit.layer = LAYER_PERSISTENT;
    return submit(methods, g_steal_pointer(&request), POLKIT_PERSISTENT, NULL, (Handler){method_set_mode, methods},
                  error);
}

static int method_list_slices(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return object_table_reply_list(((Methods *)methods)->slices, call, compare_targets);
}

static int method_list_disks(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return object_table_reply_list(((Methods *)methods)->disks, call, compare_disk_names);
}

static int method_get_slice(sd_bus_message *call, void *methods, sd_bus_error *error) {
    g_autofree char *name = NULL;
    int r = read_target(call, &name, error);
    if (r < 0)
        return r;

    const char *path = object_table_path(((Methods *)methods)->slices, name);
    if (!path)
        return bus_fail(error, SLICED_ERROR("NoSuchSlice"), "The policy does not name %s.", name);
    return sd_bus_reply_method_return(call, "o", path);
}

static int method_get_disk(sd_bus_message *call, void *methods, sd_bus_error *error) {
    const Disk *disk;
    int r = read_disk(methods, call, &disk, error);

    return r < 0 ? r
                 : sd_bus_reply_method_return(call, "o", object_table_path(((Methods *)methods)->disks, disk->name));
}

static void answer_borrower(void *data, const Disk *disk, int fd, const char *cause) {
    g_autoptr(sd_bus_message) call = data;
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;

    if (fd == -EBUSY)
        bus_fail(&error, SLICED_ERROR("Busy"), "%s is %s.", disk->name, cause);
    else if (fd == -ENODEV)
        bus_fail(&error, SLICED_ERROR("NoSuchDisk"), "%s has gone.", disk->name);
    else if (fd < 0)
        bus_fail(&error, SLICED_ERROR("Failed"), "%s: %s", disk->name, cause);

    if (fd < 0)
        sd_bus_reply_method_error(call, &error);
    else
        sd_bus_reply_method_return(call, "h", fd);
}

static int method_acquire_disk(sd_bus_message *call, void *data, sd_bus_error *error) {
    Methods *methods = data;
    const Disk *disk;
    uint64_t usec;
    int r = read_disk(methods, call, &disk, error);

    if (r < 0 || (r = sd_bus_message_read(call, "t", &usec)) < 0)
        return r;
    if (usec == 0 || usec > LONGEST_LOAN)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "A loan must be longer than 0 and at most 24 hours.");

    r = caller_authorize(methods->callers, call, POLKIT_DISK, NULL, (Handler){method_acquire_disk, methods}, error);
    if (r > 0)
        disks_lend(methods->all->disks, disk->name, (Borrower){usec, answer_borrower, sd_bus_message_ref(call)});
    return r < 0 ? r : 1;
}

static int method_get_pressure(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return pressure_serve_get(((Methods *)methods)->pressure, call, error);
}

static int method_watch_pressure(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return pressure_serve_watch(((Methods *)methods)->pressure, call, error);
}

static int method_unwatch_pressure(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return pressure_serve_unwatch(((Methods *)methods)->pressure, call, error);
}

static int method_list_incidents(sd_bus_message *call, void *data, sd_bus_error *error) {
    const Methods *methods = data;
    uint64_t since = 0;

    int r = sd_bus_message_is_empty(call) ? 0 : sd_bus_message_read(call, "t", &since);
    return r < 0 ? r : incidents_serve_list(methods->all->recorder, methods->callers, call, since);
}

static int method_count_incidents(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return incidents_serve_counts(((Methods *)methods)->all->recorder, call);
}

static int method_get_fullness(sd_bus_message *call, void *methods, sd_bus_error *error) {
    uint64_t since, until;

    int r = sd_bus_message_read(call, "tt", &since, &until);
    if (r < 0)
        return r;

    g_autoptr(GPtrArray) resources =
        fullness_store_sum(recorder_fullness(((Methods *)methods)->all->recorder), since, until);
    return bus_reply_dicts(call, resources);
}

static int method_notify(sd_bus_message *call, void *data, sd_bus_error *error) {
    Methods *methods = data;
    int r = caller_authorize(methods->callers, call, POLKIT_PERSISTENT, NULL, (Handler){method_notify, methods}, error);

    return r > 0 ? incidents_serve_notify(methods->all->courier, call, error) : r < 0 ? r : 1;
}

static int method_freeze(sd_bus_message *call, void *data, sd_bus_error *error) {
    Methods *methods = data;
    g_autofree char *target = NULL;
    uint64_t usec;

    int r = read_target(call, &target, error);
    if (r < 0 || (r = sd_bus_message_read(call, "t", &usec)) < 0)
        return r;
    r = caller_authorize(methods->callers, call, POLKIT_RUNTIME, NULL, (Handler){method_freeze, methods}, error);
    return r > 0 ? freezing_serve_freeze(methods->all, call, target, usec, error) : r < 0 ? r : 1;
}

static int method_thaw(sd_bus_message *call, void *data, sd_bus_error *error) {
    Methods *methods = data;
    g_autofree char *target = NULL;

    int r = read_target(call, &target, error);
    if (r < 0)
        return r;
    r = caller_authorize(methods->callers, call, POLKIT_RUNTIME, NULL, (Handler){method_thaw, methods}, error);
    return r > 0 ? freezing_serve_thaw(methods->all, call, target) : r < 0 ? r : 1;
}

static int method_list_frozen(sd_bus_message *call, void *methods, sd_bus_error *error) {
    g_autoptr(GPtrArray) frozen = freezer_list(((Methods *)methods)->all->freezer);

    return bus_reply_dicts(call, frozen);
}

static int method_enter_background(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return background_serve(((Methods *)methods)->background, call, error);
}

static int method_yield_in_place(sd_bus_message *call, void *methods, sd_bus_error *error) {
    return in_place_serve(((Methods *)methods)->in_place, call, error);
}

/* The handlers decide who may do what. */
#define ANYONE SD_BUS_VTABLE_UNPRIVILEGED
#define PROPERTY(name, signature) REPORT_PROPERTY(name, signature, offsetof(Methods, manager))

const sd_bus_vtable manager_vtable[] = {
    SD_BUS_VTABLE_START(0),
    PROPERTY("Version", "s"),
    PROPERTY("State", "s"),
    PROPERTY("Mode", "s"),
    PROPERTY("Reasons", "as"),
    PROPERTY("Findings", "aa{sv}"),
    PROPERTY("CgroupMode", "s"),
    PROPERTY("IOController", "s"),
    PROPERTY("MemoryController", "s"),
    PROPERTY("PressureAvailable", "b"),
    SD_BUS_METHOD_WITH_ARGS("SetSlicePolicy", SD_BUS_ARGS("s", slice, "a{sv}", settings, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_set_slice_policy, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ResetSlicePolicy", SD_BUS_ARGS("s", slice, "as", keys, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_reset_slice_policy, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("SetDiskPolicy", SD_BUS_ARGS("s", disk, "a{sv}", settings, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_set_disk_policy, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ResetDiskPolicy", SD_BUS_ARGS("s", disk, "as", keys, "a{sv}", options),
                            SD_BUS_RESULT("a{sv}", result), method_reset_disk_policy, ANYONE),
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
    SD_BUS_METHOD_WITH_ARGS("EnterBackground", SD_BUS_ARGS("s", label, "a{sv}", settings), SD_BUS_RESULT("s", scope),
                            method_enter_background, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("YieldInPlace", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_yield_in_place, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ListIncidents", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", incidents), method_list_incidents,
                            ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ListIncidentsSince", SD_BUS_ARGS("t", usec), SD_BUS_RESULT("aa{sv}", incidents),
                            method_list_incidents, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("CountIncidents", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", counts), method_count_incidents,
                            ANYONE),
    SD_BUS_METHOD_WITH_ARGS("GetFullness", SD_BUS_ARGS("t", since_usec, "t", until_usec),
                            SD_BUS_RESULT("aa{sv}", resources), method_get_fullness, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Notify", SD_BUS_ARGS("s", event, "s", message, "s", details, "s", json), SD_BUS_NO_RESULT,
                            method_notify, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Freeze", SD_BUS_ARGS("s", slice, "t", usec), SD_BUS_NO_RESULT, method_freeze, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Thaw", SD_BUS_ARGS("s", slice), SD_BUS_RESULT("b", changed), method_thaw, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("ListFrozen", SD_BUS_NO_ARGS, SD_BUS_RESULT("aa{sv}", frozen), method_list_frozen, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("SetMode", SD_BUS_ARGS("s", mode), SD_BUS_NO_RESULT, method_set_mode, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Reload", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_reload, ANYONE),
    SD_BUS_METHOD_WITH_ARGS("Release", SD_BUS_NO_ARGS, SD_BUS_NO_RESULT, method_release, ANYONE),
    SD_BUS_SIGNAL_WITH_ARGS("PressureChanged",
                            SD_BUS_ARGS("u", id, "s", slice, "s", resource, "b", above, "a{sv}", figures), 0),
    SD_BUS_SIGNAL_WITH_ARGS("IncidentBegan", SD_BUS_ARGS("a{sv}", incident), 0),
    SD_BUS_SIGNAL_WITH_ARGS("IncidentEnded", SD_BUS_ARGS("a{sv}", incident), 0),
    SD_BUS_SIGNAL_WITH_ARGS("KillImminent", SD_BUS_ARGS("s", unit, "s", cgroup, "t", usec), 0),
    SD_BUS_VTABLE_END,
};
