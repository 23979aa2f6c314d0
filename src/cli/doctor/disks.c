/* What shares out each disk, and what gets in its way. */

#include <sys/sysmacros.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/context.h"
#include "disk/plan.h"
#include "disk/stats.h"
#include "host/cgroup-tree.h"
#include "unit/attributes.h"

static bool has_weights(GVariant *report, const char *control) {
    return streq(dict_string(report, "WeightControl"), control);
}

static const char *calibrate(Context *context, const Disk *disk) {
    return say(context, "slicectl calibrate DIR, with a directory on %s", disk->name);
}

static void check_unweighted(Context *context, const Disk *disk, GVariant *report) {
    g_auto(Verdict) cause = explain_missing_weights(report);
    Diagnosis d = {SEVERITY_WARNING, "weights-not-enforced", disk->name,
                   say(context, "Weights are accepted, and do nothing on %s.", disk->name), cause.message};

    if (cause.reason == REASON_NVME_MULTIPATH) {
        d.reason = reason_token(cause.reason);
        d.evidence =
            say(context, "%s has no request queue of its own: it is the head of a native NVMe multipath device",
                disk->name);
        d.fix = _("if the drive has a single path, add nvme_core.multipath=N to the kernel command line and reboot");
    } else if (cause.state == STATE_OVERRIDDEN) {
        d.severity = SEVERITY_NOTE;
        d.fix = cause.reason == REASON_MANAGE_NO
                    ? verbatim(context, "slicectl set-disk %s Manage=yes", disk->name)
                    : _("remove SLICED_MANAGE=0 from the rule in /etc/udev/rules.d, then udevadm trigger");
    } else if (cause.state == STATE_PENDING && cause.reason != REASON_OBSERVING)
        d.fix = context->daemon.manager ? "slicectl reload" : "systemctl enable --now sliced";
    else /* The host's finding or the mode covers it, or the weights belong on another device. */
        return;
    diagnose(context, &d);
}

static const char *describe_bfq_weights(Context *context) {
    GString *text = g_string_new(_("the scheduler is bfq"));

    FOREACH (const Section, slice, policy_slices(context->inventory.policy)) {
        g_auto(UnitFacts) facts = {0};
        const Setting *weight = settings_find(slice->settings, KEY_IO_WEIGHT);
        cgroup_observe(context->host, slice->name, &facts);
        if (weight && facts.bfq_weight > 0)
            g_string_append_printf(text, _("; %s: %" PRIu64 " counts as %" PRIu64), slice->name, weight->number,
                                   facts.bfq_weight);
    }
    return keep(context, g_string_free(text, false));
}

static void check_bfq(Context *context, const Disk *disk, GVariant *report) {
    const char *replace = verbatim(context, "slicectl set-disk %s Scheduler=none", disk->name);

    if (has_weights(report, "iocost"))
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "bfq-with-iocost", disk->name,
                              say(context, "BFQ and IOCost both share out %s, by different weights.", disk->name),
                              describe_bfq_weights(context), replace});
    else
        diagnose(context,
                 &(Diagnosis){
                     SEVERITY_NOTE, "bfq-weight", disk->name,
                     say(context, "BFQ enforces the weights on %s, and in flatter ratios than configured.", disk->name),
                     describe_bfq_weights(context),
                     dict_boolean(report, "Managed") ? replace : _("let IOCost take over; see the other findings")});
}

static void check_iocost(Context *context, const Disk *disk, const DiskState *state, GVariant *report) {
    const char *wbt = verbatim(context, "%s/queue/wbt_lat_usec", disk->sysfs);
    bool profile = disk_report_has_only_profile(report) && report_is_in_force(report);

    if (profile || isempty(dict_string(report, "CostModel")))
        diagnose(context,
                 &(Diagnosis){SEVERITY_NOTE, "class-profile", disk->name,
                              say(context, "%s has no cost model of its own, so weights do little on it.", disk->name),
                              profile ? say(context, "it has the profile of the class %s", disk->class)
                                      : _("it has the kernel's built-in model"),
                              verbatim(context, "slicectl set-disk %s AutoTune=yes", disk->name)});
    else if (dict_boolean(report, "WritebackThrottling") && !streq(dict_string(report, "ModelSource"), "class") &&
             !disk_report_is_tuned(report))
        diagnose(context,
                 &(Diagnosis){
                     SEVERITY_WARNING, "writeback-throttling", disk->name,
                     say(context, "Write-back throttling is a second throttle on %s, and ignores weights.", disk->name),
                     streq(state->current.values[KNOB_WBT], WBT_DEFAULT)
                         ? say(context, "%s has the kernel's default", wbt)
                         : say(context, "%s is %s", wbt, state->current.values[KNOB_WBT]),
                     say(context, "echo 0 >%s, and remove the udev rule or profile that sets it", wbt)});
}

