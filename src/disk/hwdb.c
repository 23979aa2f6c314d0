#include "disk/hwdb.h"

#include <systemd/sd-hwdb.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "config/syntax.h"

/* A SATA disk's model as SCSI, and so sysfs and the published database, have it. */
#define SCSI_MODEL_LENGTH 16

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sd_hwdb, sd_hwdb_unref)

/* The device's properties, or one entry of the database. */
typedef struct Source {
    sd_device *device;
    sd_hwdb *database;
    const char *entry;
} Source;

static const char *look_up(const Source *source, const char *name) {
    const char *value = "";

    if (source->device)
        sd_device_get_property_value(source->device, name, &value);
    else
        sd_hwdb_get(source->database, source->entry, name, &value);
    return value;
}

char *hwdb_solution_suffix(const char *solution) {
    return g_strdelimit(g_ascii_strup(solution, -1), "-", '_');
}

static const char *solution_value(const Source *source, const char *prefix, const char *solution) {
    g_autofree char *suffix = hwdb_solution_suffix(solution), *name = g_strconcat(prefix, suffix, NULL);
    return look_up(source, name);
}

/* Returns whether there are any. */
static bool read_solutions(const Source *source, const char *list, Disk *disk) {
    g_auto(GStrv) names = text_split(look_up(source, list), " ");

    FOREACH_STRING (name, names) {
        g_autofree char *error = NULL;
        Solution solution;

        if (cost_model_parse(solution_value(source, "IOCOST_MODEL_", name), &solution.model, &error) < 0 ||
            cost_qos_parse(solution_value(source, "IOCOST_QOS_", name), &solution.qos, &error) < 0) {
            log_debug("%s: ignoring the solution %s: %s", disk->name, name, error);
            continue;
        }
        solution.name = text_printable(name);
        g_ptr_array_add(disk->solutions, g_memdup2(&solution, sizeof solution));
    }
    return disk->solutions->len > 0;
}

static sd_hwdb *open_database(void) {
    sd_hwdb *database = NULL;

    FOREACH_STRING (path, STRINGS("/etc/systemd/hwdb/hwdb.bin", "/etc/udev/hwdb.bin", "/usr/lib/systemd/hwdb/hwdb.bin",
                                  "/usr/lib/udev/hwdb.bin", "/lib/udev/hwdb.bin")) {
        g_autofree char *real = rooted(path);
        if (sd_hwdb_new_from_path(real, &database) >= 0)
            break;
    }
    return database;
}

/* The fullest first, so that an entry for one size of a model beats one for its family. */
static GPtrArray *list_spellings(sd_device *device, const Disk *disk) {
    GPtrArray *spellings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *vendor = attribute_read(disk->sysfs, "device/vendor");
    char *with_inner_blanks = attribute_read(disk->sysfs, "device/model");
    const char *from_database = NULL;

    FOREACH (const char, model, disk->models)
        g_ptr_array_add(spellings, g_strdup(model));
    if (sd_device_get_property_value(device, "ID_MODEL_FROM_DATABASE", &from_database) >= 0)
        g_ptr_array_add(spellings, g_strdup(from_database));
    if (with_inner_blanks)
        g_ptr_array_add(spellings, with_inner_blanks);

    /* Behind a USB bridge, sysfs has the bridge's model. */
    if (!g_str_has_prefix(disk->name, "nvme") && !streq(vendor, "ATA"))
        g_ptr_array_add(spellings, g_strchomp(g_strndup(disk_model(disk), SCSI_MODEL_LENGTH)));
    return spellings;
}

static void search_database(sd_device *device, Disk *disk) {
    g_autoptr(sd_hwdb) database = open_database();
    g_autoptr(GPtrArray) spellings = list_spellings(device, disk);

    FOREACH (const char, model, database ? spellings : NULL) {
        g_autofree char *entry = g_strdup_printf("block::name:%s:fwrev:%s:", model, disk->firmware);
        if (read_solutions(&(Source){.database = database, .entry = entry}, "IOCOST_SOLUTIONS", disk))
            return;
    }
}

/* What the administrator has told systemd's iocost program. */
static char *read_target_solution(void) {
    g_autoptr(GPtrArray) lines = unit_file_read("/etc/udev/iocost.conf", "IOCost");
    const char *name = NULL;

    FOREACH (const Line, line, lines)
        if (streq(line->name, "TargetSolution"))
            name = line->value;
    return g_strdup(name);
}

void hwdb_find_solutions(sd_device *device, Disk *disk) {
    /* The second is where 91-sliced-iocost.rules hides the list from that program. */
    FOREACH_STRING (list, STRINGS("IOCOST_SOLUTIONS", "SLICED_SOLUTIONS"))
        if (disk->solutions->len == 0)
            read_solutions(&(Source){.device = device}, list, disk);
    if (disk->solutions->len == 0 && disk->models->len > 0)
        search_database(device, disk);
    if (disk->solutions->len > 0)
        disk->target_solution = read_target_solution();
}
