#include "daemon/api/object.h"

#include "base/basics.h"
#include "base/bus-util.h"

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

struct ObjectTable {
    sd_bus *bus;
    const char *prefix, *interface;
    GHashTable *objects; /* name -> BusObject */
};

static void object_free(void *object) {
    bus_object_clear(object);
    g_free(object);
}

ObjectTable *object_table_new(sd_bus *bus, const char *prefix, const char *interface) {
    ObjectTable table = {bus, prefix, interface, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, object_free)};

    return g_memdup2(&table, sizeof table);
}

void object_table_free(ObjectTable *table) {
    g_hash_table_unref(table->objects);
    g_free(table);
}

static int find_object(sd_bus *bus, const char *path, const char *interface, void *data, void **ret,
                       sd_bus_error *error) {
    const ObjectTable *table = data;
    g_autofree char *name = NULL;
    BusObject *object =
        sd_bus_path_decode(path, table->prefix, &name) > 0 ? g_hash_table_lookup(table->objects, name) : NULL;

    if (!object || !streq(object->path, path))
        return 0;
    *ret = object;
    return 1;
}

static int list_objects(sd_bus *bus, const char *prefix, void *data, char ***ret, sd_bus_error *error) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();

    FOREACH_VALUE (const BusObject, object, ((ObjectTable *)data)->objects)
        g_strv_builder_add(paths, object->path);
    *ret = g_strv_builder_end(paths); /* GLib allocates with malloc() */
    return 0;
}

int object_table_register(ObjectTable *table, const sd_bus_vtable *vtable) {
    int r = sd_bus_add_fallback_vtable(table->bus, NULL, table->prefix, table->interface, vtable, find_object, table);

    return r < 0 ? r : sd_bus_add_node_enumerator(table->bus, NULL, table->prefix, list_objects, table);
}

void object_table_update(ObjectTable *table, const char *name, GVariant *properties) {
    BusObject *object = g_hash_table_lookup(table->objects, name);

    if (!properties) {
        /* sd-bus has to find the object to signal its removal. */
        if (object)
            sd_bus_emit_object_removed(table->bus, object->path);
        g_hash_table_remove(table->objects, name);
        return;
    }
    if (!object) {
        object = g_memdup2(&(BusObject){.interface = table->interface}, sizeof(BusObject));
        if (sd_bus_path_encode(table->prefix, name, &object->path) < 0)
            g_error("out of memory");
        g_hash_table_insert(table->objects, g_strdup(name), object);
    }
    bus_object_update(object, table->bus, properties);
}

const char *object_table_path(const ObjectTable *table, const char *name) {
    const BusObject *object = g_hash_table_lookup(table->objects, name);

    return object ? object->path : NULL;
}

int object_table_reply_list(const ObjectTable *table, sd_bus_message *call, GCompareFunc order) {
    g_autoptr(GPtrArray) names = sorted_keys(table->objects);
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(so)"));

    g_ptr_array_sort(names, order);
    FOREACH (const char, name, names)
        g_variant_builder_add(&list, "(so)", name, object_table_path(table, name));

    g_autoptr(GVariant) value = g_variant_ref_sink(g_variant_builder_end(&list));
    return bus_reply_value(call, value);
}
