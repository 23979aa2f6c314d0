#include "daemon/api/api.h"

#include "daemon/api/methods.h"
#include "daemon/api/polkit.h"
#include "daemon/units.h"

static const sd_bus_vtable slice_vtable[] = {
    SD_BUS_VTABLE_START(0),
    REPORT_PROPERTY("Name", "s", 0),
    REPORT_PROPERTY("Unit", "s", 0),
    REPORT_PROPERTY("RunningUnits", "t", 0),
    REPORT_PROPERTY("ControlGroup", "s", 0),
    REPORT_PROPERTY("State", "s", 0),
    REPORT_PROPERTY("Populated", "b", 0),
    REPORT_PROPERTY("UnitsShareIO", "b", 0),
    REPORT_PROPERTY("IOWeight", "t", 0),
    REPORT_PROPERTY("MemoryMin", "t", 0),
    REPORT_PROPERTY("MemoryLow", "t", 0),
    REPORT_PROPERTY("MemoryHigh", "t", 0),
    REPORT_PROPERTY("MemoryMax", "t", 0),
    REPORT_PROPERTY("MemorySwapMax", "t", 0),
    REPORT_PROPERTY("CPUWeight", "t", 0),
    REPORT_PROPERTY("EffectiveMemoryMin", "t", 0),
    REPORT_PROPERTY("EffectiveMemoryLow", "t", 0),
    REPORT_PROPERTY("Settings", "aa{sv}", 0),
    REPORT_PROPERTY("Members", "aa{sv}", 0),
    SD_BUS_VTABLE_END,
};

static const sd_bus_vtable disk_vtable[] = {
    SD_BUS_VTABLE_START(0),
    REPORT_PROPERTY("Name", "s", 0),
    REPORT_PROPERTY("Node", "s", 0),
    REPORT_PROPERTY("DeviceNumber", "s", 0),
    REPORT_PROPERTY("Model", "s", 0),
    REPORT_PROPERTY("Firmware", "s", 0),
    REPORT_PROPERTY("Serial", "s", 0),
    REPORT_PROPERTY("WWID", "s", 0),
    REPORT_PROPERTY("Path", "s", 0),
    REPORT_PROPERTY("Class", "s", 0),
    REPORT_PROPERTY("Size", "t", 0),
    REPORT_PROPERTY("Managed", "b", 0),
    REPORT_PROPERTY("State", "s", 0),
    REPORT_PROPERTY("Reason", "s", 0),
    REPORT_PROPERTY("Message", "s", 0),
    REPORT_PROPERTY("WeightControl", "s", 0),
    REPORT_PROPERTY("ModelSource", "s", 0),
    REPORT_PROPERTY("Solution", "s", 0),
    REPORT_PROPERTY("CostModel", "s", 0),
    REPORT_PROPERTY("CostQoS", "s", 0),
    REPORT_PROPERTY("Scheduler", "s", 0),
    REPORT_PROPERTY("WritebackThrottling", "b", 0),
    REPORT_PROPERTY("IOStatistics", "b", 0),
    REPORT_PROPERTY("AutoTune", "s", 0),
    REPORT_PROPERTY("LearnedModel", "s", 0),
    REPORT_PROPERTY("LearnedConfidence", "s", 0),
    REPORT_PROPERTY("LastAdjustment", "s", 0),
    REPORT_PROPERTY("LastAdjustmentUSec", "t", 0),
    REPORT_PROPERTY("Activity", "s", 0),
    REPORT_PROPERTY("ActivityMessage", "s", 0),
    REPORT_PROPERTY("HeldUnit", "s", 0),
    REPORT_PROPERTY("ProtectedUnit", "s", 0),
    REPORT_PROPERTY("HeldBandwidth", "t", 0),
    REPORT_PROPERTY("HeldIOPS", "t", 0),
    REPORT_PROPERTY("Holds", "t", 0),
    REPORT_PROPERTY("Settings", "aa{sv}", 0),
    SD_BUS_VTABLE_END,
};

struct Api {
    Methods methods;
};

Api *api_new(const Subsystems *all) {
    Callers *callers = callers_new();
    Api api = {{
        .all = all,
        .callers = callers,
        .requests = request_queue_new(all),
        .pressure = pressure_watches_new(all, callers),
        .background = background_calls_new(all, callers),
        .in_place = in_place_new(all),
        .manager = {g_strdup(SLICED_PATH), SLICED_MANAGER},
        .slices = object_table_new(all->bus, SLICED_PATH "/slice", SLICED_SLICE),
        .disks = object_table_new(all->bus, SLICED_PATH "/disk", SLICED_DISK),
    }};

    return g_memdup2(&api, sizeof api);
}

void api_free(Api *api) {
    Methods *methods = &api->methods;

    request_queue_free(methods->requests);
    pressure_watches_free(methods->pressure);
    background_calls_free(methods->background);
    in_place_free(methods->in_place);
    callers_free(methods->callers);
    object_table_free(methods->slices);
    object_table_free(methods->disks);
    bus_object_clear(&methods->manager);
    g_free(api);
}

int api_register(Api *api) {
    Methods *methods = &api->methods;
    sd_bus *bus = methods->all->bus;
    int r = sd_bus_add_filter(bus, NULL, callers_ration, methods->callers);

    if (r >= 0)
        r = sd_bus_add_object_vtable(bus, NULL, SLICED_PATH, SLICED_MANAGER, manager_vtable, methods);
    if (r >= 0)
        r = sd_bus_add_object_manager(bus, NULL, SLICED_PATH);
    if (r >= 0)
        r = object_table_register(methods->slices, slice_vtable);
    return r < 0 ? r : object_table_register(methods->disks, disk_vtable);
}

void api_publish_manager(Api *api, const ManagerStatus *status) {
    bus_object_update(&api->methods.manager, api->methods.all->bus, manager_status_to_dict(status));
}

void api_publish_unit(Api *api, const char *name, const UnitStatus *status) {
    object_table_update(api->methods.slices, name, status ? unit_status_to_dict(status) : NULL);
}

void api_publish_disk(Api *api, const char *name, const DiskStatus *status) {
    object_table_update(api->methods.disks, name, status ? disk_status_to_dict(status) : NULL);
}

void api_note_progress(Api *api) {
    request_queue_wake(api->methods.requests);
}

void api_note_roster(Api *api) {
    pressure_watches_retry(api->methods.pressure);
}

void api_reload(Api *api) {
    request_queue_add(api->methods.requests, request_new(REQUEST_RELOAD, NULL));
}

void api_tidy(Api *api) {
    pressure_watches_retry(api->methods.pressure);
    if (request_queue_is_empty(api->methods.requests))
        units_prune_paths(api->methods.all->units);
}
