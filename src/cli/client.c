#include "cli/client.h"

#include "base/bus-util.h"
#include "base/files.h"
#include "base/log.h"
#include "base/quantity.h"
#include "cli/json.h"
#include "cli/polkit-agent.h"
#include "config/keys.h"
#include "config/names.h"
#include "config/target.h"
#include "disk/disk.h"

/* polkit may ask for a password. */
#define CALL_PATIENCE (6 * USEC_PER_MINUTE)

static bool may_prompt;

void client_allow_prompts(bool allowed) {
    may_prompt = allowed;
}

int client_connect(sd_bus **ret) {
    int r = sd_bus_open_system(ret);
    if (r < 0)
        log_error("Cannot connect to the system bus: %s", g_strerror(-r));
    return r;
}

void client_complain(const sd_bus_error *error, int r) {
    json_name_error(error->name);
    if (sd_bus_error_has_names(error, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER)) {
        log_error("sliced is not running. Start it with \"systemctl enable --now sliced\".");
        return;
    }

    if (sd_bus_error_has_names(error, SD_BUS_ERROR_NO_REPLY, SD_BUS_ERROR_TIMEOUT)) {
        log_error("sliced gave no answer. See \"systemctl status sliced\".");
        return;
    }
    if (sd_bus_error_has_names(error, SD_BUS_ERROR_ACCESS_DENIED, SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED)) {
        log_error("Access denied. %s", bus_error_text(error, r));
        return;
    }

    g_auto(GStrv) lines = g_strsplit(bus_error_text(error, r), "\n", -1);
    FOREACH_STRING (line, lines)
        log_error("%s", line);
    if (sd_bus_error_has_name(error, SLICED_ERROR("NeedsForce")))
        log_error("Add --force if you mean it.");
}

static int call_once(sd_bus *bus, const char *method, GVariant *arguments, bool prompt, GVariant **ret,
                     sd_bus_error *error) {
    g_autoptr(sd_bus_message) call = NULL, reply = NULL;

    int r = bus_new_call(bus, SLICED_BUS_NAME, SLICED_PATH, SLICED_MANAGER, method, arguments, &call);
    if (r >= 0)
        r = sd_bus_message_set_allow_interactive_authorization(call, prompt);
    if (r >= 0)
        r = sd_bus_call(bus, call, CALL_PATIENCE, error, &reply);
    if (r >= 0 && ret && (r = bus_read_value(reply, ret)) == 0)
        r = -EBADMSG;
    return r;
}

/* Most calls need no password, and so no agent. */
int client_try(sd_bus *bus, const char *method, GVariant *arguments, GVariant **ret, sd_bus_error *error) {
    g_autoptr(GVariant) kept = arguments ? g_variant_ref_sink(arguments) : NULL;

    int r = call_once(bus, method, kept, false, ret, error);
    if (!may_prompt || !sd_bus_error_has_name(error, SD_BUS_ERROR_INTERACTIVE_AUTHORIZATION_REQUIRED))
        return r;

    polkit_agent_start();
    sd_bus_error_free(error);
    return call_once(bus, method, kept, true, ret, error);
}

int client_call(sd_bus *bus, const char *method, GVariant *arguments, GVariant **ret) {
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
    int r = client_try(bus, method, arguments, ret, &error);
    if (r < 0)
        client_complain(&error, r);
    return r;
}

static int compare_slices(const void *a, const void *b) {
    const char *x = dict_string(*(GVariant *const *)a, "Name"), *y = dict_string(*(GVariant *const *)b, "Name");
    return compare_targets(&x, &y);
}

static int compare_disks(const void *a, const void *b) {
    const char *x = dict_string(*(GVariant *const *)a, "Name"), *y = dict_string(*(GVariant *const *)b, "Name");
    return compare_disk_names(&x, &y);
}

static GPtrArray *collect(GVariant *objects, const char *interface, GCompareFunc order) {
    GPtrArray *reports = dict_list_new();

    for (size_t i = 0; i < g_variant_n_children(objects); i++) {
        g_autoptr(GVariant) interfaces = NULL;
        g_variant_get_child(objects, i, "{o@a{sa{sv}}}", NULL, &interfaces);
        GVariant *report = g_variant_lookup_value(interfaces, interface, NULL);
        if (report)
            g_ptr_array_add(reports, report);
    }
    g_ptr_array_sort(reports, order);
    return reports;
}

