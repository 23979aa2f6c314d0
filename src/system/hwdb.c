#include "system/hwdb.h"

#include "base/log.h"
#include "base/text.h"

static const char *solution_property(sd_device *device, const char *prefix, const char *solution) {
    g_autofree char *suffix = g_strdelimit(g_ascii_strup(solution, -1), "-", '_');
    g_autofree char *name = g_strconcat(prefix, suffix, NULL);
    const char *value = "";

    sd_device_get_property_value(device, name, &value);
    return value;
}

void hwdb_find_solutions(sd_device *device, Disk *disk) {
    const char *list = NULL;
    sd_device_get_property_value(device, "IOCOST_SOLUTIONS", &list);
    g_auto(GStrv) names = text_split(list, " ");

    FOREACH_STRING (name, names) {
        g_autofree char *error = NULL;
        Solution solution;

        if (cost_model_parse(solution_property(device, "IOCOST_MODEL_", name), &solution.model, &error) < 0 ||
            cost_qos_parse(solution_property(device, "IOCOST_QOS_", name), &solution.qos, &error) < 0) {
            log_debug("%s: ignoring the solution %s: %s", disk->name, name, error);
            continue;
        }
        solution.name = text_printable(name);
        g_ptr_array_add(disk->solutions, g_memdup2(&solution, sizeof solution));
    }
}
