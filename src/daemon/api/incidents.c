#include "daemon/api/incidents.h"

#include "base/bus-util.h"
#include "base/text.h"
#include "monitor/incident-text.h"

/* The kernel takes 128 KiB for a variable of the environment. */
#define LONGEST_TEXT ((size_t)64 << 10)
#define LONGEST_JSON ((size_t)4 << 20)

/* To copy each of a thousand incidents, only to add its message, would hold up the loop twice as long. */
static int append_incident(sd_bus_message *message, GVariant *incident, bool privileged) {
    g_autoptr(GVariant) shown = incident_as_seen(incident, privileged);
    g_autofree char *text = incident_describe(shown);
    int r = sd_bus_message_open_container(message, SD_BUS_TYPE_ARRAY, "{sv}");

    if (r >= 0)
        r = bus_append_children(message, shown);
    if (r >= 0)
        r = sd_bus_message_append(message, "{sv}", "message", "s", text);
    return r < 0 ? r : sd_bus_message_close_container(message);
}

int incidents_serve_list(const Recorder *recorder, Callers *callers, sd_bus_message *call, uint64_t since) {
    g_autoptr(GPtrArray) stored = incident_store_list(recorder_store(recorder), since);
    g_autoptr(sd_bus_message) reply = NULL;
    uid_t uid;

    int r = caller_uid(callers, call, &uid);
    if (r < 0 || (r = sd_bus_message_new_method_return(call, &reply)) < 0)
        return r;
    r = sd_bus_message_open_container(reply, SD_BUS_TYPE_ARRAY, "a{sv}");
    FOREACH (GVariant, incident, stored)
        r = r < 0 ? r : append_incident(reply, incident, uid == 0);
    return r < 0 || (r = sd_bus_message_close_container(reply)) < 0 ? r : sd_bus_send(NULL, reply, NULL);
}

int incidents_serve_counts(const Recorder *recorder, sd_bus_message *call) {
    g_autoptr(GPtrArray) counts = recorder_list_counts(recorder);

    return bus_reply_dicts(call, counts);
}

void incidents_signal(sd_bus *bus, GVariant *incident, bool ended) {
    g_autoptr(sd_bus_message) signal = NULL;

    if (sd_bus_message_new_signal(bus, &signal, SLICED_PATH, SLICED_MANAGER,
                                  ended ? "IncidentEnded" : "IncidentBegan") >= 0 &&
        append_incident(signal, incident, false) >= 0)
        sd_bus_send(bus, signal, NULL);
}

static void on_delivered(void *data, const char *failure) {
    g_autoptr(sd_bus_message) call = data;

    if (failure)
        sd_bus_reply_method_errorf(call, SLICED_ERROR("Failed"), "%s", failure);
    else
        sd_bus_reply_method_return(call, NULL);
}

int incidents_serve_notify(Courier *courier, sd_bus_message *call, sd_bus_error *error) {
    Notice notice;

    int r = sd_bus_message_read(call, "ssss", &notice.event, &notice.message, &notice.details, &notice.json);
    if (r < 0)
        return r;
    if (!string_in(notice.event, STRINGS("test", "report")))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The event has to be test or report.");
    if (strlen(notice.message) + strlen(notice.details) > LONGEST_TEXT || strlen(notice.json) > LONGEST_JSON)
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "A notice may have 64 KiB of text and 4 MiB of JSON.");

    g_autofree char *details = g_strdelimit(g_strdup(notice.details), "\n", ' ');
    if (!text_is_printable(notice.message) || !text_is_printable(details))
        return bus_fail(error, SD_BUS_ERROR_INVALID_ARGS, "The text holds a control character.");
    if (!courier_has_commands(courier))
        return bus_fail(error, SLICED_ERROR("Failed"),
                        "No command is set. Add Exec= to a [Notify] section, and run \"slicectl reload\".");
    courier_send(courier, &notice, on_delivered, sd_bus_message_ref(call));
    return 1;
}