static int query(sd_bus *bus, const char *interface, const char *method, const char *argument, const char *signature,
                 GVariant **ret) {
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
    g_autoptr(sd_bus_message) reply = NULL;

    int r = sd_bus_call_method(bus, SLICED_BUS_NAME, SLICED_PATH, interface, method, &error, &reply,
                               argument ? "s" : NULL, argument);
    if (r >= 0)
        r = sd_bus_message_has_signature(reply, signature) ? bus_read_value(reply, ret) : -EBADMSG;
    if (r < 0)
        client_complain(&error, r);
    return r;
}

int client_manager(sd_bus *bus, GVariant **ret) {
    return query(bus, "org.freedesktop.DBus.Properties", "GetAll", SLICED_MANAGER, "a{sv}", ret);
}

int client_snapshot(sd_bus *bus, Snapshot *ret) {
    g_autoptr(GVariant) objects = NULL;

    int r = client_manager(bus, &ret->manager);
    if (r >= 0)
        r = query(bus, "org.freedesktop.DBus.ObjectManager", "GetManagedObjects", NULL, "a{oa{sa{sv}}}", &objects);
    if (r < 0)
        return r;

    ret->slices = collect(objects, SLICED_SLICE, compare_slices);
    ret->disks = collect(objects, SLICED_DISK, compare_disks);
    return 0;
}

void snapshot_clear(Snapshot *snapshot) {
    g_clear_pointer(&snapshot->manager, g_variant_unref);
    g_clear_pointer(&snapshot->slices, g_ptr_array_unref);
    g_clear_pointer(&snapshot->disks, g_ptr_array_unref);
}

/* Services run in system.slice, which takes the key from the root slice unless it has its own. */
bool snapshot_may_shelter(const Snapshot *snapshot) {
    bool allowed = true;

    FOREACH_STRING (name, STRINGS(ROOT_SLICE, "system.slice")) {
        GVariant *slice = reports_find(snapshot->slices, name);
        g_autoptr(GPtrArray) settings = dict_list(slice, "Settings");

        FOREACH (GVariant, setting, settings)
            if (streq(dict_string(setting, "key"), keys[KEY_AUTO_PROTECT].name))
                allowed = !streq(dict_string(setting, "wanted"), "no");
    }
    return allowed;
}

bool snapshot_observes(const Snapshot *snapshot) {
    return streq(dict_string(snapshot->manager, "Mode"), keys[KEY_MODE].choices[MODE_OBSERVE]);
}

GVariant *reports_find(const GPtrArray *reports, const char *name) {
    FOREACH (GVariant, report, reports)
        if (streq(dict_string(report, "Name"), name) || streq(dict_string(report, "Node"), name))
            return report;
    return NULL;
}

char *disk_argument(const char *text) {
    char *node = NULL;
    return strchr(text, '/') && path_canonical(text, &node) >= 0 ? node : g_strdup(text);
}

bool arguments_are_text(char *const *arguments) {
    FOREACH_STRING (argument, arguments)
        if (!g_utf8_validate(argument, -1, NULL)) {
            log_error("\"%s\" is not UTF-8.", argument);
            return false;
        }
    return true;
}

dev_t disk_report_device(GVariant *report) {
    dev_t device = 0;
    parse_device_number(dict_string(report, "DeviceNumber"), &device);
    return device;
}

bool disk_report_has_bfq(GVariant *report) {
    return streq(dict_string(report, "Scheduler"), "bfq");
}

bool disk_report_is_tuned(GVariant *report) {
    return streq(dict_string(report, "AutoTune"), "yes");
}

bool disk_report_has_only_profile(GVariant *report) {
    return streq(dict_string(report, "ModelSource"), "class") && !disk_report_is_tuned(report);
}

bool disk_report_may_get_caps(GVariant *report) {
    return disk_report_is_tuned(report) && !dict_boolean(report, "Managed");
}

bool disk_report_has_activity(GVariant *report, const char *activity) {
    return streq(dict_string(report, "Activity"), activity);
}
