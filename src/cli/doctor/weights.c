/* Weights that someone has set, and that do less than they seem to. */

#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/exam.h"
#include "system/cgroup-tree.h"
#include "system/cgroup.h"
#include "system/standing.h"
#include "system/unit-files.h"

static uint64_t weight_of(const Exam *exam, const char *cgroup, const char *file) {
    g_autofree char *directory = g_strconcat(exam->host->cgroup_root, cgroup, NULL);
    return standing_weight(directory, file, 0);
}

/* A dash in a slice's name makes a parent that nobody has asked for. */
static void check_implied_parent(Exam *exam, const char *cgroup) {
    g_autofree char *above = g_path_get_dirname(cgroup), *file = service_find_file(cgroup_unit(above));
    const char *slice = cgroup_unit(cgroup), *parent = cgroup_unit(above);
    uint64_t weight = weight_of(exam, cgroup, "io.weight");

    if (weight <= DEFAULT_WEIGHT || streq(above, "/") || file ||
        weight_of(exam, above, "io.weight") != DEFAULT_WEIGHT ||
        policy_slice_settings(exam->inventory.policy, parent) ||
        text_matches_any(parent, STRINGS("user-*", "system-*", "workload-*")))
        return;
    diagnose(exam,
             &(Diagnosis){
                 SEVERITY_WARNING, "weight-under-implied-slice", cgroup,
                 say(exam, "The IOWeight of %s counts only within %s, which has the default weight and no protection.",
                     slice, parent),
                 say(exam, "%s has io.weight of %" PRIu64 "; the dash in its name puts it under %s, which nothing sets",
                     slice, weight, parent),
                 verbatim(exam, "slicectl set %s IOWeight=%" PRIu64, shell_word(exam, parent), weight)});
}

/* runc writes a container's weight only to BFQ's file, wherever that exists. */
static void check_container(Exam *exam, const char *cgroup) {
    uint64_t bfq = weight_of(exam, cgroup, BFQ_WEIGHT_FILE);
    const char *unit = cgroup_unit(cgroup);

    if (bfq != 0 && bfq != DEFAULT_WEIGHT && weight_of(exam, cgroup, "io.weight") == DEFAULT_WEIGHT)
        diagnose(exam, &(Diagnosis){
                           SEVERITY_WARNING, "weight-only-for-bfq", cgroup,
                           say(exam, "The I/O weight of %s was given to BFQ, which no disk uses.", unit),
                           say(exam, "io.bfq.weight is %" PRIu64 ", and IOCost's io.weight is 100", bfq),
                           verbatim(exam, "systemctl set-property %s IOWeight=%" PRIu64, shell_word(exam, unit), bfq)});
}

void check_weights(Exam *exam) {
    FOREACH (const char, cgroup, exam->host->homes[CONTROLLER_IO] == HOME_V2 ? exam->cgroups : NULL) {
        if (!cgroup_is_system_unit(cgroup))
            continue;
        if (g_str_has_suffix(cgroup, ".slice"))
            check_implied_parent(exam, cgroup);
        else if (g_str_has_suffix(cgroup, ".scope") && !exam->host->bfq_in_use)
            check_container(exam, cgroup);
    }
}
