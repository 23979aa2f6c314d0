#include "daemon/placer.h"

#include "base/log.h"
#include "daemon/api/request.h"
#include "daemon/units.h"
#include "unit/enablement.h"
#include "unit/placement.h"
#include "unit/systemd.h"

void systemd_link_update_assignments(Manager *manager) {
    g_clear_pointer(&manager->assignments, g_hash_table_unref);
    manager->assignments = assignments_from_policy(manager->policy, NULL);
}

/* A reload can bring new drop-ins and aliases, and applies every value anew. */
static void look_again(Manager *manager) {
    systemd_link_update_assignments(manager);
    if (placement_note_generated_units(manager->assignments))
        manager->generator = MAX(manager->generator, GENERATOR_CHECK);
    /* "systemctl enable" has ended the release. */
    if (manager->released && !released_flag_is_set())
        change_submit(manager, change_new(CHANGE_RELOAD, NULL));
    slices_mark_all(manager, AT_ONCE);
}

static int on_reloading(sd_bus_message *signal, void *manager, sd_bus_error *error) {
    int active;
    if (bus_signal_is_broadcast(signal) && sd_bus_message_read(signal, "b", &active) >= 0 && !active)
        look_again(manager);
    return 0;
}

static int ignore_reply(sd_bus_message *reply, void *data, sd_bus_error *error) {
    return 0;
}

/* systemd sends no signals unless someone has asked. */
static int subscribe(Manager *manager) {
    return sd_bus_call_method_async(manager->bus, NULL, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "Subscribe",
                                    ignore_reply, NULL, NULL);
}

static int on_owner_changed(sd_bus_message *signal, void *data, sd_bus_error *error) {
    Manager *manager = data;
    const char *name, *owner;

    if (!bus_signal_is_broadcast(signal) || sd_bus_message_read(signal, "sss", &name, NULL, &owner) < 0)
        return 0;
    if (streq(name, OOMD_BUS_NAME)) {
        manager->host.oomd_running = *owner != '\0';
        for (KeyId key = KEY_OOM_SWAP; key <= KEY_OOM_PREFERENCE; key++)
            slices_mark_with_key(manager, key);
    } else if (*owner) { /* daemon-reexec */
        subscribe(manager);
        look_again(manager);
    }
    return 0;
}

int systemd_link_start(Manager *manager) {
    int r = sd_bus_match_signal(manager->bus, NULL, SYSTEMD_BUS_NAME, SYSTEMD_PATH, SYSTEMD_MANAGER, "Reloading",
                                on_reloading, manager);

    FOREACH_STRING (name, STRINGS(SYSTEMD_BUS_NAME, OOMD_BUS_NAME)) {
        g_autofree char *match = g_strdup_printf(NAME_OWNER_CHANGED_MATCH ",arg0='%s'", name);
        if (r >= 0)
            r = sd_bus_add_match(manager->bus, NULL, match, on_owner_changed, manager);
    }
    manager->host.oomd_running = bus_name_has_owner(manager->bus, OOMD_BUS_NAME);
    return r < 0 ? r : subscribe(manager);
}

static int on_reloaded(sd_bus_message *reply, void *data, sd_bus_error *error) {
    Manager *manager = data;

    if (sd_bus_message_is_method_error(reply, NULL))
        log_warning("systemd did not reload: %s", bus_error_text(sd_bus_message_get_error(reply), -EIO));
    manager->daemon_reload = sd_bus_slot_unref(manager->daemon_reload);
    if (manager->released)
        systemd_drop_unused_controllers(manager->bus);
    look_again(manager);
    return 0;
}

/* A daemon-reload has side effects, so only a change of Units= or a release leads here. */
void systemd_link_reconcile(Manager *manager) {
    if (manager->generator == GENERATOR_CURRENT || manager->daemon_reload || slices_busy(manager))
        return;

    g_autofree char *error = NULL;
    if (assignments_save(manager->policy, &error) < 0)
        log_warning("%s", error);

    placement_note_generated_units(manager->assignments);
    if (manager->generator == GENERATOR_RERUN || placement_is_out_of_date(manager->assignments)) {
        log_info("Asking systemd to reload, to bring the services' slices up to date.");
        int r = sd_bus_call_method_async(manager->bus, &manager->daemon_reload, SYSTEMD_BUS_NAME, SYSTEMD_PATH,
                                         SYSTEMD_MANAGER, "Reload", on_reloaded, manager, NULL);
        if (r < 0)
            log_warning("Cannot ask systemd to reload: %s", g_strerror(-r));
    }

    manager->generator = GENERATOR_CURRENT;
    FOREACH_VALUE (ManagedSlice, slice, manager->slices)
        slice_mark_members(slice, AT_ONCE);
}

bool systemd_link_busy(const Manager *manager) {
    return manager->generator != GENERATOR_CURRENT || manager->daemon_reload;
}
