#pragma once

/* A client's hold on a disk. The borrower gets the write end of a pipe, so even kill -9 ends the loan. */

#include "base/basics.h"
#include "loop/timer.h"

typedef struct Loan Loan;

/* The last copy of the descriptor has been closed, or the time is up. This has to free the loan. */
typedef void (*LoanEnded)(void *data, bool overdue);

/* Returns the borrower's descriptor. */
int loan_start(sd_event *event, uint64_t usec, LoanEnded ended, void *data, Loan **ret);
void loan_free(Loan *loan);
