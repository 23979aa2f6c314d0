#include "disk/location.h"

#include "loop/worker.h"

static const size_t text_fields[] = {
    offsetof(Location, chain),        offsetof(Location, mount),   offsetof(Location, journal),
    offsetof(Location, unattributed), offsetof(Location, message), offsetof(Location, similar),
};

#define TEXT_FIELD(location, i) G_STRUCT_MEMBER(char *, location, text_fields[i])

static void block_device_free(void *device) {
    g_free(((BlockDevice *)device)->name);
    g_free(device);
}

void block_devices_add(GPtrArray *devices, const char *name, dev_t number, uint64_t instance) {
    g_ptr_array_add(devices, g_memdup2(&(BlockDevice){g_strdup(name), number, instance}, sizeof(BlockDevice)));
}

bool block_devices_contain(const GPtrArray *devices, dev_t number) {
    FOREACH (const BlockDevice, device, devices)
        if (device->number == number)
            return true;
    return false;
}

Location *location_new(void) {
    Location *location = g_rc_box_new0(Location);

    location->disks = g_ptr_array_new_with_free_func(block_device_free);
    location->layers = g_ptr_array_new_with_free_func(block_device_free);
    return location;
}

Location *location_nowhere(Reason reason, const char *message) {
    Location *location = location_new();

    location->reason = reason;
    location->message = g_strdup(message);
    return location;
}

static void location_clear(void *data) {
    Location *location = data;
    for (size_t i = 0; i < G_N_ELEMENTS(text_fields); i++)
        g_free(TEXT_FIELD(location, i));
    g_ptr_array_unref(location->disks);
    g_ptr_array_unref(location->layers);
}

void location_unref(Location *location) {
    g_rc_box_release_full(location, location_clear);
}

static GVariant *pack_devices(const GPtrArray *devices) {
    GVariantBuilder packed = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(aytt)"));

    FOREACH (const BlockDevice, device, devices)
        g_variant_builder_add(&packed, "(^aytt)", device->name, (uint64_t)device->number, device->instance);
    return g_variant_builder_end(&packed);
}

static void unpack_devices(GVariant *packed, GPtrArray *devices) {
    for (size_t i = 0; i < g_variant_n_children(packed); i++) {
        g_autofree char *name = NULL;
        uint64_t number, instance;
        g_variant_get_child(packed, i, "(^aytt)", &name, &number, &instance);
        block_devices_add(devices, name, number, instance);
    }
}

GVariant *location_pack(const Location *location) {
    char *texts[G_N_ELEMENTS(text_fields)];

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        texts[i] = TEXT_FIELD(location, i);
    return g_variant_new("(u@*@*@*)", location->reason, pack_devices(location->disks), pack_devices(location->layers),
                         texts_pack(texts, G_N_ELEMENTS(texts)));
}

Location *location_unpack(GVariant *packed) {
    g_autoptr(GVariant) disks = NULL, layers = NULL, texts = NULL;
    Location *location = location_new();

    g_variant_get(packed, "(u@*@*@*)", &location->reason, &disks, &layers, &texts);
    unpack_devices(disks, location->disks);
    unpack_devices(layers, location->layers);
    for (size_t i = 0; i < G_N_ELEMENTS(text_fields); i++)
        TEXT_FIELD(location, i) = texts_unpack(texts, i);
    return location;
}

bool location_equal(const Location *a, const Location *b) {
    g_autoptr(GVariant) x = g_variant_ref_sink(location_pack(a)), y = g_variant_ref_sink(location_pack(b));

    return g_variant_equal(x, y);
}

Locations *locations_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)location_unref);
}

Locations *locations_select(const Locations *locations, GHashTable *paths) {
    Locations *selected = locations_new();

    FOREACH_VALUE (const char, path, paths) {
        const Location *location = locations_find(locations, path);
        if (location)
            g_hash_table_insert(selected, g_strdup(path), g_rc_box_acquire((Location *)location));
    }
    return selected;
}

bool location_includes(const Location *location, dev_t device) {
    return block_devices_contain(location->disks, device) || block_devices_contain(location->layers, device);
}
