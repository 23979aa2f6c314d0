#pragma once

/* The lines of io.cost.model and io.cost.qos, which are also the values of CostModel= and CostQoS=. */

#include "base/basics.h"

typedef struct CostModel {
    uint64_t rbps, rseqiops, rrandiops, wbps, wseqiops, wrandiops;
} CostModel;

/* Latencies in microseconds, the rest in hundredths of a percent. */
typedef struct CostQos {
    uint64_t rpct, rlat, wpct, wlat, min, max;
} CostQos;

/* Both take a line as the kernel prints it, with its device number, ctrl= and model=. A model needs all six numbers;
 * what a QoS leaves out gets the kernel's default. */
int cost_model_parse(const char *text, CostModel *ret, char **error);
int cost_qos_parse(const char *text, CostQos *ret, char **error);

/* Holds the rate at one value. The latency targets are not idle: the kernel pulls a rate that is above the maximum, say
 * from an earlier QoS, down only while one is missed. The longer one sets its period, 50 ms. With a
 * period of 10 ms it overshoots the ceiling whenever a light reader comes and goes. */
static inline CostQos cost_qos_pinned(uint64_t vrate) {
    return (CostQos){90 * ONE_PERCENT, 5000, 90 * ONE_PERCENT, 25000, vrate, vrate};
}

/* The six parameters, spelt as the kernel prints them. */
char *cost_model_format(const CostModel *model);
char *cost_qos_format(const CostQos *qos);
