#include "daemon/systemd-client.h"

#include "base/bus-util.h"
#include "base/files.h"
#include "host/detect.h"
#include "unit/job.h"

#define OWNER_CHANGED(name)                                                                                            \
    "type='signal',sender='org.freedesktop.DBus',interface='org.freedesktop.DBus',member='NameOwnerChanged',arg0="     \
    "'" name "'"

struct SystemdClient {
    sd_bus *bus;
    SystemdCallbacks callbacks;
    void *data;
    sd_bus_slot *reloads, *new_jobs, *jobs, *systemd_owner, *oomd_owner, *kills;
};

SystemdClient *systemd_client_new(sd_bus *bus, SystemdCallbacks callbacks, void *data) {
    return g_memdup2(&(SystemdClient){bus, callbacks, data}, sizeof(SystemdClient));
}

void systemd_client_free(SystemdClient *client) {
    sd_bus_slot_unref(client->reloads);
    sd_bus_slot_unref(client->new_jobs);
    sd_bus_slot_unref(client->jobs);
    sd_bus_slot_unref(client->systemd_owner);
    sd_bus_slot_unref(client->oomd_owner);
    sd_bus_slot_unref(client->kills);
    g_free(client);
}

static int on_reloading(sd_bus_message *signal, void *data, sd_bus_error *error) {
    const SystemdClient *client = data;
    int active;

    if (bus_signal_is_broadcast(signal) && sd_bus_message_read(signal, "b", &active) >= 0 && !active)
        client->callbacks.reloaded(client->data);
    return 0;
}

static int on_job_new(sd_bus_message *signal, void *data, sd_bus_error *error) {
    const SystemdClient *client = data;
    const char *unit;

    if (bus_signal_is_broadcast(signal) && sd_bus_message_read(signal, "uos", NULL, NULL, &unit) >= 0)
        client->callbacks.job_queued(client->data, unit);
    return 0;
}

static int on_job_removed(sd_bus_message *signal, void *data, sd_bus_error *error) {
    const SystemdClient *client = data;
    const char *unit, *result;

    if (bus_signal_is_broadcast(signal) && sd_bus_message_read(signal, "uoss", NULL, NULL, &unit, &result) >= 0)
        client->callbacks.job_ended(client->data, unit, result);
    return 0;
}

static int on_killed(sd_bus_message *signal, void *data, sd_bus_error *error) {
    const SystemdClient *client = data;
    const char *cgroup;

    /* It names the cgroup's directory. */
    if (bus_signal_is_broadcast(signal) && sd_bus_message_read(signal, "s", &cgroup) >= 0)
        client->callbacks.oomd_killed(client->data,
                                      cgroup + (path_is_within(cgroup, CGROUP_MOUNT) ? strlen(CGROUP_MOUNT) : 0));
    return 0;
}

static int ignore_reply(sd_bus_message *reply, void *data, sd_bus_error *error) {
    return 0;
}

/* systemd sends no signals unless someone has asked. */
static int subscribe(sd_bus *bus) {
    return sd_bus_call_method_async(bus, NULL, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "Subscribe",
                                    ignore_reply, NULL, NULL);
}

static int on_owner_changed(sd_bus_message *signal, void *data, sd_bus_error *error) {
    const SystemdClient *client = data;
    const char *name, *owner;

    if (!bus_signal_is_broadcast(signal) || sd_bus_message_read(signal, "sss", &name, NULL, &owner) < 0)
        return 0;

    if (streq(name, OOMD_BUS_NAME))
        client->callbacks.oomd_changed(client->data, *owner != '\0');
    else if (*owner) {
        subscribe(client->bus);
        client->callbacks.reloaded(client->data);
    }
    return 0;
}

int systemd_client_start(SystemdClient *client) {
    sd_bus *bus = client->bus;
    int r = sd_bus_match_signal(bus, &client->reloads, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "Reloading",
                                on_reloading, client);

    if (r >= 0)
        r = sd_bus_match_signal(bus, &client->new_jobs, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "JobNew",
                                on_job_new, client);
    if (r >= 0)
        r = sd_bus_match_signal(bus, &client->jobs, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "JobRemoved",
                                on_job_removed, client);
    if (r >= 0)
        r = sd_bus_match_signal(bus, &client->kills, OOMD_BUS_NAME, "/org/freedesktop/oom1", OOMD_BUS_NAME ".Manager",
                                "Killed", on_killed, client);
    if (r >= 0)
        r = sd_bus_add_match(bus, &client->systemd_owner, OWNER_CHANGED(SYSTEMD_BUS_NAME), on_owner_changed, client);
    if (r >= 0)
        r = sd_bus_add_match(bus, &client->oomd_owner, OWNER_CHANGED(OOMD_BUS_NAME), on_owner_changed, client);
    if (r < 0)
        return r;

    client->callbacks.oomd_changed(client->data, bus_name_has_owner(bus, OOMD_BUS_NAME));
    return subscribe(bus);
}
