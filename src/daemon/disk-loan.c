/* AcquireDisk. The borrower holds the write end of a pipe, so even kill -9 ends the loan. */

#include <fcntl.h>

#include "base/log.h"
#include "base/quantity.h"
#include "daemon/disks.h"
#include "disk/apply.h"
#include "loop/timer.h"

void disk_end_loan(ManagedDisk *disk) {
    if (!disk->loan)
        return;
    disk->loan = sd_event_source_disable_unref(disk->loan);
    disk->loan_timer = sd_event_source_disable_unref(disk->loan_timer);
    disk->reached = false; /* what the borrower changed is no drift */
}

static void take_back(ManagedDisk *disk, const char *cause) {
    log_info("%s: the loan %s; its settings return.", disk->disk->name, cause);
    disk_end_loan(disk);
    disk_start_over(disk);
}

static int on_closed(sd_event_source *source, int fd, uint32_t events, void *disk) {
    take_back(disk, "has ended");
    return 0;
}

static int on_overdue(sd_event_source *source, uint64_t usec, void *disk) {
    take_back(disk, "has run out");
    return 0;
}

static int record_all_knobs(ManagedDisk *disk, char **error) {
    g_auto(CostTable) table = {0};

    cost_table_read(&disk->manager->host, &table);
    disk_state_clear(&disk->state);
    disk_observe(disk->disk, &table, &disk->state);
    return disk_prepare_loan(disk->disk, &disk->state, error);
}

int disk_lend(ManagedDisk *disk, uint64_t usec, sd_bus_error *error) {
    const char *name = disk->disk->name;
    g_autofree char *cause = NULL;
    int ends[2];

    if (disk->loan || disk->writer || disk_stuck(disk))
        return bus_fail(error, SLICED_ERROR("Busy"), "%s is %s.", name, disk->loan ? "already lent" : "being set up");
    if (record_all_knobs(disk, &cause) < 0)
        return bus_fail(error, SLICED_ERROR("Failed"), "%s: %s", name, cause);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();

    /* No event is asked for: a hang-up is always reported. */
    int r = sd_event_add_io(disk->manager->event, &disk->loan, ends[0], 0, on_closed, disk);
    if (r < 0) {
        close(ends[0]);
        close(ends[1]);
        return r;
    }
    sd_event_source_set_io_fd_own(disk->loan, true);
    disk->loan_timer = timer_new(disk->manager->event, CLOCK_MONOTONIC, on_overdue, disk);
    timer_set(disk->loan_timer, now_monotonic() + usec);

    g_autofree char *span = format_timespan(usec);
    log_info("%s is lent for at most %s.", name, span);
    disk_mark(disk, AT_ONCE);
    return ends[1];
}