static void check_other_throttles(Context *context, const Disk *disk) {
    FOREACH (const char, cgroup, context->cgroups) {
        g_autofree char *directory = g_strconcat(context->host->cgroup_root, cgroup, NULL);
        g_autofree char *number = g_strdup_printf("%u:%u ", major(disk->device), minor(disk->device));

        FOREACH_STRING (file, STRINGS("io.max", "io.latency")) {
            g_autofree char *text = attribute_read(directory, file);
            g_auto(GStrv) lines = text_split(text, "\n");
            bool latency = streq(file, "io.latency");
            FOREACH_STRING (line, lines)
                if (g_str_has_prefix(line, number))
                    diagnose(
                        context,
                        &(Diagnosis){
                            latency ? SEVERITY_WARNING : SEVERITY_NOTE, latency ? "io-latency" : "io-cap", cgroup,
                            say(context,
                                latency ? N_("A latency target for %s throttles others on %s, whatever their weights.")
                                        : N_("%s is capped on %s, whatever its weight."),
                                inventory_title(&context->inventory, cgroup), disk->name),
                            say(context, "%s/%s has \"%s\"", directory, file, line),
                            say(context, "if that is not meant, remove %s from %s",
                                latency ? "IODeviceLatencyTargetSec=" : _("the IO...Max= setting"),
                                inventory_title(&context->inventory, cgroup))});
        }
    }
}

/* The daemon notices this only at its next look at the disk. If it has, check_policy() reports it. */
static void report_hung(Context *context, const Disk *disk) {
    if (streq(dict_string(reports_find(context->daemon.disks, disk->name), "State"), "failed"))
        return;
    diagnose(context, &(Diagnosis){SEVERITY_ERROR, "disk-failed", disk->name,
                                   say(context, "%s does not answer, and may be hung.", disk->name),
                                   say(context, "reading %s/queue has not returned in 5 seconds", disk->sysfs),
                                   _("see dmesg, and check the disk's connection")});
}

void check_disks(Context *context) {
    FOREACH (const Disk, disk, context->inventory.disks) {
        GVariant *report = context->inventory.reports->pdata[disk_index];

        if (streq(dict_string(report, "Reason"), reason_token(REASON_DISK_STUCK))) {
            report_hung(context, disk);
            continue;
        }
        if (has_weights(report, "none"))
            check_unweighted(context, disk, report);
        else if (disk_report_has_bfq(report) && !policy_observes(context->inventory.policy))
            check_bfq(context, disk, report);
        if (has_weights(report, "iocost")) {
            check_iocost(context, disk, context->inventory.states->pdata[disk_index], report);
            check_other_throttles(context, disk);
        }
    }
}

static void watch_vrate(Context *context, const Disk *disk, const CostQos *qos) {
    Traffic traffic = disk_traffic(disk);
    uint64_t vrate = disk_cost(context->host, disk->device).vrate;
    double iops = context_rate(context, disk->name, "requests", traffic_requests(traffic));
    double busy = context_rate(context, disk->name, "busy", traffic.busy);
    double used =
        context_rate(context, disk->name, "usage", (double)disk_cost(context->host, disk->device).usage) / USEC_PER_SEC;
    double depth = context_rate(context, disk->name, "waited", traffic.reads.waited + traffic.writes.waited);
    bool moves = context_rate(context, disk->name, "vrate", (double)vrate) != 0;
    const char *evidence =
        say(context, "cost.vrate stays at %.0f%% of the model, within min=%.0f max=%.0f, at %.0f IOPS",
            (double)vrate / ONE_PERCENT, (double)qos->min / ONE_PERCENT, (double)qos->max / ONE_PERCENT, iops);

    /* Unless something is throttled or waits, the rate rests where the last burst has left it. */
    if (vrate == 0 || moves || (used < 0.5 && depth < 2) || strings_contain(context->explained, disk->name))
        return;
    if (cost_qos_is_at_floor(qos, vrate))
        diagnose(context,
                 &(Diagnosis){SEVERITY_WARNING, "vrate-at-floor", disk->name,
                              say(context,
                                  "IOCost cannot slow %s down enough, so weights may not hold. The model promises "
                                  "more than the disk delivers, or the latency target is too tight.",
                                  disk->name),
                              evidence, calibrate(context, disk)});
    /* A ceiling that fits also holds I/O back, but then the disk is busy. */
    else if (vrate >= qos->max - qos->max / 100 && used > 0.9 && busy < 0.25)
        diagnose(context,
                 &(Diagnosis){SEVERITY_NOTE, "vrate-at-ceiling", disk->name,
                              say(context, "IOCost holds I/O back while %s is mostly idle. The model may be too low.",
                                  disk->name),
                              say(context, "%s; the disk has a request %.0f%% of the time", evidence, busy * 100),
                              calibrate(context, disk)});
}

void watch_vrates(Context *context) {
    FOREACH (const Disk, disk, context->inventory.disks) {
        GVariant *report = context->inventory.reports->pdata[disk_index];
        CostQos qos;
        /* Where sliced sets the ceiling, the rate tells nothing of the model. */
        if (has_weights(report, "iocost") && !(disk_report_is_tuned(report) && report_is_in_force(report)) &&
            cost_qos_parse(dict_string(report, "CostQoS"), &qos, NULL) >= 0)
            watch_vrate(context, disk, &qos);
    }
}
