#include "daemon/after-stop.h"

#include <stdlib.h>

#include "base/log.h"
#include "config/edit.h"
#include "disk/udev.h"
#include "host/detect.h"
#include "host/undo.h"
#include "policy/load.h"
#include "policy/offline.h"
#include "unit/enablement.h"
#include "unit/placement.h"
#include "unit/record.h"
#include "unit/systemd-blocking.h"
#include "unit/unit-files.h"

/* A daemon that holds the lock for longer looks after the host itself. */
#define LOCK_PATIENCE USEC_PER_SEC

static bool connect_to_bus(sd_bus **ret) {
    int r = sd_bus_open_system(ret);
    if (r < 0)
        log_error("Cannot connect to the system bus: %s", g_strerror(-r));
    return r >= 0;
}

/* The name holds the time, so a second stop finds its timer there already. */
static bool start_timer(sd_bus *bus, uint64_t expiry) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL), *error = NULL;
    g_autofree char *name = g_strdup_printf("sliced-expire-%" PRIu64, expiry);

    uint64_t left = expiry - MIN(expiry, now_boottime());

    if (!program || systemd_start_timer(bus, name, now_monotonic() + left, STRINGS(program, "--expire"), &error) < 0) {
        log_error("Temporary settings last until sliced runs again: %s", error ? error : g_strerror(ENOENT));
        return false;
    }
    return true;
}

/* The copies are what is in force. The files may have been edited since. */
static Config *load_config_in_force(void) {
    Config *config = config_new();

    for (Layer layer = LAYER_FILE; layer < N_LAYERS; layer++)
        if (layer == LAYER_RUNTIME || !config_load_last_good(config, layer))
            config_salvage_layer(config, layer);
    return config;
}

static bool lift_transient(sd_bus *bus, const Host *host) {
    g_autoptr(Config) config = load_config_in_force();
    g_autoptr(Policy) policy = policy_merge(config);

    return (released_flag_is_set() || offline_apply_recorded_units(bus, policy, host)) &&
           file_remove(TRANSIENT_MARK) >= 0;
}

int after_stop(void) {
    g_autoptr(Config) config = config_new();
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Host) host = {0};

    config_salvage_layer(config, LAYER_RUNTIME);
    uint64_t expiry = config_next_expiry(config);
    bool disabled = streq(g_getenv("SERVICE_RESULT"), "success") && !sliced_is_enabled();
    bool transient = file_exists(TRANSIENT_MARK);
    if (!disabled && !transient && expiry == NEVER)
        return EXIT_SUCCESS;

    auto_close int lock = records_lock(LOCK_PATIENCE);
    if (lock < 0 || !connect_to_bus(&bus))
        return EXIT_FAILURE;
    if (systemd_is_shutting_down(bus))
        return EXIT_SUCCESS;

    host_probe(&host);
    if (disabled && systemd_has_stop_job(bus, OWN_SERVICE)) {
        log_event(LOG_NOTICE, MESSAGE_RELEASED, NULL,
                  "sliced is stopped and not enabled, so it releases all slices and disks.");
        /* The next start is meant to protect. */
        released_flag_set(false, NULL, NULL);
        return offline_release(bus, &host) ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    bool good = expiry == NEVER || start_timer(bus, expiry);
    return (!transient || lift_transient(bus, &host)) && good ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool apply_to_recorded(sd_bus *bus, const Policy *policy, const Host *host) {
    g_autoptr(GPtrArray) units = unit_records_list(), disks = NULL;
    bool good = offline_apply_recorded_units(bus, policy, host);

    good = disk_list(&disks) >= 0 && good;
    FOREACH (Disk, disk, units->len > 0 ? disks : NULL)
        good = offline_apply_disk(disk, policy, host) && good;
    return good;
}

static bool update_placement(sd_bus *bus, const Policy *policy, const Host *host) {
    g_autoptr(Catalog) catalog = policy_read_catalog(policy);
    g_autoptr(GHashTable) assignments = assignments_from_policy(policy, catalog, NULL);

    assignments_save(policy, assignments, NULL);
    return !placement_is_out_of_date(policy, assignments, catalog) || offline_reload_systemd(bus, host, false);
}

int expire_settings(void) {
    auto_close int lock = records_lock(LOCK_PATIENCE);
    g_autoptr(sd_bus) bus = NULL;
    g_auto(Host) host = {0};

    if (lock == -EBUSY || released_flag_is_set())
        return EXIT_SUCCESS;
    if (lock < 0 || !connect_to_bus(&bus))
        return EXIT_FAILURE;

    g_autoptr(Config) config = load_config_in_force();
    config_expire(config);

    g_autoptr(Policy) policy = policy_merge(config);
    uint64_t next = config_next_expiry(config);
    host_probe(&host);

    bool good = next == NEVER || start_timer(bus, next);
    good = apply_to_recorded(bus, policy, &host) && good;
    return update_placement(bus, policy, &host) && good ? EXIT_SUCCESS : EXIT_FAILURE;
}
