#pragma once

/* The lines of io.cost.model and io.cost.qos, which are also the values of CostModel= and CostQoS=. */

#include "base/basics.h"

typedef struct CostModel {
    uint64_t rbps, rseqiops, rrandiops, wbps, wseqiops, wrandiops;
    uint64_t flushiops; /* 0 if flushes are free, as they are in any kernel that does not know it */
} CostModel;

/* Latencies in microseconds, the rest in hundredths of a percent. */
typedef struct CostQos {
    uint64_t rpct, rlat, wpct, wlat, min, max;
} CostQos;

/* Both take a line as the kernel prints it, with its device number, ctrl= and model=. A model needs all six numbers;
 * what a QoS leaves out gets the kernel's default. */
int cost_model_parse(const char *text, CostModel *ret, char **error);
int cost_qos_parse(const char *text, CostQos *ret, char **error);

/* A request that IOCost holds back keeps the price that it got, and a new model may have to wait for it. Only a floor
 * keeps a slip from stopping a disk for good. */
#define SLOWEST_BPS 1000000
#define SLOWEST_IOPS 10

/* For what people write. Both return UNSAFE_VALUE; the second takes the text that the QoS was parsed from. */
int cost_model_check(const CostModel *model, char **error);
int cost_qos_check(const CostQos *qos, const char *text, char **error);

/* Whether the QoS's max holds the model under the floor. */
bool cost_qos_stops_disk(const CostQos *qos, const CostModel *model);
#define QOS_STOPS_DISK                                                                                                 \
    N_("its max would hold the disk under 1M bytes or 10 requests a second; max counts in percent of the model")

/* Holds the rate at a ceiling, and gives way a little while a queue stands in the disk. */
CostQos cost_qos_with_ceiling(const CostModel *model, uint64_t vrate);

/* Whether the kernel has lowered a rate that it may move as far as it can. */
bool cost_qos_is_at_floor(const CostQos *qos, uint64_t vrate);

/* The parameters, spelt as the kernel prints them. */
char *cost_model_format(const CostModel *model);
char *cost_qos_format(const CostQos *qos);

/* The same, with a unit wherever cost_qos_check() asks for one. */
char *cost_qos_spell(const CostQos *qos);

/* No number of a model falls below 1. */
uint64_t model_number_scaled(uint64_t number, double factor);
CostModel model_scaled(const CostModel *model, double factor);
#define PAGE_BYTES 4096
