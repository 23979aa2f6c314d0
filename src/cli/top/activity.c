#include "cli/top/activity.h"

#include "base/bus-util.h"
#include "base/dict.h"

#define PATIENCE (500 * USEC_PER_MSEC)

static int on_reply(sd_bus_message *reply, void *slot, sd_bus_error *error) {
    *(sd_bus_message **)slot = sd_bus_message_ref(reply);
    return 0;
}

/* The reply's first value, or NULL. */
static GVariant *ask(const char *path, const char *interface, const char *member, const char *types, ...) {
    uint64_t deadline = now_monotonic() + PATIENCE;
    g_autoptr(sd_bus_message) reply = NULL;
    GVariant *value = NULL;
    sd_bus *bus = NULL;
    va_list arguments;

    /* A call that waits would wait for the broker's greeting too, and with no time limit of ours. */
    int r = sd_bus_open_system(&bus);
    va_start(arguments, types);
    if (r >= 0)
        r = sd_bus_call_method_asyncv(bus, NULL, SLICED_BUS_NAME, path, interface, member, on_reply, &reply, types,
                                      arguments);
    va_end(arguments);
    for (uint64_t now; r >= 0 && !reply && (now = now_monotonic()) < deadline;)
        if ((r = sd_bus_process(bus, NULL)) == 0)
            r = sd_bus_wait(bus, deadline - now);
    if (reply && !sd_bus_message_get_error(reply))
        bus_read_value(reply, &value);
    sd_bus_close_unref(bus);
    return value;
}

char *activity_of_disk(const char *name) {
    g_autofree char *path = NULL;
    g_autoptr(GVariant) boxed =
        sd_bus_path_encode(SLICED_PATH "/disk", name, &path) < 0
            ? NULL
            : ask(path, "org.freedesktop.DBus.Properties", "Get", "ss", SLICED_DISK, "ActivityMessage");
    g_autoptr(GVariant) text = boxed ? g_variant_get_variant(boxed) : NULL;

    return text && *g_variant_get_string(text, NULL) ? g_variant_dup_string(text, NULL) : NULL;
}

GPtrArray *activity_beyond_disks(void) {
    g_autoptr(GVariant) list = ask(SLICED_PATH, SLICED_MANAGER, "ListIncidentsSince", "t", (uint64_t)g_get_real_time());
    g_autoptr(GPtrArray) incidents = list ? dict_list_from(list) : NULL;
    GPtrArray *held = dict_list_new();

    FOREACH (GVariant, incident, incidents)
        if (dict_number(incident, "end") == 0 && streq(dict_string(incident, "action"), "held") &&
            !streq(dict_string(incident, "resource"), "io"))
            g_ptr_array_add(held, g_variant_ref(incident));
    return held;
}
