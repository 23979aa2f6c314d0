#include "daemon/api/incidents.h"

#include "base/bus-util.h"
#include "monitor/incident-text.h"

int incidents_serve_list(const Recorder *recorder, Callers *callers, sd_bus_message *call, uint64_t since) {
    g_autoptr(GPtrArray) stored = incident_store_list(recorder_store(recorder), since), shown = dict_list_new();
    uid_t uid;

    int r = caller_uid(callers, call, &uid);
    if (r < 0)
        return r;
    FOREACH (GVariant, incident, stored)
        g_ptr_array_add(shown, incident_for_reader(incident, uid == 0));
    return bus_reply_dicts(call, shown);
}

int incidents_serve_counts(const Recorder *recorder, sd_bus_message *call) {
    g_autoptr(GPtrArray) counts = recorder_list_counts(recorder);

    return bus_reply_dicts(call, counts);
}

void incidents_signal(sd_bus *bus, GVariant *incident, bool ended) {
    g_autoptr(GVariant) shown = incident_for_reader(incident, false);
    g_autoptr(sd_bus_message) signal = NULL;

    if (sd_bus_message_new_signal(bus, &signal, SLICED_PATH, SLICED_MANAGER,
                                  ended ? "IncidentEnded" : "IncidentBegan") >= 0 &&
        bus_append_value(signal, shown) >= 0)
        sd_bus_send(bus, signal, NULL);
}
