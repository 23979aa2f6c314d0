/* The disk's settings while it is on loan. The daemon has recorded them all, and puts them back. */

#include <fcntl.h>
#include <poll.h>

#include "base/bus-util.h"
#include "cli/client.h"
#include "cli/measure/measurement.h"
#include "cli/measure/progress.h"
#include "disk/queue.h"

/* A model that is faster than any disk, so it throttles nothing. */
static const CostModel boundless = {1000 * GIB, 100000000, 100000000, 1000 * GIB, 100000000, 100000000};

int measurement_borrow_disk(Measurement *measurement, double seconds) {
    g_auto(sd_bus_error) error = SD_BUS_ERROR_NULL;
    g_autoptr(sd_bus_message) reply = NULL;
    int fd;

    int r = sd_bus_call_method(measurement->bus, SLICED_BUS_NAME, SLICED_PATH, SLICED_MANAGER, "AcquireDisk", &error,
                               &reply, "st", measurement->area.disk->name, (uint64_t)(seconds * USEC_PER_SEC));
    if (r >= 0 && (r = sd_bus_message_read(reply, "h", &fd)) >= 0 &&
        (measurement->loan = fcntl(fd, F_DUPFD_CLOEXEC, 3)) < 0)
        r = negative_errno();
    if (r < 0)
        client_complain(&error, r);
    return r;
}

int measurement_check_loan(const Measurement *measurement) {
    /* The daemon closes its end when it takes the disk back. */
    if (poll(&(struct pollfd){.fd = measurement->loan}, 1, 0) <= 0)
        return 0;
    return give_up(-ECONNRESET, "sliced has taken %s back: it was restarted or released, or the time is up.",
                   measurement->area.disk->name);
}

static int carry_out(const Measurement *measurement, const DiskPlan *plan) {
    g_autofree char *error = NULL;
    int r = measurement_check_loan(measurement);
    if (r < 0)
        return r;

    r = disk_write(&measurement->host, measurement->area.disk, plan, &error);
    return r < 0 ? give_up(r, "%s: %s", measurement->area.disk->name, error) : 0;
}

int measurement_set_iocost(Measurement *measurement, const CostModel *model, const CostQos *qos) {
    g_auto(DiskPlan) plan = {0};

    plan.writes.values[KNOB_MODEL] = knob_format_model(model);
    plan.writes.values[KNOB_QOS] = knob_format_qos(true, qos);
    return carry_out(measurement, &plan);
}

static void replace_bfq(const Measurement *measurement, DiskPlan *plan) {
    if (disk_report_has_bfq(measurement->report))
        plan->writes.values[KNOB_SCHEDULER] = g_strdup("none");
}

int measurement_turn_control_off(Measurement *measurement) {
    g_auto(DiskPlan) plan = {0};

    replace_bfq(measurement, &plan);
    plan.writes.values[KNOB_QOS] = knob_format_qos(false, NULL);
    return carry_out(measurement, &plan);
}

int measurement_clear_the_way(Measurement *measurement) {
    g_auto(DiskPlan) plan = {0};
    CostQos qos = cost_qos_with_ceiling(&boundless, HUNDRED_PERCENT);

    /* Every read misses this target, which makes the kernel bring the rate to 100% from wherever it is. */
    qos.rlat = 1;
    qos.min = qos.max;
    replace_bfq(measurement, &plan);
    if (dict_boolean(measurement->report, "WritebackThrottling"))
        plan.writes.values[KNOB_WBT] = g_strdup(WBT_OFF);
    plan.writes.values[KNOB_NO_MERGES] = g_strdup("2");

    int r = carry_out(measurement, &plan);
    return r < 0 ? r : measurement_set_iocost(measurement, &boundless, &qos);
}

static int set_scaled(Measurement *measurement, const CostModel *model, double vrate, bool may_give_way) {
    CostModel scaled = model_scaled(model, vrate);
    CostQos qos = cost_qos_with_ceiling(model, HUNDRED_PERCENT);

    if (!may_give_way)
        qos.min = qos.max;
    return measurement_set_iocost(measurement, &scaled, &qos);
}

int measurement_hold_vrate(Measurement *measurement, const CostModel *model, double vrate) {
    return set_scaled(measurement, model, vrate, false);
}

int measurement_set_ceiling(Measurement *measurement, const CostModel *model, double vrate) {
    return set_scaled(measurement, model, vrate, true);
}
