#include "unit/lifelines.h"

#include "base/finding.h"
#include "config/section.h"
#include "config/target.h"
#include "config/value.h"
#include "host/cgroup-tree.h"
#include "unit/hazard.h"

static Lifeline search(const char *directory) {
    g_autoptr(GPtrArray) children = cgroup_children(directory);
    Lifeline found = LIFELINE_NONE;

    FOREACH (const char, child, children) {
        g_autofree char *below = g_build_filename(directory, child, NULL);
        Lifeline lifeline = g_str_has_suffix(child, ".slice") ? search(below) : lifeline_of(cgroup_unit(child));
        found = MAX(found, lifeline);
    }
    return found;
}

Lifeline lifeline_running_in(const UnitInput *input) {
    const Host *host = input->host;
    g_autofree char *directory = NULL;
    bool matters = false;

    if (!target_is_slice(input->name))
        return lifeline_of(input->name);
    FOREACH (const Setting, setting, input->settings)
        matters = matters || setting->key == KEY_MEMORY_HIGH || setting->key == KEY_MEMORY_MAX ||
                  setting_starves(setting, host);
    return matters && host->unit_root && cgroup_find(host->unit_root, input->name, &directory) ? search(directory)
                                                                                               : LIFELINE_NONE;
}

void hazards_check(const Policy *policy, const Host *host, const Locations *locations, GPtrArray *findings) {
    FOREACH (const Section, slice, policy_targets(policy)) {
        const UnitInput input = {slice->name, slice->settings, host, locations, policy};

        FOREACH (const Setting, setting, slice->settings) {
            g_autofree char *hazard = hazard_describe(
                &input, setting, setting_starves(setting, host) ? lifeline_running_in(&input) : LIFELINE_NONE);
            if (!hazard)
                continue;

            g_autofree char *text = setting_describe(setting);
            g_autofree char *value = value_format(setting);
            finding_about(findings_add(findings, REASON_NEEDS_FORCE, slice->name, "%s: %s %s; it needs %s", slice->name,
                                       text, hazard, hazard_remedy(setting)),
                          KEY_BIT(setting->key), value);
        }
    }
}
