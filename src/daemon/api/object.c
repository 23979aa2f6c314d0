#include "daemon/api/object.h"

#include "base/basics.h"

BusObject bus_object_new(const char *prefix, const char *name, const char *interface) {
    BusObject object = {.interface = interface};
    if (sd_bus_path_encode(prefix, name, &object.path) < 0)
        g_error("out of memory");
    return object;
}

static void signal_differences(const BusObject *object, sd_bus *bus, GVariant *old) {
    g_autoptr(GStrvBuilder) changed = g_strv_builder_new();
    GVariantIter iter;
    const char *name;
    GVariant *value;

    g_variant_iter_init(&iter, object->report);
    while (g_variant_iter_loop(&iter, "{&sv}", &name, &value)) {
        g_autoptr(GVariant) before = g_variant_lookup_value(old, name, NULL);
        if (!before || !g_variant_equal(before, value))
            g_strv_builder_add(changed, name);
    }

    g_auto(GStrv) names = g_strv_builder_end(changed);
    if (names[0])
        sd_bus_emit_properties_changed_strv(bus, object->path, object->interface, names);
}

void bus_object_update(BusObject *object, sd_bus *bus, GVariant *report) {
    g_autoptr(GVariant) old = object->report;

    object->report = report;
    if (!old)
        sd_bus_emit_object_added(bus, object->path);
    else if (!g_variant_equal(old, report))
        signal_differences(object, bus, old);
}

void bus_object_withdraw(BusObject *object, sd_bus *bus) {
    if (object->report)
        sd_bus_emit_object_removed(bus, object->path);
    g_clear_pointer(&object->report, g_variant_unref);
}

void bus_object_clear(BusObject *object) {
    g_clear_pointer(&object->report, g_variant_unref);
    replace_string(&object->path, NULL);
}

int bus_object_get(sd_bus *bus, const char *path, const char *interface, const char *property, sd_bus_message *reply,
                   void *data, sd_bus_error *error) {
    const BusObject *object = data;
    g_autoptr(GVariant) value = g_variant_lookup_value(object->report, property, NULL);
    return value ? bus_append_value(reply, value) : -ENODATA;
}
