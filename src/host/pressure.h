#pragma once

/* Pressure stall information. */

#include "host/host.h"

extern const char *const pressure_resources[];

/* The file for a place, as in cgroup_find(), or for the host if that is NULL. NULL if the place has no cgroup. */
char *pressure_file(const Host *host, const char *place, const char *resource);

#define N_PRESSURE_AVERAGES 3

typedef struct Stall {
    bool known;
    double averages[N_PRESSURE_AVERAGES]; /* percent, over 10, 60 and 300 seconds */
    uint64_t total;                       /* microseconds */
} Stall;

typedef struct Pressure {
    Stall some, full;
} Pressure;

int pressure_read(const char *file, Pressure *ret);

/* Adds some-avg10, some-avg60, some-avg300 and some-total, and the same for full if that is known. */
void dict_put_pressure(Dict *dict, const Pressure *pressure);

/* Returns a descriptor that reports EPOLLPRI. The kind is "some" or "full". */
int pressure_open_trigger(const char *file, const char *kind, uint64_t threshold_usec, uint64_t window_usec);
