#include "cli/inventory.h"

#include "base/finding.h"
#include "cli/client.h"
#include "config/target.h"
#include "disk/inspect.h"
#include "disk/status.h"
#include "disk/udev.h"
#include "host/cgroup-tree.h"
#include "host/detect.h"
#include "policy/load.h"
#include "unit/enablement.h"

void inventory_take(Inventory *ret) {

    *ret = (Inventory){.config_findings = findings_new(), .reports = dict_list_new()};
    host_probe(&ret->host);
    g_autoptr(Config) config = config_load_for_startup(&ret->host, ret->config_findings);
    ret->policy = policy_merge(config);
    ret->bindings = bindings_take(&ret->host, ret->policy);

    if (disk_list(&ret->disks) < 0)
        ret->disks = g_ptr_array_new();
    ret->states = disks_inspect(&ret->host, ret->disks);
    FOREACH (const Disk, disk, ret->disks) {
        DiskState *state = ret->states->pdata[disk_index];
        g_auto(DiskPlan) plan = {0};
        g_auto(DiskStatus) status = disk_predict(disk, state, ret->policy, &ret->host, &plan);

        host_note_disk(&ret->host, disk, state);
        g_ptr_array_add(ret->reports, disk_status_to_dict(&status));
    }
}

void inventory_clear(Inventory *inventory) {
    g_clear_pointer(&inventory->bindings, bindings_free);
    host_clear(&inventory->host);
    g_clear_pointer(&inventory->policy, policy_unref);
    g_clear_pointer(&inventory->config_findings, g_ptr_array_unref);
    g_clear_pointer(&inventory->disks, g_ptr_array_unref);
    g_clear_pointer(&inventory->reports, g_ptr_array_unref);
    g_clear_pointer(&inventory->states, g_ptr_array_unref);
}

const char *inventory_title(const Inventory *inventory, const char *cgroup) {
    return roster_title(bindings_roster(inventory->bindings), cgroup_unit(cgroup));
}

const char *inventory_container(const Inventory *inventory, const char *cgroup) {
    const char *title = inventory_title(inventory, cgroup);

    return streq(title, cgroup_unit(cgroup)) ? NULL : target_label(title);
}

bool inventory_has_hung_disk(const Inventory *inventory) {
    FOREACH (const DiskState, state, inventory->states)
        if (!state->queue_known)
            return true;
    return false;
}

Sample *inventory_sample(const Inventory *inventory, const Sample *earlier) {
    g_autofree SampledDisk *disks = g_new(SampledDisk, inventory->disks->len);

    for (size_t i = 0; i < inventory->disks->len; i++) {
        GVariant *report = inventory->reports->pdata[i];
        bool profile = disk_report_has_only_profile(report) && report_is_in_force(report);
        disks[i] = (SampledDisk){inventory->disks->pdata[i], dict_string(report, "WeightControl"), profile};
    }
    return sample_take(&inventory->host, disks, inventory->disks->len, earlier);
}

bool report_is_in_force(GVariant *report) {
    return dict_boolean(report, "Managed") && streq(dict_string(report, "State"), "enforced");
}

Verdict explain_missing_weights(GVariant *report) {
    if (!dict_boolean(report, "Managed"))
        return verdict_new(reason_from_token(dict_string(report, "Reason")), "%s", dict_string(report, "Message"));
    if (released_flag_is_set())
        return verdict_new(REASON_RELEASED, "sliced has been released, so IOCost is off");
    return verdict_new(REASON_WEIGHTS_NOT_ENFORCED, "IOCost is off, and the scheduler is not BFQ");
}
