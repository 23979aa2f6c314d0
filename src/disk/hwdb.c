#include "disk/hwdb.h"

#include <systemd/sd-hwdb.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "config/syntax.h"
#include "loop/worker.h"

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
            log_debug("Ignoring the solution %s: %s", name, error);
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

/* What the administrator has told systemd's iocost program. */
static char *read_target_solution(void) {
    g_autoptr(GPtrArray) lines = unit_file_read("/etc/udev/iocost.conf", "IOCost");
    return g_strdup(lines_find(lines, "TargetSolution"));
}

/* The fullest comes first, so that an entry for one size of a model beats one for its family. */
static void list_names(sd_device *device, Disk *disk) {
    g_autofree char *vendor = attribute_read(disk->sysfs, "device/vendor");
    char *with_inner_blanks = attribute_read(disk->sysfs, "device/model");
    const char *from_database = NULL;

    FOREACH (const char, model, disk->models)
        g_ptr_array_add(disk->hwdb_names, g_strdup(model));
    if (sd_device_get_property_value(device, "ID_MODEL_FROM_DATABASE", &from_database) >= 0)
        g_ptr_array_add(disk->hwdb_names, g_strdup(from_database));
    if (with_inner_blanks)
        g_ptr_array_add(disk->hwdb_names, with_inner_blanks);
    /* Behind a USB bridge, sysfs has the bridge's model. */
    if (!g_str_has_prefix(disk->name, "nvme") && !streq(vendor, "ATA"))
        g_ptr_array_add(disk->hwdb_names, g_strchomp(g_strndup(disk_model(disk), SCSI_MODEL_LENGTH)));
}

void hwdb_read_device(sd_device *device, Disk *disk) {
    /* The second is where 91-sliced-iocost.rules hides the list from systemd's iocost program. */
    FOREACH_STRING (list, STRINGS("IOCOST_SOLUTIONS", "SLICED_SOLUTIONS"))
        if (disk->solutions->len == 0)
            read_solutions(&(Source){.device = device}, list, disk);
    if (disk->solutions->len == 0 && disk->models->len > 0)
        list_names(device, disk);
}

bool hwdb_needs_search(const Disk *disk) {
    return disk->hwdb_names->len > 0 || disk->solutions->len > 0;
}

GVariant *hwdb_query(const Disk *disk) {
    return g_variant_new(
        "(bs@aay)", disk->solutions->len > 0, disk->firmware,
        g_variant_new_bytestring_array((const char *const *)disk->hwdb_names->pdata, disk->hwdb_names->len));
}

GVariant *hwdb_search(GVariant *query) {
    GVariantBuilder solutions = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(say)"));
    g_autoptr(Disk) found = disk_new();
    g_auto(GStrv) names = NULL;
    gboolean has_solutions;

    g_variant_get(query, "(bs^aay)", &has_solutions, &found->firmware, &names);
    g_autoptr(sd_hwdb) database = names[0] ? open_database() : NULL;
    FOREACH_STRING (name, database ? names : NULL) {
        g_autofree char *entry = g_strdup_printf("block::name:%s:fwrev:%s:", name, found->firmware);
        if (read_solutions(&(Source){.database = database, .entry = entry}, "IOCOST_SOLUTIONS", found))
            break;
    }

    FOREACH (const Solution, solution, found->solutions)
        g_variant_builder_add(&solutions, "(s@ay)", solution->name,
                              g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, solution, sizeof *solution, 1));
    if (has_solutions || found->solutions->len > 0)
        found->target_solution = read_target_solution();
    return g_variant_new("(a(say)@amay)", &solutions, texts_pack(&found->target_solution, 1));
}

void hwdb_take_answer(Disk *disk, GVariant *answer) {
    g_autoptr(GVariant) solutions = NULL, target = NULL;

    g_variant_get(answer, "(@*@*)", &solutions, &target);
    replace_string(&disk->target_solution, texts_unpack(target, 0));
    if (disk->hwdb_names->len == 0)
        return;

    g_ptr_array_set_size(disk->solutions, 0);
    for (size_t i = 0; i < g_variant_n_children(solutions); i++) {
        g_autoptr(GVariant) bytes = NULL;
        char *name;

        g_variant_get_child(solutions, i, "(s@ay)", &name, &bytes);
        Solution *solution = g_memdup2(g_variant_get_data(bytes), sizeof *solution);
        solution->name = name;
        g_ptr_array_add(disk->solutions, solution);
    }
}
