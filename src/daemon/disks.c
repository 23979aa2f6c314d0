#include "daemon/disks.h"

#include "base/finding.h"
#include "base/log.h"
#include "config/edit.h"
#include "daemon/controller.h"
#include "disk/record.h"
#include "disk/udev.h"

void managed_disk_free(ManagedDisk *disk) {
    disk_end_loan(disk);
    child_abandon(disk->scout);
    child_abandon(disk->writer);
    tuning_free(disk->tuning);
    bus_object_clear(&disk->object);
    disk_state_clear(&disk->state);
    knobs_clear(&disk->attempted);
    disk_free(disk->disk);
    g_ptr_array_unref(disk->findings);
    g_free(disk->error);
    g_free(disk);
}

void disk_mark(ManagedDisk *disk, uint64_t when) {
    disk->due = MIN(disk->due, when);
    manager_schedule(disk->manager, when);
}

void disk_start_over(ManagedDisk *disk) {
    disk->backoff = (Backoff){0};
    disk_mark(disk, AT_ONCE);
}

void disks_mark_all(Manager *manager, uint64_t when) {
    FOREACH_VALUE (ManagedDisk, disk, manager->disks)
        disk_mark(disk, when);
}

/* API calls know a disk without a stable identity by what its successor will have too. */
static void drop_unstable_settings(Manager *manager, const Disk *disk) {
    bool stable;
    g_autoptr(Section) own = disk_own_section(disk, (Origin){0}, &stable);

    FOREACH (const Section, section, stable ? NULL : manager->config->layers[LAYER_RUNTIME])
        if (section->type == SECTION_DISK && streq(section->name, own->name)) {
            Config *config = config_copy(manager->config);
            config_reset(config, LAYER_RUNTIME, SECTION_DISK, own->name, UINT64_MAX);
            config_save_layer(config, LAYER_RUNTIME, NULL);
            manager_adopt(manager, config);
            return;
        }
}

/* The next disk with this name or number inherits nothing. */
static void forget(Manager *manager, const char *name) {
    ManagedDisk *disk = g_hash_table_lookup(manager->disks, name);
    if (!disk)
        return;

    log_debug("%s has gone.", name);
    disk_record_remove(name);
    drop_unstable_settings(manager, disk->disk);
    bus_object_withdraw(&disk->object, manager->bus);
    g_hash_table_remove(manager->disks, name);
    manager->disks_changed = true;
    paths_refresh_all_soon(manager->paths);
    manager_schedule(manager, AT_ONCE);
}

/* Takes the facts. */
static void take_in(Manager *manager, Disk *facts) {
    ManagedDisk *disk = g_hash_table_lookup(manager->disks, facts->name);

    if (disk && disk->disk->instance != facts->instance) {
        forget(manager, facts->name);
        disk = NULL;
    }
    if (!disk) {
        disk = g_new(ManagedDisk, 1);
        *disk = (ManagedDisk){.object = bus_object_new(DISK_OBJECTS, facts->name, SLICED_DISK),
                              .manager = manager,
                              .findings = findings_new()};
        g_hash_table_insert(manager->disks, g_strdup(facts->name), disk);
        paths_refresh_all_soon(manager->paths);
    }
    disk_free(disk->disk);
    disk->disk = facts;
    disk_mark(disk, AT_ONCE);
}

static int on_udev_event(sd_device_monitor *monitor, sd_device *device, void *data) {
    Manager *manager = data;
    const char *name;
    sd_device_action_t action;

    /* Partitions count here too: they carry links. */
    paths_refresh_all_soon(manager->paths);
    if (sd_device_get_sysname(device, &name) < 0 || sd_device_get_action(device, &action) < 0)
        return 0;

    Disk *facts = action == SD_DEVICE_REMOVE ? NULL : disk_describe(device);
    const ManagedDisk *known = g_hash_table_lookup(manager->disks, name);
    if (facts)
        take_in(manager, facts);
    else if (known && disk_instance(known->disk->sysfs) != known->disk->instance) /* the event may be an old one */
        forget(manager, name);
    return 0;
}

void disks_rescan(Manager *manager) {
    g_autoptr(GPtrArray) found = NULL, gone = g_ptr_array_new_with_free_func(g_free);
    int r = disk_list(&found);
    if (r < 0) {
        log_warning("Cannot list the disks: %s", g_strerror(-r));
        return;
    }

    g_ptr_array_set_free_func(found, NULL);
    FOREACH (Disk, facts, found)
        take_in(manager, facts);
    FOREACH_VALUE (const ManagedDisk, disk, manager->disks)
        if (disk_instance(disk->disk->sysfs) != disk->disk->instance)
            g_ptr_array_add(gone, g_strdup(disk->disk->name));
    FOREACH (const char, name, gone)
        forget(manager, name);
}

static void on_cost_written(void *manager) {
    disks_mark_all(manager, now_monotonic() + SETTLE_DELAY);
}

int disks_start(Manager *manager) {
    int r = sd_device_monitor_new(&manager->monitor);
    if (r >= 0)
        r = sd_device_monitor_filter_add_match_subsystem_devtype(manager->monitor, "block", NULL);
    if (r >= 0)
        r = sd_device_monitor_attach_event(manager->monitor, manager->event);
    if (r >= 0)
        r = sd_device_monitor_start(manager->monitor, on_udev_event, manager);
    if (r < 0)
        return r;

    if (manager->host.iocost) {
        manager->cost_watches = watch_set_new(manager->watcher, on_cost_written, manager);
        watch_file(manager->cost_watches, manager->host.cgroup_root, knob_names[KNOB_MODEL]);
        watch_file(manager->cost_watches, manager->host.cgroup_root, knob_names[KNOB_QOS]);
    }
    disks_rescan(manager);
    return 0;
}

ManagedDisk *disks_find(const Manager *manager, const char *name) {
    FOREACH_VALUE (ManagedDisk, disk, manager->disks)
        if (disk_is_called(disk->disk, name))
            return disk;
    return NULL;
}
