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

/* Holds the rate at a ceiling, and gives way a little while a queue stands in the disk. */
CostQos cost_qos_with_ceiling(const CostModel *model, uint64_t vrate);

/* Whether the kernel has lowered a rate that it may move as far as it can. */
bool cost_qos_is_at_floor(const CostQos *qos, uint64_t vrate);

/* The six parameters, spelt as the kernel prints them. */
char *cost_model_format(const CostModel *model);
char *cost_qos_format(const CostQos *qos);
