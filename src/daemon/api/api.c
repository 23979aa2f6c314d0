#include "daemon/api/api.h"

#include "daemon/api/polkit.h"
#include "daemon/disks.h"
#include "daemon/units.h"

static const sd_bus_vtable slice_vtable[] = {
    SD_BUS_VTABLE_START(0),
    REPORT_PROPERTY("Name", "s", 0),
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
    REPORT_PROPERTY("AutoTune", "s", 0),
    REPORT_PROPERTY("LearnedModel", "s", 0),
    REPORT_PROPERTY("LearnedConfidence", "s", 0),
    REPORT_PROPERTY("LastAdjustment", "s", 0),
    REPORT_PROPERTY("LastAdjustmentUSec", "t", 0),
    REPORT_PROPERTY("Settings", "aa{sv}", 0),
    SD_BUS_VTABLE_END,
};

/* So that one piece of code serves both tables. */
G_STATIC_ASSERT(offsetof(ManagedSlice, object) == 0 && offsetof(ManagedDisk, object) == 0);

static int find_object(sd_bus *bus, const char *path, const char *interface, void *table, void **ret,
                       sd_bus_error *error) {
    g_autofree char *prefix = g_path_get_dirname(path), *name = NULL;
    BusObject *object = sd_bus_path_decode(path, prefix, &name) > 0 ? g_hash_table_lookup(table, name) : NULL;

    if (!object || !object->report || !streq(object->path, path))
        return 0;
    *ret = object;
    return 1;
}

static int list_objects(sd_bus *bus, const char *prefix, void *table, char ***ret, sd_bus_error *error) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    FOREACH_VALUE (const BusObject, object, table)
        if (object->report)
            g_strv_builder_add(paths, object->path);
    *ret = g_strv_builder_end(paths); /* GLib allocates with malloc() */
    return 0;
}

static int add_objects(sd_bus *bus, const char *prefix, const char *interface, const sd_bus_vtable *vtable,
                       GHashTable *table) {
    int r = sd_bus_add_fallback_vtable(bus, NULL, prefix, interface, vtable, find_object, table);
    return r < 0 ? r : sd_bus_add_node_enumerator(bus, NULL, prefix, list_objects, table);
}

int bus_api_register(Manager *manager) {
    sd_bus *bus = manager->bus;

    int r = sd_bus_add_filter(bus, NULL, callers_ration, manager->callers);
    if (r >= 0)
        r = sd_bus_add_object_vtable(bus, NULL, SLICED_PATH, SLICED_MANAGER, manager_vtable, manager);
    if (r >= 0)
        r = sd_bus_add_object_manager(bus, NULL, SLICED_PATH);
    if (r >= 0)
        r = add_objects(bus, SLICE_OBJECTS, SLICED_SLICE, slice_vtable, manager->slices);
    return r < 0 ? r : add_objects(bus, DISK_OBJECTS, SLICED_DISK, disk_vtable, manager->disks);
}
