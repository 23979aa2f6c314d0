#include "cli/top/activity.h"

#include "base/basics.h"
#include "base/bus-util.h"

#define PATIENCE (500 * USEC_PER_MSEC)

static int on_reply(sd_bus_message *reply, void *data, sd_bus_error *error) {
    const char *text = "";

    if (!sd_bus_message_get_error(reply))
        sd_bus_message_read(reply, "v", "s", &text);
    *(char **)data = g_strdup(text);
    return 0;
}

char *activity_of_disk(const char *name) {
    uint64_t deadline = now_monotonic() + PATIENCE;
    g_autofree char *path = NULL, *answer = NULL;
    sd_bus *bus = NULL;

    /* A call that waits would wait for the broker's greeting too, and with no time limit of ours. */
    int r = sd_bus_open_system(&bus);
    if (r >= 0 && (r = sd_bus_path_encode(SLICED_PATH "/disk", name, &path)) >= 0)
        r = sd_bus_call_method_async(bus, NULL, SLICED_BUS_NAME, path, "org.freedesktop.DBus.Properties", "Get",
                                     on_reply, &answer, "ss", SLICED_DISK, "ActivityMessage");
    for (uint64_t now; r >= 0 && !answer && (now = now_monotonic()) < deadline;)
        if ((r = sd_bus_process(bus, NULL)) == 0)
            r = sd_bus_wait(bus, deadline - now);
    sd_bus_close_unref(bus);
    return isempty(answer) ? NULL : g_steal_pointer(&answer);
}
