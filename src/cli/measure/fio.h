#pragma once

/* One running fio. */

#include "cli/measure/calibration.h"
#include "cli/measure/scratch-slice.h"
#include "cli/measure/test-area.h"

typedef struct Job {
    Pattern pattern;
    unsigned depth;
    unsigned threads; /* 0 is 1 */
    uint64_t span;    /* 0 is the area's extent */
    bool timed;       /* report latencies */
    double pause;     /* seconds between requests */
    unsigned rate;    /* requests a second */
    bool buffered;
    bool warm; /* read the span into the page cache first */
} Job;

typedef struct Load {
    Job job;
    pid_t pid;
    int fd; /* its output */
    GString *output;
    Series *series;
    double heard; /* when it last had news, in progress_seconds() */
} Load;

/* The path of fio, or NULL with a complaint. */
char *fio_find(void);

/* It runs until it is freed. */
int load_start(const char *fio, const TestArea *area, const ScratchSlice *scratch, const Job *job, Load **ret);
void load_free(Load *load);

/* Takes in what fio has printed. Fails if it has failed or ended. */
int load_read(Load *load);
