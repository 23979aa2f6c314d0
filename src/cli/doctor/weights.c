/* Weights that someone has set, and that do less than they seem to. */

#include "base/text.h"
#include "cli/doctor/context.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"
#include "unit/limits.h"
#include "unit/unit-files.h"

static uint64_t weight_of(const Context *context, const char *cgroup, const char *file) {
    g_autofree char *directory = g_strconcat(context->host->cgroup_root, cgroup, NULL);
    return cgroup_io_weight(directory, file, 0);
}

/* A dash in a slice's name makes a parent that nobody has asked for. */
static void check_implied_parent(Context *context, const char *cgroup) {
    g_autofree char *above = g_path_get_dirname(cgroup), *file = service_find_file(cgroup_unit(above));
    const char *slice = cgroup_unit(cgroup), *parent = cgroup_unit(above);
    uint64_t weight = weight_of(context, cgroup, "io.weight");

    if (weight <= DEFAULT_WEIGHT || streq(above, "/") || file ||
        weight_of(context, above, "io.weight") != DEFAULT_WEIGHT ||
        policy_settings(context->inventory.policy, parent) ||
        text_matches_any(parent, STRINGS("user-*", "system-*", "workload-*")))
        return;
    diagnose(
        context,
        &(Diagnosis){
            SEVERITY_WARNING, "weight-under-implied-slice", cgroup,
            say(context, "The IOWeight of %s counts only within %s, which has the default weight and no protection.",
                slice, parent),
            say(context, "%s has io.weight of %" PRIu64 "; the dash in its name puts it under %s, which nothing sets",
                slice, weight, parent),
            verbatim(context, "slicectl set %s IOWeight=%" PRIu64, shell_word(context, parent), weight)});
}

/* runc writes a container's weight only to BFQ's file, wherever that exists. */
static void check_container(Context *context, const char *cgroup) {
    uint64_t bfq = weight_of(context, cgroup, BFQ_WEIGHT_FILE);
    const char *unit = inventory_title(&context->inventory, cgroup);

    if (bfq != 0 && bfq != DEFAULT_WEIGHT && weight_of(context, cgroup, "io.weight") == DEFAULT_WEIGHT)
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "weight-only-for-bfq", cgroup,
                              say(context, "The I/O weight of %s was given to BFQ, which no disk uses.", unit),
                              say(context, "io.bfq.weight is %" PRIu64 ", and IOCost's io.weight is 100", bfq),
                              verbatim(context, "slicectl set %s IOWeight=%" PRIu64, shell_word(context, unit), bfq)});
}

void check_weights(Context *context) {
    FOREACH (const char, cgroup, context->host->homes[CONTROLLER_IO] == HOME_V2 ? context->cgroups : NULL) {
        if (!cgroup_is_system_unit(cgroup))
            continue;
        if (g_str_has_suffix(cgroup, ".slice"))
            check_implied_parent(context, cgroup);
        else if (g_str_has_suffix(cgroup, ".scope") && !context->host->bfq_in_use)
            check_container(context, cgroup);
    }
}
