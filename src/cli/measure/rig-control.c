/* The disk's settings while it is on loan. The daemon has recorded them all, and puts them back. */

#include <fcntl.h>
#include <poll.h>

#include "cli/client.h"
#include "cli/measure/progress.h"
#include "cli/measure/rig.h"
#include "system/disk-sync.h"

/* Beyond any disk. */
static const CostModel boundless = {1000 * GIB, 100000000, 100000000, 1000 * GIB, 100000000, 100000000};

int rig_borrow_disk(Rig *rig, double seconds) {
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
    g_autoptr(sd_bus_message) reply = NULL;
    int fd;

    int r = sd_bus_call_method(rig->bus, SLICED_BUS_NAME, SLICED_PATH, SLICED_MANAGER, "AcquireDisk", &error, &reply,
                               "st", rig->site.disk->name, (uint64_t)(seconds * USEC_PER_SEC));
    if (r >= 0 && (r = sd_bus_message_read(reply, "h", &fd)) >= 0 && (rig->loan = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
        r = negative_errno();
    if (r < 0)
        client_complain(&error, r);
    return r;
}

int rig_check_loan(const Rig *rig) {
    /* The daemon closes its end when it takes the disk back. */
    if (poll(&(struct pollfd){.fd = rig->loan}, 1, 0) <= 0)
        return 0;
    return give_up(-ECONNRESET, "sliced has taken %s back: it was restarted or released, or the time is up.",
                   rig->site.disk->name);
}

static int carry_out(const Rig *rig, const DiskPlan *plan) {
    g_autofree char *error = NULL;
    int r = rig_check_loan(rig);
    if (r < 0)
        return r;

    r = disk_write(&rig->host, rig->site.disk, plan, &error);
    return r < 0 ? give_up(r, "%s: %s", rig->site.disk->name, error) : 0;
}

int rig_set_iocost(Rig *rig, const CostModel *model, const CostQos *qos) {
    g_auto(DiskPlan) plan = {0};

    plan.writes.values[KNOB_MODEL] = knob_format_model(model);
    plan.writes.values[KNOB_QOS] = knob_format_qos(true, qos);
    return carry_out(rig, &plan);
}

static void replace_bfq(const Rig *rig, DiskPlan *plan) {
    if (disk_report_has_bfq(rig->report))
        plan->writes.values[KNOB_SCHEDULER] = g_strdup("none");
}

int rig_turn_control_off(Rig *rig) {
    g_auto(DiskPlan) plan = {0};

    replace_bfq(rig, &plan);
    plan.writes.values[KNOB_QOS] = knob_format_qos(false, NULL);
    return carry_out(rig, &plan);
}

int rig_clear_the_way(Rig *rig) {
    g_auto(DiskPlan) plan = {0};
    CostQos qos = cost_qos_with_ceiling(&boundless, HUNDRED_PERCENT);

    /* Every read misses this target, which makes the kernel bring the rate to 100% from wherever it is. */
    qos.rlat = 1;
    qos.min = qos.max;
    replace_bfq(rig, &plan);
    if (dict_boolean(rig->report, "WritebackThrottling"))
        plan.writes.values[KNOB_WBT] = g_strdup(WBT_OFF);
    plan.writes.values[KNOB_NO_MERGES] = g_strdup("2");

    int r = carry_out(rig, &plan);
    return r < 0 ? r : rig_set_iocost(rig, &boundless, &qos);
}

static int set_scaled(Rig *rig, const CostModel *model, double vrate, bool may_give_way) {
    CostModel scaled = model_scaled(model, vrate);
    CostQos qos = cost_qos_with_ceiling(model, HUNDRED_PERCENT);

    if (!may_give_way)
        qos.min = qos.max;
    return rig_set_iocost(rig, &scaled, &qos);
}

int rig_hold_vrate(Rig *rig, const CostModel *model, double vrate) {
    return set_scaled(rig, model, vrate, false);
}

int rig_set_ceiling(Rig *rig, const CostModel *model, double vrate) {
    return set_scaled(rig, model, vrate, true);
}
