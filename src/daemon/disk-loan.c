#include "daemon/disk-loan.h"

#include <fcntl.h>

#include "loop/timer.h"

struct Loan {
    sd_event_source *pipe, *timer;
    LoanEnded ended;
    void *data;
};

static int on_closed(sd_event_source *source, int fd, uint32_t events, void *data) {
    const Loan *loan = data;

    loan->ended(loan->data, false);
    return 0;
}

static int on_overdue(sd_event_source *source, uint64_t usec, void *data) {
    const Loan *loan = data;

    loan->ended(loan->data, true);
    return 0;
}

int loan_start(sd_event *event, uint64_t usec, LoanEnded ended, void *data, Loan **ret) {
    g_autofree Loan *loan = g_memdup2(&(Loan){.ended = ended, .data = data}, sizeof(Loan));
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();

    /* No event is asked for, since a hang-up is always reported. */
    auto_close int ours = ends[0], theirs = ends[1];
    int r = io_source_new(event, &ours, 0, on_closed, loan, &loan->pipe);
    if (r < 0)
        return r;

    loan->timer = timer_new(event, CLOCK_MONOTONIC, on_overdue, loan);
    timer_set(loan->timer, now_monotonic() + usec);
    *ret = g_steal_pointer(&loan);
    return steal_fd(&theirs);
}

void loan_free(Loan *loan) {
    sd_event_source_disable_unref(loan->pipe);
    sd_event_source_disable_unref(loan->timer);
    g_free(loan);
}
